// Finds the columns of a table that hold a field.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "stream/storage/descriptor.hpp"

namespace rabbet::stream {

// A column, and the elements of the stream that each of its rows holds.
struct ColumnShare {
    std::size_t column = 0;
    std::size_t element = 0;
    std::size_t width = 1;
};

// A field is in the column of its name. An array h[N] may also be in the N columns h_0, h_1 and so on. A name
// may differ in case and in the blanks around it, unless another is exact. Failing that, it may differ in
// what stands between its words.
class ColumnNames {
  public:
    explicit ColumnNames(std::vector<std::string> names);

    // In the order of the elements. Throws Misfit if a field has no column, or several.
    std::vector<ColumnShare> shares(const Descriptor& descriptor) const;
    // How many of the fields have a column.
    std::size_t count_mentioned(const Descriptor& descriptor) const;

  private:
    bool mentions(const Entry& field) const;
    std::optional<std::size_t> find(const std::string& name) const;
    [[noreturn]] void refuse_missing(const std::string& name) const;

    std::vector<std::string> names_;
    std::unordered_multimap<std::string, std::size_t> by_key_;
    std::unordered_multimap<std::string, std::size_t> by_words_;  // for a field that no key matches
};

}  // namespace rabbet::stream
