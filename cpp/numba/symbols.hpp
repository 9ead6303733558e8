// What code compiled by Numba calls, beyond kernel_symbols().
#pragma once

#include "kernel/symbols.hpp"

namespace rabbet::numba {

std::vector<Symbol> runtime_symbols();

}  // namespace rabbet::numba
