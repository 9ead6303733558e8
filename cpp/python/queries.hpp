// The safe API for Python. src/rabbet/sql/handles.py derives the public classes from these.
#pragma once

#include <vector>

#include "kernel/symbols.hpp"
#include "python/numpy.hpp"

namespace rabbet::python {

void bind_queries(nb::module_& module);

// What generated code calls.
std::vector<Symbol> query_symbols();

}  // namespace rabbet::python
