// Python's values as rows of elements. rabbet.stream.inputs first reduces them to the kinds that are read
// here.
#pragma once

#include <memory>

#include "python/stream/bindings.hpp"
#include "stream/source/arrow_column.hpp"

namespace rabbet::stream::python {

// Two arrays of one shape: numbers, and booleans that are true for NULL.
struct Masked {
    nb::object values;
    nb::object mask;
};

// The elements of a stream that each row is for: all of them, or some of one field.
struct Target {
    const Descriptor& descriptor;
    std::size_t element;
    std::size_t width;
};

// All members are called with the GIL held, and may throw Misfit.
class Grid {
  public:
    virtual ~Grid() = default;

    virtual std::size_t rows() const = 0;
    virtual void fill(const Filler& filler) = 0;
};

// Takes a scalar, a list or tuple, an array of numbers, a Masked, or an Arrow array or stream.
std::unique_ptr<Grid> grid_of(nb::handle data, Target target);
std::unique_ptr<Grid> object_grid(nb::handle data, Target target);

// Such as "column 'x' (DOUBLE)" or "columns 'x', 'y'".
std::string columns_named(Target target);

// An object of Arrow's PyCapsule interface: a stream, or a single array.
class ArrowInput {
  public:
    static bool accepts(nb::handle data);
    explicit ArrowInput(nb::handle data);
    ArrowInput(const ArrowInput&) = delete;
    ArrowInput& operator=(const ArrowInput&) = delete;
    ~ArrowInput();

    const ArrowSchema& schema() const { return *schema_; }
    // Empty at the end. Needs no GIL, and must not have it: the producer's threads may be waiting for it.
    Imported<ArrowArray> next();

  private:
    Imported<ArrowArrayStream> stream_;
    Imported<ArrowSchema> schema_;
    Imported<ArrowArray> single_;
};

template <class Structure>
Structure& capsule_content(nb::handle capsule, const char* name) {
    auto* structure = static_cast<Structure*>(PyCapsule_GetPointer(capsule.ptr(), name));
    if (structure == nullptr) throw nb::python_error();
    if (structure->release == nullptr) throw std::invalid_argument("the Arrow data was consumed already");
    return *structure;
}

}  // namespace rabbet::stream::python
