// The allocator that stands in for Numba's inside a kernel. No object outlives the kernel call or leaves
// its thread, so blocks are recycled without locks, and those that Numba loses when an exception passes
// are found again.
#pragma once

#include <vector>

#include "kernel/symbols.hpp"

namespace rabbet::numba {

// Replacements for Numba's NRT_* functions, under their names. Code must use all of them or none.
std::vector<Symbol> heap_symbols();

// Destroys every object that is still alive on this thread.
void sweep_heap() noexcept;

}  // namespace rabbet::numba
