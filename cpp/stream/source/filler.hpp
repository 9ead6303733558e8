// Puts foreign values into a block, and holds the rules for what a field can take.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "stream/record/block.hpp"
#include "stream/storage/descriptor.hpp"

namespace rabbet::stream {

// The input is not what the fields need. The caller adds where it came from.
struct Misfit : std::runtime_error {
    explicit Misfit(const std::string& problem, std::optional<std::size_t> row = {})
        : runtime_error(problem), row(row) {}

    std::optional<std::size_t> row;  // in the block
};

// Such as "column 'x' (DOUBLE)".
std::string column_named(const Entry& field);

// How many rows of a matrix stay in the cache while one column after another is taken from them.
inline std::size_t cached_rows(std::size_t width) { return width < 128 ? 8192 / width : 64; }

// A column of numbers in another library's memory, which need not be aligned.
struct Numbers {
    enum class Kind : std::uint8_t { signed_whole, unsigned_whole, real };

    Kind kind = Kind::real;
    std::size_t width = 8;  // 1, 2, 4 or 8; a real has at least 2
    const std::byte* data = nullptr;
    std::ptrdiff_t stride = 8;
    bool is_swapped = false;  // its byte order is not this machine's

    Numbers from(std::size_t row) const {
        return {kind, width, data + static_cast<std::ptrdiff_t>(row) * stride, stride, is_swapped};
    }
};

// The column's flags, which are cleared if it had no NULL yet.
std::uint8_t* null_flags(Block block, std::size_t column);

// Fills a range of a block's records, and counts rows from its start. Each value is put once, or made NULL.
// Whole fields take only whole numbers within their range. FLOAT and DOUBLE round, but do not overflow.
class Filler {
  public:
    struct Rules {
        char decimal_mark = 0;  // with one, text in a numeric field is parsed as a table's cell
        bool misfits_are_null = false;
    };

    Filler(const Descriptor& descriptor, Block block, Rules rules)
        : descriptor_(&descriptor), block_(block), rules_(rules), count_(block.count) {}

    Filler part(std::size_t first, std::size_t count) const;
    std::size_t count() const { return count_; }
    const Descriptor& descriptor() const { return *descriptor_; }
    FieldType type(std::size_t element) const { return descriptor_->places()[element].type; }

    std::uint8_t* nulls(std::size_t element) const { return null_flags(block_, element) + first_; }
    void put_null(std::size_t element, std::size_t row) const { nulls(element)[row] = 1; }

    // All rows. Those that are NULL by now may hold anything.
    void put_numbers(std::size_t element, const Numbers& numbers) const;
    void put_texts(std::size_t element, std::span<const std::string_view> texts) const;
    // The first of the numbers.
    void put_number(std::size_t element, std::size_t row, const Numbers& numbers) const;
    void put_whole(std::size_t element, std::size_t row, std::int64_t number) const;
    void put_real(std::size_t element, std::size_t row, double number) const;
    // An exact number as text, such as -12.50 or 3e40.
    void put_decimal(std::size_t element, std::size_t row, std::string_view digits) const;
    void put_text(std::size_t element, std::size_t row, std::string_view text) const;
    // Throws a Misfit that names the column, or makes the value NULL.
    void refuse(std::size_t element, std::size_t row, const std::string& problem) const;

    // Comes last. One NULL element makes its whole array NULL.
    void finish() const;

  private:
    std::byte* value(std::size_t element, std::size_t row) const;
    bool is_null(std::size_t element, std::size_t row) const;
    template <class From>
    void put(std::size_t element, std::size_t row, From number) const;
    void put_cell(std::size_t element, std::size_t row, std::string_view cell) const;

    const Descriptor* descriptor_;
    Block block_;
    Rules rules_;
    std::size_t first_ = 0;
    std::size_t count_;
};

}  // namespace rabbet::stream
