// Calls of C++ from plain Python.
#pragma once

#include <nanobind/nanobind.h>

#include "kernel/symbols.hpp"

namespace rabbet::python {

void bind_cpp_calls(nanobind::module_& module);
std::vector<Symbol> cpp_symbols();

}  // namespace rabbet::python
