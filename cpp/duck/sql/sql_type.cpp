#include "duck/sql/sql_type.hpp"

#include <algorithm>
#include <array>

#include "duck/vectors.hpp"

namespace rabbet::sql {

namespace {

using duck::api;

struct Known {
    std::string_view name;
    Family family = Family::other;
    std::optional<Kind> storage = std::nullopt;
    std::int64_t nanoseconds = 0;
};

// Indexed by duckdb_type.
constexpr auto known_types = std::to_array<Known>({
    {"of an unknown type"},
    {"BOOLEAN", Family::boolean, Kind::boolean},
    {"TINYINT", Family::number, Kind::int8},
    {"SMALLINT", Family::number, Kind::int16},
    {"INTEGER", Family::number, Kind::int32},
    {"BIGINT", Family::number, Kind::int64},
    {"UTINYINT", Family::number, Kind::uint8},
    {"USMALLINT", Family::number, Kind::uint16},
    {"UINTEGER", Family::number, Kind::uint32},
    {"UBIGINT", Family::number, Kind::uint64},
    {"FLOAT", Family::number, Kind::float32},
    {"DOUBLE", Family::number, Kind::float64},
    {"TIMESTAMP", Family::moment, Kind::int64, 1000},
    {"DATE", Family::moment, Kind::int32, 86'400'000'000'000},
    {"TIME"},
    {"INTERVAL", Family::interval},
    {"HUGEINT", Family::decimal},
    {"VARCHAR", Family::text},
    {"BLOB", Family::bytes},
    {"DECIMAL", Family::decimal},
    {"TIMESTAMP_S", Family::moment, Kind::int64, 1'000'000'000},
    {"TIMESTAMP_MS", Family::moment, Kind::int64, 1'000'000},
    {"TIMESTAMP_NS", Family::moment, Kind::int64, 1},
    {"ENUM", Family::label},
    {"LIST", Family::list},
    {"STRUCT", Family::record},
    {"MAP"},
    {"UUID"},
    {"UNION"},
    {"BIT"},
    {"TIMETZ"},
    {"TIMESTAMPTZ", Family::zoned_moment, Kind::int64, 1000},
    {"UHUGEINT", Family::decimal},
    {"ARRAY", Family::array},
});

const Known& known(int id) { return known_types[id < std::ssize(known_types) ? id : 0]; }

std::string taken(char* text) {
    const std::unique_ptr<char, void (*)(void*)> owned(text, api().free);
    return text;
}

duck::Vector* child_vector(Family family, duck::Vector* vector, std::size_t index) {
    if (family == Family::record) return api().struct_vector_get_child(vector, index);
    return family == Family::list ? api().list_vector_get_child(vector)
                                  : api().array_vector_get_child(vector);
}

}  // namespace

SqlType SqlType::of(duck::LogicalType* type) {
    const duck::Owned<duck::LogicalType, &duck::Api::destroy_logical_type> owned(type);
    SqlType described;
    described.id = api().get_type_id(type);
    const Known& facts = known(described.id);
    described.family = facts.family;
    described.storage = facts.storage;
    described.nanoseconds = facts.nanoseconds;
    if (facts.name == "DECIMAL") {
        described.storage = known(api().decimal_internal_type(type)).storage;
        described.digits = api().decimal_width(type);
        described.scale = api().decimal_scale(type);
    } else if (facts.family == Family::label) {
        described.storage = known(api().enum_internal_type(type)).storage;
        for (duck::Index i = 0, count = api().enum_dictionary_size(type); i < count; ++i) {
            described.names.push_back(taken(api().enum_dictionary_value(type, i)));
        }
    } else if (facts.family == Family::list) {
        described.children.push_back(of(api().list_type_child_type(type)));
    } else if (facts.family == Family::array) {
        described.length = static_cast<std::int64_t>(api().array_type_array_size(type));
        described.children.push_back(of(api().array_type_child_type(type)));
    } else if (facts.family == Family::record) {
        for (duck::Index i = 0, count = api().struct_type_child_count(type); i < count; ++i) {
            described.names.push_back(taken(api().struct_type_child_name(type, i)));
            described.children.push_back(of(api().struct_type_child_type(type, i)));
        }
    }
    return described;
}

SqlType SqlType::of(const Type& type) { return of(duck::logical_type(type).release()); }

Type SqlType::nearest() const {
    Type type{.kind = Kind::text, .optional = true, .children = {}, .field_names = {}};
    for (const SqlType& child : children) type.children.push_back(child.nearest());
    switch (family) {
        case Family::boolean:
        case Family::number:
            type.kind = storage.value_or(Kind::boolean);
            break;
        case Family::bytes:
            type.kind = Kind::bytes;
            break;
        case Family::moment:
        case Family::zoned_moment:
            type.kind = is(Kind::date) ? Kind::date : Kind::timestamp;
            break;
        case Family::interval:
            type.kind = Kind::interval;
            break;
        case Family::list:
        case Family::array:
            type.kind = Kind::list;
            break;
        case Family::record:
            type.kind = Kind::record;
            type.field_names = names;
            break;
        default:
            break;
    }
    return type;
}

bool SqlType::is(Kind kind) const { return id == duck::type_id(kind); }

std::string SqlType::name() const {
    if (family == Family::list) return children[0].name() + "[]";
    if (family == Family::array) return children[0].name() + "[" + std::to_string(length) + "]";
    if (digits != 0) return "DECIMAL(" + std::to_string(digits) + "," + std::to_string(scale) + ")";
    return std::string(known(id).name);
}

VectorView::VectorView(const SqlType& type, duck::Vector* vector) {
    const bool has_data = type.family < Family::array;
    if (has_data) data = api().vector_get_data(vector);
    validity = api().vector_get_validity(vector);
    owned_children_.reserve(type.children.size());
    for (std::size_t i = 0; i < type.children.size(); ++i) {
        child_views_.push_back(
            &owned_children_.emplace_back(type.children[i], child_vector(type.family, vector, i)));
    }
    children = child_views_.data();
}

std::optional<std::size_t> find_name(const std::vector<std::string>& names, const std::string& name) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    const auto found = std::ranges::find_if(
        names, [&](const std::string& each) { return std::ranges::equal(each, name, {}, lower, lower); });
    if (found == names.end()) return std::nullopt;
    return found - names.begin();
}

}  // namespace rabbet::sql
