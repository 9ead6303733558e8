// Loops over the rows that validity words select.
#pragma once

#include <bit>
#include <span>

#include "kernel/column.hpp"

namespace rabbet {

// Calls `function` with each row whose bit equals `is_set`, in order.
template <bool is_set = true, class Function>
void for_each_row(std::span<const ValidityWord> words, Function function) {
    for (std::size_t word = 0; word < words.size(); ++word) {
        for (ValidityWord rows = is_set ? words[word] : ~words[word]; rows != 0; rows &= rows - 1) {
            function(static_cast<std::int64_t>(word) * word_bits + std::countr_zero(rows));
        }
    }
}

}  // namespace rabbet
