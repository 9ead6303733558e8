// Records on their way from Python into a plan.
#pragma once

#include "python/stream/bindings.hpp"
#include "stream/engine/engine.hpp"

namespace rabbet::stream::python {

void bind_input(nb::module_& module, nb::class_<Engine>& engine);

// Asks rabbet.stream.tables, which loads DuckDB. Needs the GIL.
TableScan read_table(const std::string& path, const Descriptor& descriptor);

}  // namespace rabbet::stream::python
