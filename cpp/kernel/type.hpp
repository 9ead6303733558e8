// The type table: every kind of value that a kernel can take or give.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rabbet {

enum class Kind : std::uint8_t {
    boolean,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    float32,
    float64,
    text,
    bytes,
    date,
    timestamp,
    interval,
    list,
    record,
};

struct KindTraits {
    std::string_view name;
    std::string_view sql;
    std::size_t width;  // bytes per row in Column::data
};

// Indexed by Kind. column.hpp describes the rows that are not plain numbers.
inline constexpr std::array<KindTraits, 18> kinds{{
    {"boolean", "BOOLEAN", 1},
    {"int8", "TINYINT", 1},
    {"int16", "SMALLINT", 2},
    {"int32", "INTEGER", 4},
    {"int64", "BIGINT", 8},
    {"uint8", "UTINYINT", 1},
    {"uint16", "USMALLINT", 2},
    {"uint32", "UINTEGER", 4},
    {"uint64", "UBIGINT", 8},
    {"float32", "FLOAT", 4},
    {"float64", "DOUBLE", 8},
    {"text", "VARCHAR", 16},
    {"bytes", "BLOB", 16},
    {"date", "DATE", 4},
    {"timestamp", "TIMESTAMP", 8},
    {"interval", "INTERVAL", 16},
    {"list", "LIST", 16},
    {"record", "STRUCT", 0},
}};

constexpr const KindTraits& traits(Kind kind) { return kinds[static_cast<std::size_t>(kind)]; }

// Calls `function` with a value of the C++ type of a numeric kind.
template <class Function>
auto with_number_type(Kind kind, Function function) {
    switch (kind) {
        case Kind::boolean:
            return function(bool{});
        case Kind::int8:
            return function(std::int8_t{});
        case Kind::int16:
            return function(std::int16_t{});
        case Kind::int32:
            return function(std::int32_t{});
        case Kind::int64:
            return function(std::int64_t{});
        case Kind::uint8:
            return function(std::uint8_t{});
        case Kind::uint16:
            return function(std::uint16_t{});
        case Kind::uint32:
            return function(std::uint32_t{});
        case Kind::uint64:
            return function(std::uint64_t{});
        case Kind::float32:
            return function(float{});
        default:
            return function(double{});
    }
}

struct Type {
    Kind kind = Kind::boolean;
    bool optional = false;       // NULL is a value of this type
    std::vector<Type> children;  // a list's element, or a record's fields
    std::vector<std::string> field_names;

    // The SQL spelling, such as "DOUBLE[]". It does not show `optional`.
    [[nodiscard]] std::string sql() const;
};

}  // namespace rabbet
