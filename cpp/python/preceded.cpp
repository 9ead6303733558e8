#include "python/preceded.hpp"

#include "python/numpy.hpp"

namespace rabbet::python {

namespace {

struct Definition {
    std::string name;
    std::string documentation;
    PyMethodDef method{};
};

// It holds nothing to clean up, since an exiting Python unwinds the stack of a daemon thread.
PyObject* call_both(PyObject* both, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
    PyObject* ignored = PyObject_Vectorcall(PyTuple_GET_ITEM(both, 0), arguments, count, keywords);
    if (ignored == nullptr) return nullptr;
    Py_DECREF(ignored);
    return PyObject_Vectorcall(PyTuple_GET_ITEM(both, 1), arguments, count, keywords);
}

}  // namespace

nb::object preceded(nb::handle function, nb::handle before, const std::string& name, bool is_method) {
    auto* definition = new Definition{name, nb::str(function.attr("__doc__")).c_str()};
    definition->method = {.ml_name = definition->name.c_str(),
                          .ml_meth = reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_both)),
                          .ml_flags = METH_FASTCALL | METH_KEYWORDS,
                          .ml_doc = definition->documentation.c_str()};
    const nb::object both =
        checked(PyCFunction_New(&definition->method, nb::make_tuple(before, function).ptr()));
    return is_method ? checked(PyInstanceMethod_New(both.ptr())) : both;
}

}  // namespace rabbet::python
