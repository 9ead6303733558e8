// A plan's outline, from which rabbet.stream.explanation writes and draws.
#include "stream/engine/outline.hpp"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/stream/bindings.hpp"
#include "stream/engine/deployment.hpp"
#include "stream/engine/engine.hpp"
#include "stream/exec/instruction_set.hpp"
#include "stream/plan/compile.hpp"

namespace rabbet::stream::python {
namespace {

// The streams, the directory that the plan names, and its warnings.
nb::tuple describe(const Plan& plan) {
    return nb::make_tuple(without_gil([&] { return outline(plan); }),
                          path_of(plan.directory ? plan.directory->text : ""), plan.warnings);
}

nb::tuple outline_engine(const Engine& engine) {
    Plan plan;
    without_gil([&] { engine.inspect([&](const Deployment& running) { plan = running.plan(); }); });
    return describe(plan);
}

nb::tuple outline_text(const nb::bytes& text, const Functions& registered) {
    const Functions functions = registered;  // NOLINT(performance-*): only the GIL guards the original
    const std::string_view view(text.c_str(), text.size());
    return describe(without_gil([&] { return compile(view, functions); }));
}

}  // namespace

void bind_outline(nb::module_& module) {
    using Self = StreamOutline;
    nb::class_<Self>(module, "StreamOutline")
        .def_ro("name", &Self::name)
        .def_ro("descriptor", &Self::descriptor)
        .def_ro("hidden", &Self::hidden)
        .def_prop_ro("line", [](const Self& self) { return self.location.line; })
        .def_prop_ro("interval",
                     [](const Self& self) {
                         return nb::make_tuple(self.interval.numerator(), self.interval.denominator());
                     })
        .def_ro("origin", &Self::origin)
        .def_ro("tail", &Self::tail)
        .def_ro("operation", &Self::operation)
        .def_ro("operands", &Self::operands)
        .def_prop_ro("path", [](const Self& self) { return path_of(self.path); })
        .def_ro("repeats", &Self::repeats)
        .def_ro("disposable", &Self::disposable)
        .def_ro("kernels", &Self::kernels);
    module.def("instruction_set", exec::instruction_set_name);
    module.def("outline_engine", outline_engine);
    module.def("outline_text", outline_text);
}

}  // namespace rabbet::stream::python
