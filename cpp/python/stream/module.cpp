// rabbet.stream._core. src/rabbet/stream/_core.pyi documents it.
#include <utility>

#include "python/stream/bindings.hpp"

namespace rabbet::stream::python {

void WithoutGil::acquire() noexcept {
    if (state_ != nullptr) PyEval_RestoreThread(std::exchange(state_, nullptr));
}

nb::str text_of(std::string_view bytes) {
    PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace");
    if (text == nullptr) throw nb::python_error();
    return nb::steal<nb::str>(text);
}

nb::object path_of(const std::string& bytes) {
    PyObject* path = PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes));
    if (path == nullptr) throw nb::python_error();
    return nb::steal(path);
}

}  // namespace rabbet::stream::python

NB_MODULE(_core, module) {
    using namespace rabbet::stream::python;
    // A daemon thread may hold an engine past the interpreter's last cleanup.
    nb::set_leak_warnings(false);
    bind_errors(module);
    bind_functions(module);
    bind_records(module);
    bind_outline(module);
    bind_results(module);
    bind_engine(module);
}
