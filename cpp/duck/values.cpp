#include "duck/values.hpp"

#include "duck/vectors.hpp"

namespace rabbet::duck {

namespace {

Value* nested_value(const Type& type, const Column& column, std::int64_t row) {
    std::vector<OwnedValue> items;
    if (type.kind == Kind::list) {
        const auto [first, length] = column.at<ListEntry>(row);
        items.reserve(length);
        for (std::int64_t i = first; i < first + length; ++i) {
            items.push_back(value_at(type.children[0], *column.children[0], i));
        }
    } else {
        for (std::size_t i = 0; i < type.children.size(); ++i) {
            items.push_back(value_at(type.children[i], *column.children[i], row));
        }
    }
    std::vector<Value*> handles(items.size() + 1);  // DuckDB refuses a null array, even of no items
    for (std::size_t i = 0; i < items.size(); ++i) handles[i] = items[i].get();
    if (type.kind == Kind::record) return api().create_struct_value(logical_type(type).get(), handles.data());
    return api().create_list_value(logical_type(type.children[0]).get(), handles.data(), items.size());
}

Value* new_value(const Type& type, const Column& column, std::int64_t row) {
    const auto plain = [&]<class T>(Value* (*create)(T)) { return create(column.at<T>(row)); };
    const auto text = [&](auto create) {
        const std::string_view bytes = column.at<Text>(row).view();
        return create(bytes.data(), bytes.size());
    };
    if (!column.is_valid(row)) return api().create_null_value();
    // clang-format off
    switch (type.kind) {
        case Kind::boolean: return plain(api().create_bool);
        case Kind::int8: return plain(api().create_int8);
        case Kind::int16: return plain(api().create_int16);
        case Kind::int32: return plain(api().create_int32);
        case Kind::int64: return plain(api().create_int64);
        case Kind::uint8: return plain(api().create_uint8);
        case Kind::uint16: return plain(api().create_uint16);
        case Kind::uint32: return plain(api().create_uint32);
        case Kind::uint64: return plain(api().create_uint64);
        case Kind::float32: return plain(api().create_float);
        case Kind::float64: return plain(api().create_double);
        case Kind::text: return text(api().create_varchar_length);
        case Kind::bytes: return text(api().create_blob);
        case Kind::date: return plain(api().create_date);
        case Kind::timestamp: return plain(api().create_timestamp);
        case Kind::interval: return plain(api().create_interval);
        default: return nested_value(type, column, row);
    }
    // clang-format on
}

}  // namespace

OwnedValue value_at(const Type& type, const Column& column, std::int64_t row) {
    return OwnedValue(new_value(type, column, row));
}

}  // namespace rabbet::duck
