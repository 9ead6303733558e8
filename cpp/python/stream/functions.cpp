// Takes kernels over from rabbet._core, which is another binary.
#include "stream/plan/functions.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/stream/bindings.hpp"

namespace rabbet::stream::python {
namespace {

// A name, a form, and a Caller for each overload.
using Entry = std::tuple<std::string, Function::Form, std::vector<nb::object>>;

std::shared_ptr<const Kernel> kernel_of(nb::handle caller) {
    // The capsule points into the Caller.
    const void* kernel = PyCapsule_GetPointer(caller.attr("kernel")().ptr(), "rabbet.Kernel");
    if (kernel == nullptr) throw nb::python_error();
    return *static_cast<const std::shared_ptr<const Kernel>*>(kernel);
}

void add(Functions& self, const std::vector<Entry>& entries, bool override) {
    std::vector<Function> functions;
    for (const auto& [name, form, callers] : entries) {
        Function& function = functions.emplace_back();
        function.name = name;
        function.form = form;
        for (const nb::handle caller : callers) function.overloads.push_back(kernel_of(caller));
    }
    self.add(functions, override);
}

}  // namespace

void bind_functions(nb::module_& module) {
    nb::enum_<Function::Form>(module, "Form")
        .value("scalar", Function::Form::scalar)
        .value("aggregate", Function::Form::aggregate)
        .value("collector", Function::Form::collector);
    nb::class_<Functions>(module, "Functions").def(nb::init<>()).def("add", add);
}

}  // namespace rabbet::stream::python
