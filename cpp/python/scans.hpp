// DuckDB's readers of files, for the stream engine's TABLEFILE.
#pragma once

#include <nanobind/nanobind.h>

namespace rabbet::python {

void bind_scans(nanobind::module_& module);

}  // namespace rabbet::python
