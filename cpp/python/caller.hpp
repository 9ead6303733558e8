// Hosts a kernel in Python: single calls, and calls over NumPy arrays.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernel/kernel.hpp"
#include "python/values.hpp"

namespace rabbet::python {

// What an array holds of the column that it belongs to.
enum class Role : std::uint8_t {
    data,      // the rows, in column layout or safely cast to it
    mask,      // true for NULL
    objects,   // the rows as Python objects
    elements,  // the whole element column of a list, in column layout; not broadcast
};

struct Operand {
    // The index of a parameter, or their count for the result; then the index of each child on the way down.
    std::vector<std::size_t> path;
    Role role;
    nb::object array;
};

class Caller {
  public:
    // `make_exception(category, message, origin)` turns a kernel's Error into a Python exception.
    Caller(std::shared_ptr<const Kernel> kernel, const std::vector<std::string>& parameter_names,
           const std::vector<nb::object>& value_types, nb::object make_exception);

    [[nodiscard]] const std::shared_ptr<const Kernel>& kernel() const { return kernel_; }

    // These three are for a scalar kernel.

    // The result for single values or plain numeric arrays; no object for any other arguments.
    nb::object try_call(std::span<PyObject* const> arguments);

    // Takes each argument as one value.
    nb::object call(std::span<PyObject* const> arguments);

    // Broadcasts the operands and fills those of the result. One without an array gets a new one.
    void map(std::span<Operand> operands);

    // For an aggregate kernel: broadcasts the operands, and takes their rows in C order as one group.
    nb::object reduce(std::span<Operand> operands);

  private:
    friend class Rows;

    // The columns of one call: the arguments, then the result.
    struct Frame {
        explicit Frame(const Kernel& kernel);
        std::vector<std::unique_ptr<OwnedColumn>> columns;
        std::vector<const Column*> arguments;
        Context context;
    };
    class Mapping;

    template <class K>
    const K& kernel_as() const {
        return static_cast<const K&>(*kernel_);
    }

    nb::object try_map(std::span<PyObject* const> arguments);
    nb::object map_columns(std::span<PyObject* const> arguments);
    std::unique_ptr<Frame> take_frame();
    void keep_frame(std::unique_ptr<Frame> frame);
    [[noreturn]] void raise(const Error& error) const;

    std::shared_ptr<const Kernel> kernel_;
    std::vector<Codec> codecs_;  // the parameters, then the result
    nb::object make_exception_;
    std::unique_ptr<Frame> spare_frame_;  // guarded by the GIL
};

}  // namespace rabbet::python
