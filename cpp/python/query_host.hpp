// Python as the host of the safe API: its GIL, its signals and its duckdb package.
#pragma once

#include <memory>
#include <string>

#include "duck/layout.hpp"
#include "python/numpy.hpp"

namespace rabbet::python {

// Fills in sql::host, and turns the safe API's exceptions into Python's.
void host_queries();

// The name of its type's type, which tells the library that has bound it.
std::string metatype_of(nb::handle object);

// Of an open duckdb.DuckDBPyConnection.
duck::Session session_of(nb::handle connection);

// A reference that any thread may drop.
std::shared_ptr<void> shared_reference(nb::handle object);

// The base of the safe API's Python objects, each of which shares one C++ object with compiled code.
class Handle {
  public:
    explicit Handle(std::shared_ptr<void> object) : object_(std::move(object)) {}
    Handle(const Handle&) = default;
    Handle& operator=(const Handle&) = delete;
    virtual ~Handle() = default;

    [[nodiscard]] virtual std::shared_ptr<void> share() const { return object_; }
    [[nodiscard]] const std::shared_ptr<void>& slot() const { return object_; }

  private:
    std::shared_ptr<void> object_;
};

}  // namespace rabbet::python
