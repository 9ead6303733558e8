// Binds to DuckDB's library, and registers kernels there, and the tables that another extension module
// offers.
#pragma once

#include <nanobind/nanobind.h>

namespace rabbet::python {

void bind_catalog(nanobind::module_& module);

}  // namespace rabbet::python
