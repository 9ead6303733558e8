#include "duck/sql/prepared.hpp"

#include "duck/vectors.hpp"

namespace rabbet::sql {

namespace {

duck::Value* nested_value(const Type& type, const Column& column, std::int64_t row) {
    std::vector<Value> items;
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
    std::vector<duck::Value*> handles(items.size() + 1);  // DuckDB refuses a null array, even of no items
    for (std::size_t i = 0; i < items.size(); ++i) handles[i] = items[i].get();
    if (type.kind == Kind::record)
        return api().create_struct_value(duck::logical_type(type).get(), handles.data());
    return api().create_list_value(duck::logical_type(type.children[0]).get(), handles.data(), items.size());
}

duck::Value* new_value(const Type& type, const Column& column, std::int64_t row) {
    const auto plain = [&]<class T>(duck::Value* (*create)(T)) { return create(column.at<T>(row)); };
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

Value value_at(const Type& type, const Column& column, std::int64_t row) {
    Value value(new_value(type, column, row));
    if (!value) throw SqlError("DuckDB refuses a parameter's value of type " + type.sql());
    return value;
}

const char* c_text(const std::string& sql) {
    if (sql.find('\0') != std::string::npos) throw SqlError("SQL and names cannot hold a NUL character");
    return sql.c_str();
}

Prepared::Prepared(Turn& turn, const std::string& sql) {
    duck::PreparedStatement* handle = nullptr;
    const duck::Outcome outcome = api().prepare(turn.free_connection(), c_text(sql), &handle);
    handle_.reset(handle);
    if (outcome != duck::Outcome::success) turn.fail(api().prepare_error(handle));
    if (duck::is_version_1()) duck::plan_at_each_run(handle);
}

void Prepared::run(Turn& turn, const Arguments& parameters, Result& result, bool is_streamed) {
    if (parameters.size() != parameter_count()) {
        throw SqlError("the query takes " + counted(parameter_count(), "parameter") + ", not " +
                       std::to_string(parameters.size()));
    }
    turn.free_connection();
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        api().bind_value(handle_.get(), i + 1,
                         value_at(parameters.types[i], *parameters.columns[i], 0).get());
    }
    check_interrupt();  // a new query forgets that it was interrupted
    const duck::Outcome outcome = is_streamed ? turn.loan().start_streaming(handle_.get(), result.handle())
                                              : api().execute_prepared(handle_.get(), result.handle());
    api().clear_bindings(handle_.get());
    result.check(turn, outcome);
}

std::int64_t Prepared::execute(Turn& turn, const Arguments& parameters) {
    Result result(turn);
    run(turn, parameters, result, false);
    return static_cast<std::int64_t>(api().rows_changed(result.handle()));
}

void Prepared::start(Turn& turn, const Arguments& parameters, Result& result) {
    run(turn, parameters, result, true);
}

}  // namespace rabbet::sql
