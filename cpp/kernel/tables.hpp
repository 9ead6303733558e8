// Named tables that one host offers and another reads, as Arrow batches. The two may live in different
// extension modules, so all of this is inline, and a failure is any std::exception.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kernel/arrow.hpp"

namespace rabbet {

// Owns an ArrowSchema or an ArrowArray, unless a consumer has moved the content out.
template <class Structure>
struct Exported : Structure {
    Exported() : Structure{} {}
    Exported(Exported&& other) noexcept : Structure(other) { other.release = nullptr; }
    Exported& operator=(Exported&& other) noexcept {
        std::swap<Structure>(*this, other);
        return *this;
    }
    ~Exported() {
        if (this->release != nullptr) this->release(this);
    }
};

struct TableShape {
    // A struct of numbers, strings, structs and fixed-size lists, of which only the columns can be NULL.
    Exported<ArrowSchema> schema;
    std::int64_t rows = 0;
};

// For one thread at a time. It must not outlive its snapshot.
class BatchReader {
  public:
    virtual ~BatchReader() = default;

    // A struct array of the rows from `first` on: at least one, and at most `count`. No offset is set.
    virtual Exported<ArrowArray> read(std::int64_t first, std::int64_t count) = 0;
};

// A table as it was at one moment. Any number of threads may use it at once.
class TableSnapshot {
  public:
    virtual ~TableSnapshot() = default;

    [[nodiscard]] virtual TableShape shape() const = 0;
    [[nodiscard]] virtual std::unique_ptr<BatchReader> reader(
        const std::vector<std::size_t>& columns) const = 0;
};

// Any thread may use it, and may be the one to destroy it.
class TableCatalog {
  public:
    // Of the PyCapsule that holds a std::shared_ptr<TableCatalog>.
    static constexpr const char* capsule_name = "rabbet.TableCatalog";

    virtual ~TableCatalog() = default;

    // A later snapshot may have another shape.
    virtual TableShape shape(const std::string& name) = 0;
    virtual std::unique_ptr<TableSnapshot> snapshot(const std::string& name) = 0;
};

}  // namespace rabbet
