// C++ exceptions as those of rabbet.stream.errors, and the log.
#include "stream/record/errors.hpp"
#include "stream/storage/descriptor.hpp"

#include "python/stream/bindings.hpp"
#include "stream/source/inbox.hpp"

namespace rabbet::stream::python {
namespace {

constexpr int error_level = 40;  // logging.ERROR

nb::object public_name(const char* name) { return nb::module_::import_("rabbet.stream.errors").attr(name); }

void log(int level, const nb::str& message) {
    const nb::object logger = public_name("logger");
    try {
        logger.attr("log")(level, message);
    } catch (nb::python_error& error) {
        if (!error.matches(PyExc_Exception)) throw;
        error.discard_as_unraisable(logger);
    }
}

const char* class_name(const std::exception& error) {
    if (dynamic_cast<const RQLSyntaxError*>(&error)) return "RQLSyntaxError";
    if (dynamic_cast<const CompileError*>(&error)) return "CompileError";
    if (dynamic_cast<const CorruptDescriptor*>(&error)) return "CorruptDescriptor";
    if (dynamic_cast<const ConfigError*>(&error)) return "ConfigError";
    if (dynamic_cast<const PushError*>(&error)) return "PushError";
    if (dynamic_cast<const DataError*>(&error)) return "DataError";
    if (dynamic_cast<const FunctionError*>(&error)) return "FunctionError";
    if (dynamic_cast<const NoSuchStream*>(&error)) return "NoSuchStream";
    if (dynamic_cast<const StorageError*>(&error)) return "StorageError";
    return "InternalError";
}

nb::object exception_for(const std::exception& error) {
    const nb::str message = text_of(message_of(error));
    if (const auto* unknown = dynamic_cast<const UnknownField*>(&error)) {
        nb::object made = nb::handle(PyExc_KeyError)(message);
        made.attr("add_note")(text_of(unknown->advice));
        return made;
    }
    if (dynamic_cast<const KeyError*>(&error)) return nb::handle(PyExc_KeyError)(message);
    if (dynamic_cast<const std::out_of_range*>(&error)) return nb::handle(PyExc_IndexError)(message);
    if (dynamic_cast<const std::invalid_argument*>(&error)) return nb::handle(PyExc_ValueError)(message);
    log(error_level, message);
    if (const auto* failure = dynamic_cast<const IOError*>(&error)) {
        return public_name("IOError")(failure->code, message);
    }
    nb::object exception = public_name(class_name(error))(message);
    if (const auto* refusal = dynamic_cast<const PlanError*>(&error); refusal && refusal->location.line > 0) {
        exception.attr("line") = refusal->location.line;
        exception.attr("column") = refusal->location.column;
    }
    return exception;
}

// The module has a nanobind domain of its own, so this sees no other module's exceptions.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Interrupted&) {
        if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
    } catch (const std::exception& error) {
        try {
            const nb::object exception = exception_for(error);
            PyErr_SetObject(exception.type().ptr(), exception.ptr());
        } catch (nb::python_error& interruption) {
            interruption.restore();
        }
    }
}

}  // namespace

void bind_errors(nb::module_& module) {
    nb::register_exception_translator(translate);
    module.def("log", log);
}

}  // namespace rabbet::stream::python
