// Python objects into and out of columns, one row at a time. All of it needs the GIL.
#pragma once

#include <string>
#include <vector>

#include "kernel/output.hpp"
#include "python/numpy.hpp"

namespace rabbet::python {

// `value_type` is a rabbet.functions.types.ValueType.
Type kernel_type(nb::handle value_type);

class Codec {
  public:
    // `place` starts error messages, as in "f(): argument 'x'".
    Codec(nb::handle value_type, std::string place);

    // Raises TypeError, ValueError or OverflowError rather than change the value. None is NULL.
    void write(nb::handle value, Output& column, std::int64_t row) const;
    [[nodiscard]] nb::object read(const Column& column, std::int64_t row) const;

    // Whether `value` is plainly one value of this type, and not an array of them.
    [[nodiscard]] bool is_single(nb::handle value) const;

    [[nodiscard]] const Codec& child(std::size_t index) const { return children_[index]; }

  private:
    template <class T>
    T to_number(nb::handle value) const;
    void write_time(nb::handle value, Output& column, std::int64_t row) const;
    void write_list(nb::handle value, Output& column, std::int64_t row) const;
    void write_record(nb::handle value, Output& column, std::int64_t row) const;
    [[nodiscard]] nb::object read_time(const Column& column, std::int64_t row) const;
    [[nodiscard]] nb::object in_column_layout(nb::handle numpy_value) const;
    [[noreturn]] void refuse(PyObject* exception, nb::handle value) const;

    nb::object value_type_;
    nb::object record_class_;
    Kind kind_;
    std::string place_;
    std::vector<Codec> children_;
    std::vector<nb::object> field_names_;
};

}  // namespace rabbet::python
