// rabbet._core. src/rabbet/_core.pyi documents it.
#define RABBET_DEFINES_NUMPY_API
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <csignal>
#include <mutex>

#include "kernel/collector.hpp"
#include "kernel/interrupts.hpp"
#include "kernel/scalar.hpp"
#include "math/routines.hpp"
#include "numba/heap.hpp"
#include "numba/symbols.hpp"
#include "python/c_function.hpp"
#include "python/catalog.hpp"
#include "python/cpp_calls.hpp"
#include "python/queries.hpp"
#include "python/rows.hpp"
#include "python/scans.hpp"

namespace rabbet::python {

namespace {

// DuckDB lets go of a kernel on any thread, also while the interpreter shuts down, so the Python objects
// that own its code wait here until Python asks for them.
class RetiredCode {
  public:
    std::shared_ptr<void> share(nb::object owner) {
        return {owner.release().ptr(), [this](PyObject* object) {
                    const std::scoped_lock lock(mutex_);
                    objects_.push_back(object);
                }};
    }
    void release() {
        std::vector<PyObject*> objects;
        {
            const std::scoped_lock lock(mutex_);
            objects.swap(objects_);
        }
        for (PyObject* object : objects) Py_DECREF(object);
    }

  private:
    std::mutex mutex_;
    std::vector<PyObject*> objects_;
};

RetiredCode& retired_code() {
    static auto* retired = new RetiredCode;  // never destroyed: a database may outlive static objects
    return *retired;
}

std::span<PyObject* const> items(const nb::tuple& tuple) {
    return {PySequence_Fast_ITEMS(tuple.ptr()), tuple.size()};
}

std::uintptr_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

nb::dict by_name(const std::vector<Symbol>& symbols) {
    nb::dict addresses;
    for (const Symbol& symbol : symbols) addresses[nb::cast(symbol.name)] = address(symbol.address);
    return addresses;
}

// Runs a kernel whose body enters Python, as `print` and `with objmode` do. The thread's Python state must
// last until an exception has been read from it.
Status run_in_python_thread(Kernel::Entry entry, Context* context, const void* input, Column* result,
                            std::int64_t count) {
    const nb::gil_scoped_acquire locked;
    Status status = Status::ok;
    {
        const nb::gil_scoped_release unlocked;
        status = entry(context, input, result, count);
    }
    if (PyErr_Occurred() == nullptr) return status;
    const nb::python_error error;
    context->error = {.category = nb::str(error.type().attr("__name__")).c_str(),
                      .message = nb::str(error.value()).c_str()};
    return Status::failed;
}

// A program with a handler of its own decides for itself what SIGINT ends.
bool has_default_interrupt_handler() {
    if (!nb::is_alive()) return false;
    const nb::gil_scoped_acquire locked;
    const nb::object signals = nb::module_::import_("_signal");  // unlike `signal`, it runs no Python code
    return signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler"));
}

void bind_convention(nb::module_& module) {
    nb::enum_<Kind> kind(module, "Kind");
    for (std::size_t i = 0; i < kinds.size(); ++i)
        kind.value(std::string(kinds[i].name).c_str(), static_cast<Kind>(i));
    kind.def_prop_ro("width", [](Kind self) { return traits(self).width; });
    module.def("sql_type", [](nb::handle value_type) { return kernel_type(value_type).sql(); });

    module.def("kernel_symbols", [] { return by_name(kernel_symbols()); });
    module.def("numba_symbols", [] {
        std::vector<Symbol> symbols = numba::runtime_symbols();
        symbols.emplace_back("rabbet_run_in_python_thread", run_in_python_thread);
        return by_name(symbols);
    });
    module.def("query_symbols", [] { return by_name(query_symbols()); });
    module.def("cpp_symbols", [] { return by_name(cpp_symbols()); });
    module.def("heap_symbols", [] { return by_name(numba::heap_symbols()); });
    module.attr("MATH_BUNDLE_REGISTERS") = math::bundle_registers;
    module.def("math_routines", [](int lanes) {
        nb::list routines;
        for (const math::Routine& routine : math::routines(lanes)) {
            routines.append(nb::make_tuple(routine.name, routine.arity, address(routine.exact),
                                           address(routine.single), address(routine.vector),
                                           address(routine.bundle)));
        }
        return routines;
    });
}

// The base of rabbet's function objects. The usual calls never enter the interpreter.
struct Callable {
    nb::object owner;
    Caller* caller = nullptr;
};

PyObject* call_callable(PyObject* self, PyObject* arguments, PyObject* keywords) try {
    const Callable callable = nb::inst_ready(self) ? *nb::inst_ptr<Callable>(self) : Callable();
    if (callable.caller != nullptr && (keywords == nullptr || PyDict_GET_SIZE(keywords) == 0)) {
        nb::object result = callable.caller->try_call(items(nb::borrow<nb::tuple>(arguments)));
        if (result) return result.release().ptr();
    }
    return PyObject_Call(nb::getattr(self, "_call_slowly").ptr(), arguments, keywords);
} catch (nb::python_error& error) {
    error.restore();
    return nullptr;
} catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
} catch (const std::exception& error) {
    PyErr_SetString(PyExc_OverflowError, error.what());
    return nullptr;
}

enum class Form : std::uint8_t { scalar, collector, aggregate, table };

std::shared_ptr<const Kernel> kernel_of(Form form, const Kernel& description) {
    if (form == Form::scalar) return std::make_shared<ScalarKernel>(description);
    if (form == Form::collector) return std::make_shared<Collector>(description);
    if (form == Form::aggregate) return std::make_shared<CompiledAggregate>(description);
    return std::make_shared<TableKernel>(description);
}

using GivenOperands = std::vector<std::tuple<std::vector<std::size_t>, Role, nb::object>>;

std::vector<Operand> operands_of(const GivenOperands& given) {
    std::vector<Operand> operands;
    for (const auto& [path, role, array] : given) {
        if (!PyArray_Check(array.ptr())) throw nb::type_error("an operand must be an array");
        operands.push_back({path, role, array});
    }
    return operands;
}

void bind_calls(nb::module_& module) {
    nb::enum_<Form>(module, "Form")
        .value("scalar", Form::scalar)
        .value("collector", Form::collector)
        .value("aggregate", Form::aggregate)
        .value("table", Form::table);
    nb::enum_<Role>(module, "Role")
        .value("data", Role::data)
        .value("mask", Role::mask)
        .value("objects", Role::objects)
        .value("elements", Role::elements);

    nb::class_<Caller>(module, "Caller")
        .def(
            "__init__",
            [](Caller* self, Form form, std::string name, const std::vector<std::string>& parameter_names,
               const std::vector<nb::object>& value_types, std::uintptr_t entry, nb::object code,
               std::size_t state_size, bool owns_memory, bool is_volatile, bool may_run_long,
               nb::object make_exception) {
                Kernel kernel;
                kernel.name = std::move(name);
                for (std::size_t i = 0; i < parameter_names.size(); ++i) {
                    kernel.parameters.push_back(kernel_type(value_types.at(i)));
                }
                kernel.result = kernel_type(value_types.at(parameter_names.size()));
                kernel.entry = reinterpret_cast<Kernel::Entry>(entry);
                kernel.state_size = state_size;
                kernel.owns_memory = owns_memory;
                kernel.is_volatile = is_volatile;
                kernel.may_run_long = may_run_long;
                kernel.code = retired_code().share(std::move(code));
                new (self)
                    Caller(kernel_of(form, kernel), parameter_names, value_types, std::move(make_exception));
            },
            nb::arg("form"), nb::arg("name"), nb::arg("parameter_names"), nb::arg("value_types"),
            nb::arg("entry"), nb::arg("code"), nb::arg("state_size"), nb::arg("owns_memory"),
            nb::arg("is_volatile"), nb::arg("may_run_long"), nb::arg("make_exception"))
        .def("kernel", [](Caller& self) { return nb::capsule(&self.kernel(), "rabbet.Kernel"); })
        .def("call", [](Caller& self, const nb::tuple& arguments) { return self.call(items(arguments)); })
        .def("try_call",
             [](Caller& self, const nb::tuple& arguments) {
                 nb::object result = self.try_call(items(arguments));
                 return result ? result : nb::borrow(Py_NotImplemented);
             })
        .def("map",
             [](Caller& self, const GivenOperands& given) {
                 std::vector<Operand> operands = operands_of(given);
                 self.map(operands);
             })
        .def("reduce", [](Caller& self, const GivenOperands& given) {
            std::vector<Operand> operands = operands_of(given);
            return self.reduce(operands);
        });
    nb::class_<Rows>(module, "Rows")
        .def(
            "__init__",
            [](Rows* self, Caller& caller, const nb::tuple& arguments) {
                new (self) Rows(caller, items(arguments));
            },
            nb::keep_alive<1, 2>())
        .def("__iter__", [](nb::handle self) { return self; })
        .def("__next__", &Rows::next);
    module.def("release_retired_code", [] { retired_code().release(); });

    static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_callable)}, {0, nullptr}};
    nb::class_<Callable>(module, "Callable", nb::type_slots(slots))
        .def(nb::init<>())
        .def(
            "_set_caller", [](Callable& self, Caller* caller) { self = {nb::find(caller), caller}; },
            nb::arg().none());
}

}  // namespace

}  // namespace rabbet::python

NB_MODULE(_core, module) {
    using namespace rabbet::python;
    if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
    // Functions stay registered until their database closes, which may be after the interpreter's last
    // cleanup.
    nb::set_leak_warnings(false);
    rabbet::set_interrupt_owner(reinterpret_cast<void*>(PyErr_CheckSignals), has_default_interrupt_handler);
    bind_convention(module);
    bind_calls(module);
    bind_c_functions(module);
    bind_cpp_calls(module);
    bind_catalog(module);
    bind_queries(module);
    bind_scans(module);
}
