// The program and its shared libraries, as the system has loaded them.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rabbet::os {

// Null on failure, which library_error() then describes. The library's names stay out of the global scope.
void* open_library(const char* path);
// Null unless the process has loaded it already.
void* loaded_library(const char* path);
void close_library(void* library);
std::string library_error();

// Null if there is none. Of a thread_local variable, it is the calling thread's copy.
void* find_symbol(void* library, const char* name);

// Where the program or library that holds `address` is loaded; null for any other address.
const void* binary_of(const void* address);

// The name and the bytes of the exported symbol that holds `address`; empty if there is none.
std::string_view symbol_name(const void* address);
std::span<const char> symbol_bytes(const void* address);

// Whether code of `binary` is among this thread's callers. Slow.
bool is_called_from(const void* binary);

}  // namespace rabbet::os
