// Registers tables that another extension module offers.
#pragma once

#include <nanobind/nanobind.h>

namespace rabbet::python {

void bind_tables(nanobind::module_& module);

}  // namespace rabbet::python
