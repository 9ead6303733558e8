#include "stream/rql/spelling.hpp"

#include <algorithm>
#include <array>

namespace rabbet::stream::rql {
namespace {

constexpr std::size_t longest_compared = 64;

// The insertions, deletions, replacements and swaps of neighbours that lead from `a` to `b`, case aside.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::array<std::array<std::size_t, longest_compared + 1>, 3> rows{};
    const auto same = [&](std::size_t i, std::size_t j) {
        return lower_case(a[i - 1]) == lower_case(b[j - 1]);
    };
    const auto distance = [&rows](std::size_t i, std::size_t j) -> std::size_t& { return rows[i % 3][j]; };
    for (std::size_t j = 0; j <= b.size(); ++j) distance(0, j) = j;
    for (std::size_t i = 1; i <= a.size(); ++i) {
        distance(i, 0) = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t replaced = distance(i - 1, j - 1) + (same(i, j) ? 0 : 1);
            distance(i, j) = std::min({distance(i - 1, j) + 1, distance(i, j - 1) + 1, replaced});
            if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
                distance(i, j) = std::min(distance(i, j), distance(i - 2, j - 2) + 1);
            }
        }
    }
    return distance(a.size(), b.size());
}

}  // namespace

bool equal_in_any_case(std::string_view a, std::string_view b) {
    return std::ranges::equal(a, b, {}, lower_case, lower_case);
}

std::string quoted(std::string_view text) { return "'" + std::string(text) + "'"; }

Suggestion::Suggestion(std::string_view misspelt)
    : misspelt_(misspelt), distance_to_beat_((misspelt.size() + 1) / 3 + 1) {}

void Suggestion::consider(std::string_view name) {
    if (name.size() > longest_compared || misspelt_.size() > longest_compared) return;
    const std::size_t distance = edit_distance(misspelt_, name);
    if (distance >= distance_to_beat_) return;
    distance_to_beat_ = distance;
    best_ = name;
}

std::string Suggestion::text() const { return best_.empty() ? "" : "; did you mean " + quoted(best_) + "?"; }

}  // namespace rabbet::stream::rql
