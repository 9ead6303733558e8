#include "stream/source/column_names.hpp"

#include <algorithm>
#include <tuple>

#include "stream/rql/spelling.hpp"
#include "stream/source/cells.hpp"
#include "stream/source/diagnosis.hpp"
#include "stream/source/filler.hpp"

namespace rabbet::stream {
namespace {

std::string key_of(std::string_view name) { return lowered(trimmed(name)); }

// How a field can spell a heading: "Flow rate (m/s)" gives flow_rate_m_s. It is empty where that would drop
// something that counts, as in "-x" or a square.
std::string words_of(std::string_view name) {
    name = trimmed(name);
    if (name.starts_with('-') || name.ends_with('-')) return "";
    std::string words;
    bool is_in_brackets = false;
    for (const char c : key_of(name)) {
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
            words += c;
            continue;
        }
        if (c == '(' || c == '[') is_in_brackets = true;
        if (!is_in_brackets && std::string_view(" \r\n_-./:#").find(c) == std::string_view::npos) return "";
        if (c == ')' || c == ']') is_in_brackets = false;
        if (!words.empty() && words.back() != '_') words += '_';
    }
    if (words.ends_with('_')) words.pop_back();
    return words;
}

std::string element_name(const Entry& field, std::size_t index) {
    return field.name + '_' + std::to_string(index);
}

}  // namespace

ColumnNames::ColumnNames(std::vector<std::string> names) : names_(std::move(names)) {
    for (std::size_t index = 0; index < names_.size(); ++index) {
        by_key_.emplace(key_of(names_[index]), index);
        if (std::string words = words_of(names_[index]); !words.empty())
            by_words_.emplace(std::move(words), index);
    }
}

std::vector<ColumnShare> ColumnNames::shares(const Descriptor& descriptor) const {
    std::vector<ColumnShare> shares;
    std::size_t element = 0;
    for (const Entry& field : descriptor.entries()) {
        if (!field.is_data()) continue;
        if (!mentions(field)) refuse_missing(field.name);
        if (const auto column = find(field.name)) {
            shares.push_back({*column, element, field.is_array() ? field.array_count : 1});
            element += shares.back().width;
            continue;
        }
        for (std::size_t index = 0; index < field.array_count; ++index) {
            const auto column = find(element_name(field, index));
            if (!column) refuse_missing(element_name(field, index));
            shares.push_back({*column, element++});
        }
    }
    return shares;
}

std::size_t ColumnNames::count_mentioned(const Descriptor& descriptor) const {
    return std::ranges::count_if(descriptor.entries(),
                                 [this](const Entry& entry) { return entry.is_data() && mentions(entry); });
}

bool ColumnNames::mentions(const Entry& field) const {
    const auto has = [this](const std::string& name) {
        return by_key_.contains(key_of(name)) || by_words_.contains(words_of(name));
    };
    return has(field.name) || (field.is_array() && has(element_name(field, 0)));
}

std::optional<std::size_t> ColumnNames::find(const std::string& name) const {
    std::vector<std::size_t> similar;
    std::vector<std::size_t> exact;
    auto [each, end] = by_key_.equal_range(key_of(name));
    if (each == end) std::tie(each, end) = by_words_.equal_range(words_of(name));
    for (; each != end; ++each) (names_[each->second] == name ? exact : similar).push_back(each->second);
    const std::vector<std::size_t>& found = exact.empty() ? similar : exact;
    if (found.size() > 1) throw Misfit("there is more than one column '" + name + "'");
    return found.empty() ? std::nullopt : std::optional(found.front());
}

void ColumnNames::refuse_missing(const std::string& name) const {
    constexpr std::size_t most_listed = 12;
    std::string listed;
    for (std::size_t index = 0; index < std::min(names_.size(), most_listed); ++index) {
        listed += (index == 0 ? " among " : ", ") + shown(names_[index]);
        const std::string words = words_of(names_[index]);
        if (!words.empty() && words != key_of(names_[index]) && words.front() >= 'a')
            listed += " (declare " + shown(words) + ")";
    }
    if (names_.size() > most_listed) listed += ", ...";
    const auto is_number = [](const std::string& each) {
        return each.find_first_not_of("+-.0123456789") == std::string::npos;
    };
    if (!names_.empty() && std::ranges::all_of(names_, is_number))
        listed += ". The table seems to have no header; add one";
    throw Misfit("there is no column '" + name + "'" + listed);
}

}  // namespace rabbet::stream
