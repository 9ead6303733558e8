#include "python/c_function.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <bit>
#include <cstdint>

namespace rabbet::python {

namespace {

// One scalar. Its code says how to read it: 'f' as a double, 'u' as unsigned, 'i' as signed.
using Slot = std::uint64_t;
using Slots = std::array<Slot, 16>;
using Thunk = void (*)(std::uintptr_t function, const Slot* arguments, Slot* results);

// A name, and the codes of its scalars. With more than one it is a tuple.
using Parameter = std::pair<std::string, std::string>;

bool is_number(PyObject* value) {
    return PyLong_Check(value) || PyFloat_Check(value) || PyArray_IsScalar(value, Integer) ||
           PyArray_IsScalar(value, Floating) || PyArray_IsScalar(value, Bool);
}

// Converts as compiled code does: a float loses its fraction, and the thunk keeps an integer's low bits.
Slot to_slot(PyObject* number, char code) {
    Slot slot = 0;
    if (code == 'f') {
        slot = std::bit_cast<Slot>(PyFloat_AsDouble(number));
    } else {
        const nb::object integer = checked(PyNumber_Long(number));
        slot = code == 'u' ? PyLong_AsUnsignedLong(integer.ptr())
                           : static_cast<Slot>(PyLong_AsLong(integer.ptr()));
    }
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return slot;
}

nb::object from_slot(Slot slot, char code) {
    if (code == 'f') return checked(PyFloat_FromDouble(std::bit_cast<double>(slot)));
    return checked(code == 'u' ? PyLong_FromUnsignedLongLong(slot)
                               : PyLong_FromLongLong(static_cast<std::int64_t>(slot)));
}

class CFunction {
  public:
    // Only the first call counts: another thread may be inside the function by now.
    void bind(std::string name, std::uintptr_t function, std::uintptr_t thunk,
              std::vector<Parameter> parameters, std::string result) {
        if (is_bound()) return;
        std::size_t count = 0;
        for (const auto& [_, codes] : parameters) count += codes.size();
        if (std::max(count, result.size()) > Slots().size()) throw nb::value_error("too many scalars");
        name_ = std::move(name);
        function_ = function;
        parameters_ = std::move(parameters);
        result_ = std::move(result);
        thunk_ = reinterpret_cast<Thunk>(thunk);
    }

    [[nodiscard]] bool is_bound() const { return thunk_ != nullptr; }
    [[nodiscard]] bool takes(Py_ssize_t count) const {
        return is_bound() && count == std::ssize(parameters_);
    }

    [[nodiscard]] nb::object call(PyObject* const* values) const {
        Slots arguments;
        Slot* next = arguments.data();
        for (const Parameter& parameter : parameters_) next = read(parameter, *values++, next);
        Slots results;
        {
            const nb::gil_scoped_release unlocked;
            thunk_(function_, arguments.data(), results.data());
        }
        if (result_.empty()) return nb::none();
        if (result_.size() == 1) return from_slot(results[0], result_[0]);
        nb::object tuple = checked(PyTuple_New(std::ssize(result_)));
        for (std::size_t i = 0; i < result_.size(); ++i) {
            PyTuple_SET_ITEM(tuple.ptr(), i, from_slot(results[i], result_[i]).release().ptr());
        }
        return tuple;
    }

  private:
    Slot* read(const Parameter& parameter, PyObject* value, Slot* next) const {
        const std::string& codes = parameter.second;
        PyObject* const* fields = &value;
        if (codes.size() > 1) {
            if (!PyTuple_Check(value) || PyTuple_GET_SIZE(value) != std::ssize(codes))
                refuse(parameter, value);
            fields = PySequence_Fast_ITEMS(value);
        }
        for (const char code : codes) {
            if (!is_number(*fields)) refuse(parameter, value);
            *next++ = to_slot(*fields++, code);
        }
        return next;
    }

    [[noreturn]] void refuse(const Parameter& parameter, PyObject* value) const {
        const auto& [name, codes] = parameter;
        const std::string wanted =
            codes.size() > 1 ? "a tuple of " + std::to_string(codes.size()) + " numbers" : "a number";
        PyErr_Format(PyExc_TypeError, "%s: %s must be %s, not %.80R", name_.c_str(), name.c_str(),
                     wanted.c_str(), value);
        throw nb::python_error();
    }

    std::string name_;
    std::uintptr_t function_ = 0;
    Thunk thunk_ = nullptr;
    std::vector<Parameter> parameters_;
    std::string result_;
};

PyObject* call_c_function(PyObject* self, PyObject* arguments, PyObject* keywords) try {
    const CFunction& function = *nb::inst_ptr<CFunction>(self);
    const bool has_keywords = keywords != nullptr && PyDict_GET_SIZE(keywords) != 0;
    if (!has_keywords && nb::inst_ready(self) && function.takes(PyTuple_GET_SIZE(arguments))) {
        return function.call(PySequence_Fast_ITEMS(arguments)).release().ptr();
    }
    return PyObject_Call(nb::getattr(self, "_call_slowly").ptr(), arguments, keywords);
} catch (nb::python_error& error) {
    error.restore();
    return nullptr;
} catch (const std::exception& error) {
    // Some of DuckDB's C functions let a C++ exception out.
    PyErr_Format(PyExc_RuntimeError, "%s", error.what());
    return nullptr;
}

}  // namespace

void bind_c_functions(nb::module_& module) {
    static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_c_function)}, {0, nullptr}};
    nb::class_<CFunction>(module, "CFunction", nb::type_slots(slots))
        .def(nb::init<>())
        .def("_bind", &CFunction::bind)
        .def_prop_ro("_is_bound", &CFunction::is_bound);
}

}  // namespace rabbet::python
