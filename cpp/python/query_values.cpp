#include "python/query_values.hpp"

namespace rabbet::python {

namespace {

nb::object new_array(nb::handle dtype, npy_intp length, void* data) {
    auto* descriptor = reinterpret_cast<PyArray_Descr*>(dtype.inc_ref().ptr());
    return checked(PyArray_NewFromDescr(&PyArray_Type, descriptor, 1, &length, nullptr, data, 0, nullptr));
}

nb::object array_of(const sql::Rest& rest, const Column& column, Kind kind, nb::handle dtype) {
    const std::int64_t length = rest.batch->rows - rest.position;
    if (kind != Kind::date && kind != Kind::interval) {
        const auto width = static_cast<std::int64_t>(traits(kind).width);
        nb::object view = new_array(dtype, length, &column.at<char>(rest.position * width));
        using Owner = std::shared_ptr<const sql::Batch>;
        nb::capsule owner(new Owner(rest.batch),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
        PyArray_SetBaseObject(as_array(view), owner.release().ptr());
        return view;
    }
    nb::object copy = new_array(dtype, length, nullptr);
    auto* next = static_cast<std::int64_t*>(PyArray_DATA(as_array(copy)));
    for (std::int64_t row = rest.position; row < rest.batch->rows; ++row) {
        *next++ = kind == Kind::date ? column.at<std::int32_t>(row) : column.at<Interval>(row).fixed_length();
    }
    PyArray_CLEARFLAGS(as_array(copy), NPY_ARRAY_WRITEABLE);
    return copy;
}

}  // namespace

ArgumentWriter::ArgumentWriter(const std::string& description, const std::vector<nb::object>& value_types,
                               const std::vector<std::string>& places, std::vector<bool> are_lent)
    : signature_(sql::Signature::named(description)), are_lent_(std::move(are_lent)) {
    for (std::size_t i = 0; i < value_types.size(); ++i) codecs_.emplace_back(value_types[i], places.at(i));
}

Written::Written(const ArgumentWriter& writer, std::span<PyObject* const> values)
    : Use(sql::Frame::blank(writer.signature_)) {
    if (values.size() != writer.codecs_.size()) throw nb::type_error("wrong number of arguments");
    for (std::size_t i = 0; i < values.size(); ++i) {
        Output& column = frame().record().child(i);
        if (!writer.are_lent_[i]) {
            writer.codecs_[i].write(values[i], column, 0);
            continue;
        }
        PyArrayObject* elements = as_array(PyTuple_GET_ITEM(values[i], 0));
        const nb::handle validity = PyTuple_GET_ITEM(values[i], 1);
        const void* words = validity.is_none() ? nullptr : PyArray_DATA(as_array(validity));
        sql::Frame::lend(column, PyArray_DATA(elements), static_cast<const ValidityWord*>(words),
                         PyArray_SIZE(elements));
    }
}

RowReader::RowReader(const std::string& description, const std::vector<nb::object>& value_types,
                     nb::object shape)
    : signature_(sql::Signature::named(description)), shape_(std::move(shape)) {
    for (const nb::object& type : value_types) {
        codecs_.emplace_back(type, "column " + std::to_string(codecs_.size() + 1));
        dtypes_.push_back(nb::cast<bool>(type.attr("optional")) ? nb::none()
                                                                : nb::object(type.attr("dtype")));
    }
}

template <class Item>
nb::object RowReader::shaped(Item item) const {
    if (shape_.is_none()) return item(0);
    auto* shape = reinterpret_cast<PyTypeObject*>(shape_.ptr());
    const auto size = static_cast<Py_ssize_t>(codecs_.size());
    nb::object items = checked(shape == &PyTuple_Type ? PyTuple_New(size) : shape->tp_alloc(shape, size));
    for (Py_ssize_t i = 0; i < size; ++i) PyTuple_SET_ITEM(items.ptr(), i, item(i).release().ptr());
    return items;
}

nb::object RowReader::row(const Column* const* columns, std::int64_t row) const {
    columns += signature_.row.children.size() - codecs_.size();
    return shaped([&](std::size_t i) { return codecs_[i].read(*columns[i], row); });
}

nb::object RowReader::chunk(const sql::Rest& rest) const {
    return shaped([&](std::size_t i) -> nb::object {
        const Column& column = *rest.batch->columns[i];
        if (!dtypes_[i].is_none()) return array_of(rest, column, signature_.row.children[i].kind, dtypes_[i]);
        nb::list values;
        for (std::int64_t row = rest.position; row < rest.batch->rows; ++row)
            values.append(codecs_[i].read(column, row));
        return values;
    });
}

}  // namespace rabbet::python
