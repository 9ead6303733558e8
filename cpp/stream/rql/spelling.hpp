// Names in messages: letter case, quotes, and the guess at what a misspelt name meant.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "stream/record/characters.hpp"

namespace rabbet::stream::rql {

bool equal_in_any_case(std::string_view a, std::string_view b);

std::string quoted(std::string_view text);

// Finds the closest of the names that it is shown.
class Suggestion {
  public:
    explicit Suggestion(std::string_view misspelt);

    void consider(std::string_view name);
    // "; did you mean 'x'?", or nothing if no name came close.
    std::string text() const;

  private:
    std::string_view misspelt_;
    std::string best_;
    std::size_t distance_to_beat_;
};

}  // namespace rabbet::stream::rql
