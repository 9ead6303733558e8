#include "stream/storage/arrow_fields.hpp"

#include <algorithm>

#include "stream/record/rational.hpp"

namespace rabbet::stream {
namespace {

constexpr std::string_view replacement = "\xEF\xBF\xBD";  // U+FFFD

ArrowType element_type(FieldType type, std::string name, Rationals rationals) {
    switch (type) {
        case FieldType::byte:
            return arrow_type("C", std::move(name));
        case FieldType::integer:
            return arrow_type("i", std::move(name));
        case FieldType::uint:
            return arrow_type("I", std::move(name));
        case FieldType::float32:
            return arrow_type("f", std::move(name));
        case FieldType::string:
            return arrow_type("u", std::move(name));
        default:
            if (type == FieldType::float64 || rationals == Rationals::float64)
                return arrow_type("g", std::move(name));
            return arrow_type("+s", std::move(name),
                              parts(arrow_type("i", "numerator"), arrow_type("i", "denominator")));
    }
}

struct Sequence {
    std::size_t size;
    bool is_character;
};

// The character that `bytes` starts with, or else as many bytes as could have begun one, but at least 1.
Sequence next_sequence(std::string_view bytes) {
    const auto lead = static_cast<unsigned char>(bytes[0]);
    if (lead < 0xC2 || lead > 0xF4) return {1, lead < 0x80};
    const std::size_t size = 2 + std::size_t{lead >= 0xE0} + std::size_t{lead >= 0xF0};
    // The second byte's range rules out overlong forms, surrogates, and what lies past U+10FFFF.
    unsigned char low = 0x80;
    unsigned char high = 0xBF;
    if (lead == 0xE0) low = 0xA0;
    if (lead == 0xF0) low = 0x90;
    if (lead == 0xED) high = 0x9F;
    if (lead == 0xF4) high = 0x8F;
    for (std::size_t i = 1; i < size; ++i, low = 0x80, high = 0xBF) {
        if (i == bytes.size()) return {i, false};
        const auto next = static_cast<unsigned char>(bytes[i]);
        if (next < low || next > high) return {i, false};
    }
    return {size, true};
}

// Copies a STRING's value, and returns the end of the copy. What is not UTF-8 becomes U+FFFD, as in a Record.
char* copy_text(std::string_view field, char* to) {
    std::size_t ascii = 0;
    for (; ascii < field.size() && static_cast<signed char>(field[ascii]) > 0; ++ascii) *to++ = field[ascii];
    for (field.remove_prefix(ascii); !field.empty() && field[0] != '\0';) {
        const auto [size, is_character] = next_sequence(field);
        to = std::ranges::copy(is_character ? field.substr(0, size) : replacement, to).out;
        field.remove_prefix(size);
    }
    return to;
}

template <class T>
T* items_of(const os::Pages& buffer) {
    return reinterpret_cast<T*>(buffer.data());
}

}  // namespace

ArrowType field_type(const Entry& entry, std::string name, Rationals rationals) {
    if (!entry.is_array()) return element_type(entry.type, std::move(name), rationals);
    return arrow_type("+w:" + std::to_string(entry.array_count), std::move(name),
                      parts(element_type(entry.type, "item", rationals)));
}

FieldBuilder::FieldBuilder(const Descriptor& descriptor, std::size_t entry, std::size_t offset,
                           Rationals rationals, std::size_t length)
    : descriptor_(descriptor),
      index_(entry),
      entry_(descriptor.entries()[entry]),
      offset_(offset),
      rationals_(rationals),
      length_(length) {
    const std::size_t bytes = length * entry_.length * entry_.array_count;
    if (entry_.type == FieldType::string) {
        // Memory that the text does not reach is never touched.
        buffers_ =
            parts(os::Pages((length + 1) * sizeof(std::int32_t)), os::Pages(bytes * replacement.size()));
        items_of<std::int32_t>(buffers_[0])[0] = 0;
    } else if (entry_.type == FieldType::rational && rationals == Rationals::exact) {
        buffers_ = parts(os::Pages(bytes / 2), os::Pages(bytes / 2));
    } else {
        buffers_ = parts(os::Pages(bytes));
    }
}

void FieldBuilder::append(Rows rows) {
    if (rows.masks != nullptr) append_nulls(rows);
    if (entry_.type == FieldType::string) {
        append_texts(rows);
    } else if (entry_.type == FieldType::rational) {
        append_rationals(rows);
    } else {
        const std::size_t width = entry_.length * entry_.array_count;
        copy_strided(buffers_[0].data() + done_ * width, rows.values + offset_,
                     {width, descriptor_.size_bytes()}, width, rows.count);
    }
    done_ += rows.count;
}

void FieldBuilder::append_nulls(Rows rows) {
    nulls_.resize((length_ + 7) / 8 * 8);
    std::uint8_t* nulls = &nulls_[done_];
    const std::uint8_t* masks = rows.masks + index_ / 8;
    const auto bit = static_cast<std::uint8_t>(1 << (index_ % 8));
    const std::size_t stride = descriptor_.mask_bytes();
    if (stride == 1) {  // which the compiler vectorizes
        for (std::size_t i = 0; i < rows.count; ++i) nulls[i] = (masks[i] & bit) != 0;
    } else {
        for (std::size_t i = 0; i < rows.count; ++i) nulls[i] = (masks[i * stride] & bit) != 0;
    }
}

void FieldBuilder::append_texts(Rows rows) {
    std::int32_t* offsets = items_of<std::int32_t>(buffers_[0]) + done_;
    char* const start = items_of<char>(buffers_[1]);
    char* end = start + offsets[0];
    const char* field = reinterpret_cast<const char*>(rows.values) + offset_;
    const std::size_t stride = descriptor_.size_bytes();
    const std::size_t width = entry_.array_count;
    for (std::size_t i = 0; i < rows.count; ++i) {
        end = copy_text({field + i * stride, width}, end);
        offsets[i + 1] = static_cast<std::int32_t>(end - start);
    }
}

void FieldBuilder::append_rationals(Rows rows) {
    const std::size_t count = entry_.array_count;
    std::size_t next = done_ * count;
    for (std::size_t row = 0; row < rows.count; ++row) {
        const std::byte* field = rows.values + row * descriptor_.size_bytes() + offset_;
        for (std::size_t i = 0; i < count; ++i, ++next) {
            const auto [numerator, denominator] = load<Rational>(field + i * sizeof(Rational));
            if (denominator < 1 && (nulls_.empty() || nulls_[done_ + row] == 0))
                throw StorageError("a stored RATIONAL has a denominator below 1");
            if (rationals_ == Rationals::exact) {
                items_of<std::int32_t>(buffers_[0])[next] = numerator;
                items_of<std::int32_t>(buffers_[1])[next] = denominator;
            } else {
                items_of<double>(buffers_[0])[next] = static_cast<double>(numerator) / denominator;
            }
        }
    }
}

ArrowValues FieldBuilder::finish() {
    ArrowValues values =
        entry_.type == FieldType::string ? arrow_values(length_, std::move(buffers_)) : finish_numbers();
    if (entry_.is_array()) values = arrow_values(length_, {}, parts(std::move(values)));
    if (!nulls_.empty()) set_nulls(values, nulls_);
    return values;
}

ArrowValues FieldBuilder::finish_numbers() {
    const std::size_t count = length_ * entry_.array_count;
    std::vector<ArrowValues> members;
    members.reserve(buffers_.size());
    for (os::Pages& buffer : buffers_) members.push_back(arrow_values(count, parts(std::move(buffer))));
    return members.size() == 1 ? std::move(members[0]) : arrow_values(count, {}, std::move(members));
}

}  // namespace rabbet::stream
