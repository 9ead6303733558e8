// What thunks call: errors, text, keeping arguments alive, and thread_local variables.
#pragma once

#include <string>
#include <vector>

#include "clang/wire.hpp"
#include "kernel/symbols.hpp"

namespace rabbet::thunk {

std::vector<Symbol> runtime_symbols();

// Both take null, and count atomically.
void retain(MemInfo* object) noexcept;
void release(MemInfo* object, void (*destroy)(MemInfo*)) noexcept;

// The name itself if it is not a mangled one.
std::string demangled(const char* name);

}  // namespace rabbet::thunk
