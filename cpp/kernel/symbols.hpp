// The functions that generated code may call, under the names it calls them by. None of them throws.
#pragma once

#include <string_view>
#include <vector>

namespace rabbet {

struct Symbol {
    template <class T>
    Symbol(std::string_view name, T* address) : name(name), address(reinterpret_cast<void*>(address)) {}

    std::string_view name;
    void* address;
};

std::vector<Symbol> kernel_symbols();

}  // namespace rabbet
