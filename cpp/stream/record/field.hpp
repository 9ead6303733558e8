// The types of fields, and the elements that fields consist of.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace rabbet::stream {

// The numbers are public. The types that RQL computes with are in rank order.
enum class FieldType : std::uint8_t {
    byte,
    integer,
    uint,
    rational,
    float32,
    float64,
    int_pair,  // no plan or descriptor can name the two pair types
    index_pair,
    string,
    null,  // this and the rest take no bytes
    type,
    ref,
    retention,
    retmemory,
};

struct FieldTraits {
    std::string_view name;
    std::size_t width;  // bytes of one number, or of one character
};

// Indexed by FieldType.
inline constexpr std::array<FieldTraits, 14> field_types{{
    {"BYTE", 1},
    {"INTEGER", 4},
    {"UINT", 4},
    {"RATIONAL", 8},
    {"FLOAT", 4},
    {"DOUBLE", 8},
    {"INTPAIR", 8},
    {"IDXPAIR", 8},
    {"STRING", 1},
    {"NULLTYPE", 0},
    {"TYPE", 0},
    {"REF", 0},
    {"RETENTION", 0},
    {"RETMEMORY", 0},
}};

constexpr const FieldTraits& traits(FieldType type) { return field_types[static_cast<std::size_t>(type)]; }

// One number or one string of a record.
struct Element {
    FieldType type = FieldType::integer;
    std::size_t width = 4;  // in bytes: the N of STRING[N]

    friend bool operator==(Element, Element) = default;
};

struct Field {
    std::string name;
    FieldType type = FieldType::integer;
    std::size_t count = 1;  // the N of T[N] and of STRING[N]

    std::size_t size_bytes() const { return traits(type).width * count; }
    std::size_t element_count() const { return type == FieldType::string ? 1 : count; }
    Element element() const { return {type, type == FieldType::string ? count : traits(type).width}; }
};

inline constexpr std::size_t max_field_bytes = 65536;
inline constexpr std::size_t max_record_bytes = std::size_t{1} << 20;

}  // namespace rabbet::stream
