// Column views: the only form in which data reaches and leaves a kernel. Generated code reads these
// structs by layout, and a view owns nothing.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace rabbet {

// Bit `row % 64` of word `row / 64` is set where the row holds a value.
using ValidityWord = std::uint64_t;
inline constexpr std::int64_t word_bits = 64;
inline constexpr ValidityWord all_valid = ~ValidityWord{0};

constexpr std::size_t word_count(std::int64_t rows) {
    return static_cast<std::size_t>((rows + word_bits - 1) / word_bits);
}

struct Column {
    // One entry per row; a NULL row's entry is garbage. A boolean is a byte, 0 or 1. A date is int32 days
    // and a timestamp int64 microseconds since 1970; plus or minus the largest value stands for infinity.
    void* data = nullptr;
    ValidityWord* validity = nullptr;  // in an argument, null when no row is NULL
    Column** children = nullptr;       // a list's elements, or a record's fields

    template <class T>
    [[nodiscard]] T& at(std::int64_t row) const {
        return static_cast<T*>(data)[row];
    }
    [[nodiscard]] bool is_valid(std::int64_t row) const {
        return validity == nullptr || ((validity[row / word_bits] >> (row % word_bits)) & 1) != 0;
    }
    // Whether rows [begin, begin + length) all hold a value.
    [[nodiscard]] bool has_no_null(std::int64_t begin, std::int64_t length) const {
        if (validity == nullptr || length == 0) return true;
        const std::int64_t last = begin + length - 1;
        ValidityWord missing = ~validity[begin / word_bits] & (all_valid << (begin % word_bits));
        for (std::int64_t word = begin / word_bits + 1; word <= last / word_bits; ++word) {
            if (missing != 0) return false;
            missing = ~validity[word];
        }
        return (missing & (all_valid >> (word_bits - 1 - last % word_bits))) == 0;
    }
    void set_null(std::int64_t row) const {
        validity[row / word_bits] &= ~(ValidityWord{1} << (row % word_bits));
    }
};

// A row of UTF-8 text or of bytes. Short ones lie in the entry itself, padded with zeros; a longer one
// keeps its first four bytes there, followed by the address of all of them.
class Text {
  public:
    static constexpr std::size_t inline_size = 12;
    static constexpr std::size_t max_size = UINT32_MAX;

    Text() = default;
    explicit Text(std::string_view bytes) : size_(static_cast<std::uint32_t>(bytes.size())) {
        const char* address = bytes.data();
        if (size_ <= inline_size) {
            if (size_ != 0) std::memcpy(content_, address, size_);
        } else {
            std::memcpy(content_, address, prefix_size);
            std::memcpy(content_ + prefix_size, static_cast<const void*>(&address), sizeof address);
        }
    }

    [[nodiscard]] std::string_view view() const {
        const char* address = content_;
        if (size_ > inline_size) {
            std::memcpy(static_cast<void*>(&address), content_ + prefix_size, sizeof address);
        }
        return {address, size_};
    }

  private:
    static constexpr std::size_t prefix_size = 4;
    alignas(8) std::uint32_t size_ = 0;
    char content_[inline_size] = {};
};

// A row of a list column: a range of rows of the element column.
struct ListEntry {
    std::int64_t offset;
    std::int64_t length;
};

struct Interval {
    std::int32_t months;
    std::int32_t days;
    std::int64_t microseconds;

    // In microseconds, less the months.
    [[nodiscard]] std::int64_t fixed_length() const {
        return static_cast<std::int64_t>(static_cast<std::uint64_t>(days) * 86'400'000'000 + microseconds);
    }
};

static_assert(sizeof(Text) == 16 && sizeof(ListEntry) == 16 && sizeof(Interval) == 16);

}  // namespace rabbet
