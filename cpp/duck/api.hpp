// DuckDB's C API, resolved at run time from the library that Python has already loaded.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "kernel/column.hpp"

namespace rabbet::duck {

// Opaque handles, named as in duckdb.h less the prefix.
struct Config;
struct Database;
struct Connection;
struct LogicalType;
struct Value;
struct Vector;
struct DataChunk;
struct ScalarFunction;
struct ScalarFunctionSet;
struct AggregateFunction;
struct AggregateFunctionSet;
struct TableFunction;
struct BindInfo;
struct InitInfo;
struct FunctionInfo;
struct PreparedStatement;
struct Appender;

using Index = std::uint64_t;
using Deleter = void (*)(void*);
enum class Outcome : int { success, error };  // duckdb_state

struct Result {
    void* members[6];
};

// clang-format off
// For the safe API. A date or a timestamp is a struct of one integer, which passes as that integer does.
#define RABBET_DUCKDB_QUERY_FUNCTIONS(X) \
    X(free, void(void*)) \
    X(create_config, Outcome(Config**)) \
    X(set_config, Outcome(Config*, const char*, const char*)) \
    X(destroy_config, void(Config**)) \
    X(open_ext, Outcome(const char*, Database**, Config*, char**)) \
    X(connect, Outcome(Database*, Connection**)) \
    X(disconnect, void(Connection**)) \
    X(interrupt, void(Connection*)) \
    X(query, Outcome(Connection*, const char*, Result*)) \
    X(prepare, Outcome(Connection*, const char*, PreparedStatement**)) \
    X(prepare_error, const char*(PreparedStatement*)) \
    X(destroy_prepare, void(PreparedStatement**)) \
    X(nparams, Index(PreparedStatement*)) \
    X(bind_value, Outcome(PreparedStatement*, Index, Value*)) \
    X(clear_bindings, Outcome(PreparedStatement*)) \
    X(execute_prepared, Outcome(PreparedStatement*, Result*)) \
    X(execute_prepared_streaming, Outcome(PreparedStatement*, Result*)) \
    X(result_error, const char*(Result*)) \
    X(result_is_streaming, bool(Result)) \
    X(prepared_statement_type, int(PreparedStatement*)) \
    X(result_return_type, int(Result)) \
    X(result_statement_type, int(Result)) \
    X(row_count, Index(Result*)) \
    X(rows_changed, Index(Result*)) \
    X(column_count, Index(Result*)) \
    X(column_name, const char*(Result*, Index)) \
    X(column_logical_type, LogicalType*(Result*, Index)) \
    X(fetch_chunk, DataChunk*(Result)) \
    X(destroy_result, void(Result*)) \
    X(create_data_chunk, DataChunk*(LogicalType**, Index)) \
    X(data_chunk_reset, void(DataChunk*)) \
    X(destroy_data_chunk, void(DataChunk**)) \
    X(array_vector_get_child, Vector*(Vector*)) \
    X(get_type_id, int(LogicalType*)) \
    X(decimal_width, std::uint8_t(LogicalType*)) \
    X(decimal_scale, std::uint8_t(LogicalType*)) \
    X(decimal_internal_type, int(LogicalType*)) \
    X(enum_internal_type, int(LogicalType*)) \
    X(enum_dictionary_size, std::uint32_t(LogicalType*)) \
    X(enum_dictionary_value, char*(LogicalType*, Index)) \
    X(list_type_child_type, LogicalType*(LogicalType*)) \
    X(array_type_child_type, LogicalType*(LogicalType*)) \
    X(array_type_array_size, Index(LogicalType*)) \
    X(struct_type_child_count, Index(LogicalType*)) \
    X(struct_type_child_name, char*(LogicalType*, Index)) \
    X(struct_type_child_type, LogicalType*(LogicalType*, Index)) \
    X(get_varchar, char*(Value*)) \
    X(create_null_value, Value*()) \
    X(create_bool, Value*(bool)) \
    X(create_int8, Value*(std::int8_t)) \
    X(create_int16, Value*(std::int16_t)) \
    X(create_int32, Value*(std::int32_t)) \
    X(create_int64, Value*(std::int64_t)) \
    X(create_uint8, Value*(std::uint8_t)) \
    X(create_uint16, Value*(std::uint16_t)) \
    X(create_uint32, Value*(std::uint32_t)) \
    X(create_uint64, Value*(std::uint64_t)) \
    X(create_float, Value*(float)) \
    X(create_double, Value*(double)) \
    X(create_varchar_length, Value*(const char*, Index)) \
    X(create_blob, Value*(const char*, Index)) \
    X(create_date, Value*(std::int32_t)) \
    X(create_timestamp, Value*(std::int64_t)) \
    X(create_interval, Value*(Interval)) \
    X(create_struct_value, Value*(LogicalType*, Value**)) \
    X(appender_create_ext, Outcome(Connection*, const char*, const char*, const char*, Appender**)) \
    X(appender_create_query, Outcome(Connection*, const char*, Index, LogicalType**, const char*, \
        const char**, Appender**)) \
    X(appender_add_column, Outcome(Appender*, const char*)) \
    X(append_data_chunk, Outcome(Appender*, DataChunk*)) \
    X(appender_flush, Outcome(Appender*)) \
    X(appender_clear, Outcome(Appender*)) \
    X(appender_error, const char*(Appender*)) \
    X(appender_destroy, Outcome(Appender**))

#define RABBET_DUCKDB_FUNCTIONS(X) \
    X(library_version, const char*()) \
    X(create_logical_type, LogicalType*(int)) \
    X(create_list_type, LogicalType*(LogicalType*)) \
    X(create_struct_type, LogicalType*(LogicalType**, const char**, Index)) \
    X(destroy_logical_type, void(LogicalType**)) \
    X(create_list_value, Value*(LogicalType*, Value**, Index)) \
    X(destroy_value, void(Value**)) \
    X(vector_size, Index()) \
    X(create_vector, Vector*(LogicalType*, Index)) \
    X(destroy_vector, void(Vector**)) \
    X(vector_reference_value, void(Vector*, Value*)) \
    X(data_chunk_set_size, void(DataChunk*, Index)) \
    X(data_chunk_get_size, Index(DataChunk*)) \
    X(data_chunk_get_vector, Vector*(DataChunk*, Index)) \
    X(vector_get_data, void*(Vector*)) \
    X(vector_get_validity, std::uint64_t*(Vector*)) \
    X(vector_ensure_validity_writable, void(Vector*)) \
    X(unsafe_vector_assign_string_element_len, void(Vector*, Index, const char*, Index)) \
    X(list_vector_get_child, Vector*(Vector*)) \
    X(list_vector_get_size, Index(Vector*)) \
    X(list_vector_reserve, Outcome(Vector*, Index)) \
    X(list_vector_set_size, Outcome(Vector*, Index)) \
    X(struct_vector_get_child, Vector*(Vector*, Index)) \
    X(create_scalar_function, ScalarFunction*()) \
    X(destroy_scalar_function, void(ScalarFunction**)) \
    X(scalar_function_set_name, void(ScalarFunction*, const char*)) \
    X(scalar_function_add_parameter, void(ScalarFunction*, LogicalType*)) \
    X(scalar_function_set_return_type, void(ScalarFunction*, LogicalType*)) \
    X(scalar_function_set_special_handling, void(ScalarFunction*)) \
    X(scalar_function_set_volatile, void(ScalarFunction*)) \
    X(scalar_function_set_extra_info, void(ScalarFunction*, void*, Deleter)) \
    X(scalar_function_set_bind, void(ScalarFunction*, void (*)(BindInfo*))) \
    X(scalar_function_set_init, void(ScalarFunction*, void (*)(InitInfo*))) \
    X(scalar_function_set_function, void(ScalarFunction*, void (*)(FunctionInfo*, DataChunk*, Vector*))) \
    X(scalar_function_bind_get_extra_info, void*(BindInfo*)) \
    X(scalar_function_bind_set_error, void(BindInfo*, const char*)) \
    X(scalar_function_set_bind_data, void(BindInfo*, void*, Deleter)) \
    X(scalar_function_set_bind_data_copy, void(BindInfo*, void* (*)(void*))) \
    X(scalar_function_init_get_extra_info, void*(InitInfo*)) \
    X(scalar_function_init_get_bind_data, void*(InitInfo*)) \
    X(scalar_function_init_set_error, void(InitInfo*, const char*)) \
    X(scalar_function_init_set_state, void(InitInfo*, void*, Deleter)) \
    X(scalar_function_get_state, void*(FunctionInfo*)) \
    X(scalar_function_set_error, void(FunctionInfo*, const char*)) \
    X(create_scalar_function_set, ScalarFunctionSet*(const char*)) \
    X(destroy_scalar_function_set, void(ScalarFunctionSet**)) \
    X(add_scalar_function_to_set, Outcome(ScalarFunctionSet*, ScalarFunction*)) \
    X(register_scalar_function_set, Outcome(Connection*, ScalarFunctionSet*)) \
    X(create_aggregate_function, AggregateFunction*()) \
    X(destroy_aggregate_function, void(AggregateFunction**)) \
    X(aggregate_function_set_name, void(AggregateFunction*, const char*)) \
    X(aggregate_function_add_parameter, void(AggregateFunction*, LogicalType*)) \
    X(aggregate_function_set_return_type, void(AggregateFunction*, LogicalType*)) \
    X(aggregate_function_set_special_handling, void(AggregateFunction*)) \
    X(aggregate_function_set_extra_info, void(AggregateFunction*, void*, Deleter)) \
    X(aggregate_function_set_functions, void(AggregateFunction*, Index (*)(FunctionInfo*), \
        void (*)(FunctionInfo*, void*), void (*)(FunctionInfo*, DataChunk*, void**), \
        void (*)(FunctionInfo*, void**, void**, Index), void (*)(FunctionInfo*, void**, Vector*, Index, Index))) \
    X(aggregate_function_set_destructor, void(AggregateFunction*, void (*)(void**, Index))) \
    X(aggregate_function_get_extra_info, void*(FunctionInfo*)) \
    X(aggregate_function_set_error, void(FunctionInfo*, const char*)) \
    X(create_aggregate_function_set, AggregateFunctionSet*(const char*)) \
    X(destroy_aggregate_function_set, void(AggregateFunctionSet**)) \
    X(add_aggregate_function_to_set, Outcome(AggregateFunctionSet*, AggregateFunction*)) \
    X(create_table_function, TableFunction*()) \
    X(destroy_table_function, void(TableFunction**)) \
    X(table_function_set_name, void(TableFunction*, const char*)) \
    X(table_function_add_parameter, void(TableFunction*, LogicalType*)) \
    X(table_function_set_extra_info, void(TableFunction*, void*, Deleter)) \
    X(table_function_supports_projection_pushdown, void(TableFunction*, bool)) \
    X(table_function_set_bind, void(TableFunction*, void (*)(BindInfo*))) \
    X(table_function_set_init, void(TableFunction*, void (*)(InitInfo*))) \
    X(table_function_set_local_init, void(TableFunction*, void (*)(InitInfo*))) \
    X(table_function_set_function, void(TableFunction*, void (*)(FunctionInfo*, DataChunk*))) \
    X(bind_get_extra_info, void*(BindInfo*)) \
    X(bind_get_parameter, Value*(BindInfo*, Index)) \
    X(bind_add_result_column, void(BindInfo*, const char*, LogicalType*)) \
    X(bind_set_cardinality, void(BindInfo*, Index, bool)) \
    X(bind_set_bind_data, void(BindInfo*, void*, Deleter)) \
    X(bind_set_error, void(BindInfo*, const char*)) \
    X(init_get_extra_info, void*(InitInfo*)) \
    X(init_get_bind_data, void*(InitInfo*)) \
    X(init_get_column_count, Index(InitInfo*)) \
    X(init_get_column_index, Index(InitInfo*, Index)) \
    X(init_set_init_data, void(InitInfo*, void*, Deleter)) \
    X(init_set_max_threads, void(InitInfo*, Index)) \
    X(init_set_error, void(InitInfo*, const char*)) \
    X(function_get_init_data, void*(FunctionInfo*)) \
    X(function_get_local_init_data, void*(FunctionInfo*)) \
    X(function_set_error, void(FunctionInfo*, const char*)) \
    RABBET_DUCKDB_QUERY_FUNCTIONS(X)
// clang-format on

struct Api {
#define RABBET_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
    RABBET_DUCKDB_FUNCTIONS(RABBET_DECLARE)
#undef RABBET_DECLARE
    void* library = nullptr;
};

// This DuckDB cannot be used. The message gives `reason` and names the versions that work.
struct Unsupported : std::runtime_error {
    explicit Unsupported(const std::string& reason);
};

// Binds to the wheel's library, which must be loaded already, or where that hides the C API to the one that
// RABBET_LIBDUCKDB names, which must be of the wheel's `version`. Returns the path of the one in use.
std::string load_library(const std::string& wheel_path, std::string_view version);

// Null where that library has no such symbol.
void* find_symbol(const char* name);

// Resolves the functions above in that library. Throws Unsupported.
void load_api();

// Valid once load_api has succeeded; `library` and `library_version` once load_library has.
const Api& api();

// Owns a handle that `(api().*destroy)(&handle)` frees.
template <auto destroy>
struct Destroy {
    template <class T>
    void operator()(T* handle) const {
        (api().*destroy)(&handle);
    }
};
template <class T, auto destroy>
using Owned = std::unique_ptr<T, Destroy<destroy>>;

}  // namespace rabbet::duck
