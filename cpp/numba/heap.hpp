// The allocator that stands in for Numba's inside a kernel. Objects lie in the current_heap(), so those that
// Numba loses when an exception passes are found again. Only one thread at a time uses an object.
#pragma once

#include <vector>

#include "kernel/symbols.hpp"
#include "numba/layout.hpp"

namespace rabbet::numba {

// Replacements for Numba's NRT_* functions, under their names. Code must use all of them or none.
std::vector<Symbol> heap_symbols();

// For compiled code from elsewhere, which releases an object through Numba's own runtime.
extern const ExternalAllocator foreign_release;

// Whether the object is one of this allocator's, which no other thread sees.
inline bool is_on_heap(const MemInfo& object) { return object.allocator == &foreign_release; }

// Destroys every object that is still alive in the current_heap().
void sweep_heap() noexcept;
// Does so when that heap goes, for states with destructors. Their code must stay loaded.
void sweep_heap_in_the_end() noexcept;

}  // namespace rabbet::numba
