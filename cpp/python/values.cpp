#include "python/values.hpp"

#include <datetime.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cmath>
#include <utility>

namespace rabbet::python {

namespace {

namespace chrono = std::chrono;

bool is_time(Kind kind) { return kind == Kind::date || kind == Kind::timestamp || kind == Kind::interval; }

bool is_real_number(PyObject* object) {
    if (PyFloat_Check(object) || PyLong_Check(object)) return true;
    if (PyArray_IsScalar(object, Generic)) {
        return PyArray_IsScalar(object, Floating) || PyArray_IsScalar(object, Bool) ||
               (PyArray_IsScalar(object, Integer) && !PyArray_IsScalar(object, Timedelta));
    }
    return PyNumber_Check(object) != 0 && !PyComplex_Check(object) && !PyArray_Check(object);
}

bool differ(nb::handle a, nb::handle b) {
    return nb::bool_(checked(PyObject_RichCompare(a.ptr(), b.ptr(), Py_NE))).is(Py_True);
}

chrono::sys_days day_of(PyObject* date) {
    return chrono::year(PyDateTime_GET_YEAR(date)) / PyDateTime_GET_MONTH(date) / PyDateTime_GET_DAY(date);
}

chrono::microseconds time_of_day(PyObject* moment) {
    return chrono::hours(PyDateTime_DATE_GET_HOUR(moment)) +
           chrono::minutes(PyDateTime_DATE_GET_MINUTE(moment)) +
           chrono::seconds(PyDateTime_DATE_GET_SECOND(moment)) +
           chrono::microseconds(PyDateTime_DATE_GET_MICROSECOND(moment));
}

}  // namespace

Type kernel_type(nb::handle value_type) {
    Type type{.kind = nb::cast<Kind>(value_type.attr("kind")),
              .optional = nb::cast<bool>(value_type.attr("optional")),
              .children = {},
              .field_names = nb::cast<std::vector<std::string>>(value_type.attr("field_names"))};
    for (const nb::handle child : value_type.attr("children")) type.children.push_back(kernel_type(child));
    return type;
}

Codec::Codec(nb::handle value_type, std::string place)
    : value_type_(nb::borrow(value_type)),
      record_class_(value_type.attr("record_class")),
      kind_(nb::cast<Kind>(value_type.attr("kind"))),
      place_(std::move(place)) {
    if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
    for (const nb::handle name : value_type.attr("field_names")) field_names_.push_back(nb::borrow(name));
    for (const nb::handle child : value_type.attr("children")) {
        const std::string part =
            kind_ == Kind::list ? "an element"
                                : "field '" + nb::cast<std::string>(field_names_[children_.size()]) + "'";
        children_.emplace_back(child, place_ + ", " + part + ",");
    }
}

void Codec::refuse(PyObject* exception, nb::handle value) const {
    PyErr_Format(exception, "%s must be %S, and %.80R is not", place_.c_str(), value_type_.ptr(),
                 value.ptr());
    throw nb::python_error();
}

bool Codec::is_single(nb::handle value) const {
    PyObject* object = value.ptr();
    if (value.is_none()) return true;
    if (kind_ == Kind::record) return PyTuple_Check(object) || PyDict_Check(object);
    if (kind_ == Kind::list) {
        if (!PyArray_CheckExact(object)) return PyList_Check(object) || PyTuple_Check(object);
        return PyArray_NDIM(as_array(value)) == 1 && PyArray_ISNUMBER(as_array(value));
    }
    return PyFloat_Check(object) || PyLong_Check(object) || PyUnicode_Check(object) ||
           PyBytes_Check(object) || PyDate_Check(object) || PyDelta_Check(object) ||
           PyArray_IsScalar(object, Generic);
}

template <class T>
T Codec::to_number(nb::handle value) const {
    PyObject* object = value.ptr();
    if (!is_real_number(object)) refuse(PyExc_TypeError, value);
    if constexpr (std::is_same_v<T, bool>) {
        if (!PyBool_Check(object) && !PyArray_IsScalar(object, Bool)) refuse(PyExc_TypeError, value);
        return PyObject_IsTrue(object) == 1;
    } else if constexpr (std::is_floating_point_v<T>) {
        const double number = PyFloat_AsDouble(object);
        if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
        if (std::isinf(static_cast<T>(number)) && !std::isinf(number)) refuse(PyExc_OverflowError, value);
        return static_cast<T>(number);
    } else {
        nb::object whole = nb::borrow(value);
        if (!PyLong_CheckExact(object)) {
            whole = nb::steal(PyNumber_Long(object));
            if (!whole) PyErr_Clear();
            if (!whole || differ(whole, value)) refuse(PyExc_ValueError, value);
        }
        T number;
        if (!nb::try_cast(whole, number)) refuse(PyExc_OverflowError, value);
        return number;
    }
}

nb::object Codec::in_column_layout(nb::handle numpy_value) const {
    return value_type_.attr("to_column_layout")(numpy_value, place_);
}

void Codec::write(nb::handle value, Output& column, std::int64_t row) const {
    PyObject* object = value.ptr();
    if (value.is_none()) {
        column.set_null(row);
    } else if (is_time(kind_)) {
        write_time(value, column, row);
    } else if (kind_ == Kind::list) {
        write_list(value, column, row);
    } else if (kind_ == Kind::record) {
        write_record(value, column, row);
    } else if (kind_ == Kind::text) {
        if (!PyUnicode_Check(object)) refuse(PyExc_TypeError, value);
        Py_ssize_t size = 0;
        const char* bytes = PyUnicode_AsUTF8AndSize(object, &size);
        if (bytes == nullptr) throw nb::python_error();
        column.write_text(row, {bytes, static_cast<std::size_t>(size)});
    } else if (kind_ == Kind::bytes) {
        if (!PyBytes_Check(object) && !PyByteArray_Check(object) && !PyMemoryView_Check(object)) {
            refuse(PyExc_TypeError, value);
        }
        const nb::bytes bytes(value);
        column.write_text(row, {bytes.c_str(), bytes.size()});
    } else {
        with_number_type(kind_, [&]<class T>(T) { column.at<T>(row) = to_number<T>(value); });
    }
}

void Codec::write_time(nb::handle value, Output& column, std::int64_t row) const {
    PyObject* object = value.ptr();
    const bool is_numpy = PyArray_IsScalar(object, Datetime) || PyArray_IsScalar(object, Timedelta);
    const bool is_plain = PyDate_CheckExact(object) || PyDateTime_CheckExact(object);
    if (!is_plain && (is_numpy || PyDate_Check(object)) && differ(value, value)) {
        column.set_null(row);  // NaT
        return;
    }
    if (is_numpy) {
        const std::size_t width = traits(kind_).width;
        std::memcpy(&column.at<char>(row * static_cast<std::int64_t>(width)),
                    PyArray_DATA(as_array(in_column_layout(value))), width);
        return;
    }
    if (!is_plain && !PyDelta_CheckExact(object)) {
        // pandas keeps these beside the members of its base class.
        const char* finest = kind_ == Kind::interval ? "nanoseconds" : "nanosecond";
        if (differ(nb::getattr(value, finest, nb::int_(0)), nb::int_(0))) refuse(PyExc_ValueError, value);
    }
    if (kind_ == Kind::interval) {
        if (!PyDelta_Check(object)) refuse(PyExc_TypeError, value);
        const auto rest = chrono::seconds(PyDateTime_DELTA_GET_SECONDS(object)) +
                          chrono::microseconds(PyDateTime_DELTA_GET_MICROSECONDS(object));
        column.at<Interval>(row) = {0, PyDateTime_DELTA_GET_DAYS(object), rest.count()};
        return;
    }
    const bool has_time = PyDateTime_Check(object);
    if (!PyDate_Check(object) || (has_time && PyDateTime_DATE_GET_TZINFO(object) != Py_None)) {
        refuse(PyExc_TypeError, value);
    }
    const auto days = day_of(object).time_since_epoch();
    const auto time = has_time ? time_of_day(object) : chrono::microseconds(0);
    if (kind_ == Kind::timestamp) {
        column.at<std::int64_t>(row) = (days + time).count();
    } else {
        if (time.count() != 0) refuse(PyExc_ValueError, value);
        column.at<std::int32_t>(row) = static_cast<std::int32_t>(days.count());
    }
}

void Codec::write_list(nb::handle value, Output& column, std::int64_t row) const {
    PyObject* object = value.ptr();
    const Codec& element = children_[0];
    Output& elements = column.child(0);
    const bool is_array = PyArray_Check(object) && PyArray_NDIM(as_array(value)) > 0;
    if (!is_array && !PyList_Check(object) && !PyTuple_Check(object)) refuse(PyExc_TypeError, value);
    if (PyArray_CheckExact(object) && PyArray_NDIM(as_array(value)) == 1 &&
        PyArray_ISNUMBER(as_array(value)) && element.kind_ <= Kind::float64) {
        const nb::object numbers = element.in_column_layout(value);
        const std::int64_t first = column.append_list(row, PyArray_SIZE(as_array(numbers)));
        if (PyArray_SIZE(as_array(numbers)) == 0) return;
        std::memcpy(&elements.at<char>(first * PyArray_ITEMSIZE(as_array(numbers))),
                    PyArray_DATA(as_array(numbers)), PyArray_NBYTES(as_array(numbers)));
        return;
    }
    // A tuple cannot change while its items are converted. A masked array lists None for a masked item.
    const nb::tuple items(is_array && !PyArray_CheckExact(object) ? value.attr("tolist")()
                                                                  : nb::borrow(value));
    std::int64_t next = column.append_list(row, static_cast<std::int64_t>(items.size()));
    for (const nb::handle item : items) element.write(item, elements, next++);
}

void Codec::write_record(nb::handle value, Output& column, std::int64_t row) const {
    const bool is_mapping = PyDict_Check(value.ptr()) || PyArray_IsScalar(value.ptr(), Void);
    if (!is_mapping && !PyTuple_Check(value.ptr())) refuse(PyExc_TypeError, value);
    const bool is_named = !is_mapping && !PyTuple_CheckExact(value.ptr()) && nb::hasattr(value, "_fields");
    if (!is_mapping && !is_named && nb::len(value) != children_.size()) refuse(PyExc_TypeError, value);
    for (std::size_t i = 0; i < children_.size(); ++i) {
        PyObject* name = field_names_[i].ptr();
        const auto by_name = is_mapping ? PyObject_GetItem : PyObject_GetAttr;
        const nb::object field =
            nb::steal(is_mapping || is_named ? by_name(value.ptr(), name)
                                             : PySequence_GetItem(value.ptr(), static_cast<Py_ssize_t>(i)));
        if (!field) {
            PyErr_Clear();
            refuse(PyExc_TypeError, value);
        }
        children_[i].write(field, column.child(i), row);
    }
}

nb::object Codec::read(const Column& column, std::int64_t row) const {
    if (!column.is_valid(row)) return nb::none();
    if (is_time(kind_)) return read_time(column, row);
    if (kind_ == Kind::text || kind_ == Kind::bytes) {
        const std::string_view bytes = column.at<Text>(row).view();
        if (kind_ == Kind::text) return nb::str(bytes.data(), bytes.size());
        return nb::bytes(bytes.data(), bytes.size());
    }
    if (kind_ != Kind::list && kind_ != Kind::record) {
        return with_number_type(kind_, [&]<class T>(T) { return nb::cast(column.at<T>(row)); });
    }
    nb::list items;
    if (kind_ == Kind::record) {
        for (std::size_t i = 0; i < children_.size(); ++i)
            items.append(children_[i].read(*column.children[i], row));
        return record_class_(*items);
    }
    const auto [first, length] = column.at<ListEntry>(row);
    for (std::int64_t i = first; i < first + length; ++i)
        items.append(children_[0].read(*column.children[0], i));
    return items;
}

nb::object Codec::read_time(const Column& column, std::int64_t row) const {
    if (kind_ == Kind::interval) {
        const Interval interval = column.at<Interval>(row);  // a result's is under a day of microseconds
        const auto [seconds, rest] = std::div(interval.microseconds, std::int64_t{1'000'000});
        return checked(PyDelta_FromDSU(interval.days, static_cast<int>(seconds), static_cast<int>(rest)));
    }
    const chrono::microseconds moment(kind_ == Kind::timestamp ? column.at<std::int64_t>(row) : 0);
    const chrono::sys_days day(kind_ == Kind::date ? chrono::days(column.at<std::int32_t>(row))
                                                   : chrono::floor<chrono::days>(moment));
    if (day < chrono::year(1) / 1 / 1 || day > chrono::year(9999) / 12 / 31) {
        throw std::overflow_error(place_ + " lies outside the years 1 to 9999 of Python's dates");
    }
    const chrono::year_month_day date(day);
    const auto year = static_cast<int>(date.year());
    const auto month = static_cast<int>(static_cast<unsigned>(date.month()));
    const auto day_of_month = static_cast<int>(static_cast<unsigned>(date.day()));
    if (kind_ == Kind::date) return checked(PyDate_FromDate(year, month, day_of_month));
    const chrono::hh_mm_ss time(moment - day.time_since_epoch());
    return checked(PyDateTime_FromDateAndTime(year, month, day_of_month, time.hours().count(),
                                              time.minutes().count(), time.seconds().count(),
                                              time.subseconds().count()));
}

}  // namespace rabbet::python
