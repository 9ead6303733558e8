// Several things in one message.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace rabbet {

// `spell` gives the text of one item.
template <class Items, class Spell = std::identity>
std::string listed(const Items& items, std::string_view separator = ", ", Spell spell = {}) {
    std::string text;
    std::string_view before;
    for (const auto& item : items) {
        text.append(before).append(std::invoke(spell, item));
        before = separator;
    }
    return text;
}

}  // namespace rabbet
