// Hosts a table kernel in Python, as an iterator.
#pragma once

#include <optional>

#include "kernel/table.hpp"
#include "python/caller.hpp"

namespace rabbet::python {

class Rows {
  public:
    // `caller` must outlive it.
    Rows(Caller& caller, std::span<PyObject* const> arguments);

    // Throws nb::stop_iteration at the end, and after an error.
    nb::object next();

  private:
    void refill();

    Caller& caller_;
    std::unique_ptr<Caller::Frame> frame_;
    std::optional<Scan> scan_;
    std::int64_t position_ = 0;
    std::int64_t available_ = 0;
    bool is_running_ = false;  // without the GIL
};

}  // namespace rabbet::python
