// Calls from Python to a C function, through a thunk from src/rabbet/capi/thunks.py.
#pragma once

#include "python/numpy.hpp"

namespace rabbet::python {

// Adds the class CFunction.
void bind_c_functions(nb::module_& module);

}  // namespace rabbet::python
