// The operations on str and bytes that generated code calls. body/text/calls.py is the other side.
#pragma once

#include <optional>
#include <vector>

#include "kernel/symbols.hpp"
#include "numba/text.hpp"
#include "numba/utf8.hpp"

namespace rabbet::numba {

std::vector<Symbol> building_symbols();
std::vector<Symbol> cutting_symbols();
std::vector<Symbol> display_symbols();
std::vector<Symbol> format_symbols();
std::vector<Symbol> letter_symbols();
std::vector<Symbol> parsing_symbols();
std::vector<Symbol> search_symbols();

template <auto function>
struct Fallible;

template <class Result, class... Arguments, Result (*function)(Allocate, Arguments...)>
struct Fallible<function> {
    static TextStatus call(void* result, Allocate allocate, Arguments... arguments) noexcept {
        try {
            if constexpr (requires(Result made) { made.has_value(); }) {
                const Result made = function(allocate, arguments...);
                if (!made) return TextStatus::malformed;
                new (result) auto(*made);
            } else {
                new (result) Result(function(allocate, arguments...));
            }
            return TextStatus::ok;
        } catch (const std::bad_alloc&) {
            return TextStatus::no_memory;
        }
    }
};

// `function` in the form that generated code calls: the result by address, and a status in place of
// std::bad_alloc or an empty optional.
template <auto function>
inline constexpr auto fallible = &Fallible<function>::call;

}  // namespace rabbet::numba
