#include "python/query_host.hpp"

#include <nanobind/stl/string.h>

#include "duck/sql/connection.hpp"

namespace rabbet::python {

namespace {

// The GIL, for any thread. An exception that the thread is raising waits meanwhile.
class Attached {
  public:
    Attached() = default;
    Attached(const Attached&) = delete;
    Attached& operator=(const Attached&) = delete;
    ~Attached() {
        PyErr_SetRaisedException(raised_);
        PyGILState_Release(state_);
    }

  private:
    PyGILState_STATE state_ = PyGILState_Ensure();
    PyObject* raised_ = PyErr_GetRaisedException();
};

void* detach() { return PyThreadState_GetUnchecked() != nullptr ? PyEval_SaveThread() : nullptr; }

void attach(void* state) {
    if (state != nullptr) PyEval_RestoreThread(static_cast<PyThreadState*>(state));
}

bool take_interrupt() {
    const Attached attached;
    return PyErr_CheckSignals() != 0;
}

void warn(const std::string& message) {
    if (!nb::is_alive()) return;
    const Attached attached;
    if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", message.c_str()) != 0) PyErr_WriteUnraisable(nullptr);
}

// Compiled code can raise only the safe API's own exceptions.
template <class Function>
auto in_python(Function function) {
    const Attached attached;
    try {
        return function();
    } catch (const nb::python_error& error) {
        if (error.matches(PyExc_KeyboardInterrupt)) throw sql::Interrupted();
        throw sql::SqlError(nb::str(error.value()).c_str());
    }
}

template <class... Arguments>
std::shared_ptr<sql::Connection> connection_from(const char* function, const Arguments&... arguments) {
    return in_python([&] {
        const nb::object made = nb::module_::import_("rabbet.sql.connection").attr(function)(arguments...);
        return std::static_pointer_cast<sql::Connection>(nb::cast<const Handle&>(made).share());
    });
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
    try {
        std::rethrow_exception(exception);
    } catch (const sql::Interrupted&) {
        PyErr_SetNone(PyExc_KeyboardInterrupt);
    } catch (const sql::SqlError& error) {
        const nb::object error_class = nb::module_::import_("rabbet.errors").attr("SqlError");
        PyErr_Format(error_class.ptr(), "%s", error.what());  // which replaces broken UTF-8
    }
}

}  // namespace

void host_queries() {
    sql::host = {
        .detach = detach,
        .attach = attach,
        .take_interrupt = take_interrupt,
        .warn = warn,
        .open = [](const std::string& path,
                   bool is_read_only) { return connection_from("opened", path, is_read_only); },
        .open_cursor =
            [](void* owner) {
                return connection_from("cursor_of", nb::handle(static_cast<PyObject*>(owner)));
            },
        .close =
            [](void* owner) {
                in_python([owner] { nb::handle(static_cast<PyObject*>(owner)).attr("close")(); });
            },
    };
    nb::register_exception_translator(translate);
}

std::string metatype_of(nb::handle object) { return nb::str(object.type().type().attr("__name__")).c_str(); }

duck::Session session_of(nb::handle connection) {
    return duck::session_of(connection.ptr(), metatype_of(connection));
}

std::shared_ptr<void> shared_reference(nb::handle object) {
    return {object.inc_ref().ptr(), [](PyObject* held) {
                if (!nb::is_alive()) return;
                const Attached attached;
                Py_DECREF(held);
            }};
}

}  // namespace rabbet::python
