// A copy of one record.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "stream/record/rational.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {

// NULL, a whole number, a RATIONAL, a FLOAT or DOUBLE, or a string that points into its Record.
using Cell = std::variant<std::monostate, std::int64_t, Rational, double, std::string_view>;

class Record {
  public:
    // Copies row `row` of `rows`.
    Record(std::shared_ptr<const Descriptor> descriptor, std::int64_t index, Rows rows, std::size_t row);

    const std::shared_ptr<const Descriptor>& descriptor() const { return descriptor_; }
    std::int64_t index() const { return index_; }
    std::size_t size() const { return descriptor_->places().size(); }
    Cell operator[](std::size_t element) const;

  private:
    std::shared_ptr<const Descriptor> descriptor_;
    std::int64_t index_;
    std::string
        bytes_;  // the values, then the NULL flags if there are any; a string holds a few bytes in place
};

// Up to `count` records from `first`, which counts from the end if it is negative; at least one, and fewer
// than asked where they are large. Throws std::out_of_range if there is no such record, or it has expired.
std::vector<Record> copy_records(const std::shared_ptr<const Descriptor>& descriptor, Records& records,
                                 std::int64_t first, std::size_t count);

}  // namespace rabbet::stream
