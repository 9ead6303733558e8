// One field of packed records as an Arrow array.
#pragma once

#include <memory>

#include "stream/storage/arrow_nodes.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {

// A RATIONAL is a struct of its numerator and denominator, or their quotient.
enum class Rationals : std::uint8_t { exact, float64 };

ArrowType field_type(const Entry& entry, std::string name, Rationals rationals);

// Builds one array, of a length that is known beforehand.
class FieldBuilder {
  public:
    // The descriptor must outlive the builder.
    FieldBuilder(const Descriptor& descriptor, std::size_t entry, std::size_t offset, Rationals rationals,
                 std::size_t length);

    // Throws StorageError for a RATIONAL that is none.
    void append(Rows rows);
    ArrowValues finish();

  private:
    void append_nulls(Rows rows);
    void append_texts(Rows rows);
    void append_rationals(Rows rows);
    ArrowValues finish_numbers();

    const Descriptor& descriptor_;
    std::size_t index_;
    const Entry& entry_;
    std::size_t offset_;
    Rationals rationals_;
    std::size_t length_;
    std::size_t done_ = 0;
    std::vector<os::Pages> buffers_;
    std::vector<std::uint8_t> nulls_;  // from the first NULL flags on
};

}  // namespace rabbet::stream
