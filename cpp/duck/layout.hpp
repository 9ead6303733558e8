// Everything that rabbet assumes about DuckDB beyond its C API, and every difference between versions.
// Checked against the source and the Linux wheels of DuckDB 1.5.0, 1.5.6 and 2.0.1; connection_of also
// against the wheels of 1.4.2 and 1.4.5.
#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

#include "duck/api.hpp"

namespace rabbet::duck {

// Throws Unsupported unless `version` is one whose layout is known. The rest of this file needs it first.
void select_layout(std::string_view version);

bool is_version_1();

// Both throw Unsupported: the first always, the second where the library lacks the symbol.
[[noreturn]] void refuse_layout(const std::string& what);
void* private_symbol(const char* mangled_name);

template <class T = const void*>
T read(const void* object, std::ptrdiff_t offset) {
    T value;
    std::memcpy(static_cast<void*>(&value), static_cast<const char*>(object) + offset, sizeof(T));
    return value;
}

template <class T>
T& member(const void* object, std::ptrdiff_t offset) {
    return *reinterpret_cast<T*>(static_cast<char*>(const_cast<void*>(object)) + offset);
}

template <class Returned, class... Arguments>
Returned call_private(const char* mangled_name, Arguments... arguments) {
    return reinterpret_cast<Returned (*)(Arguments...)>(private_symbol(mangled_name))(arguments...);
}

struct Session {
    Connection* connection;
    const void* database;  // an identity, equal for all connections to one database
    const void* holder;    // the C++ object behind the Python one
};

// The handles inside an open duckdb.DuckDBPyConnection, valid until it closes. `metatype` is the name of
// its type's type. Throws Unsupported where the object does not look as expected.
Session session_of(const void* python_connection, std::string_view metatype);

// The connection alone, or null if it is closed. This needs only load_library, and knows 1.4 too.
Connection* connection_of(const void* python_connection, std::string_view metatype, std::string_view version);

// The bytes before the binding library's part of a Python object, and before the handle in the C++ object.
constexpr std::ptrdiff_t python_object_header = 16;
constexpr std::ptrdiff_t connection_offset = 32;

// Tells the planner that `function` can fail, so that it never runs on rows that a filter has removed, and
// how stable it is: volatile, or else constant within one query only, so that a prepared statement is bound
// again instead of keeping values folded from an earlier definition.
void describe_to_planner(ScalarFunction* function, bool is_volatile);

// Keeps the optimizer from scanning `function` twice where the query has it once, and the other way round.
void forbid_copies(TableFunction* function);

// For DuckDB 1.5, which keeps some plans though they rest on macros, variables or what the tables once held.
void plan_at_each_run(PreparedStatement* statement);

// For DuckDB 1.5, which hands over some vectors that are not flat.
void flatten(Vector* vector, Index count);

enum class OnConflict : std::uint8_t { replace = 2, add_overload = 3 };

// The C API can change neither an aggregate's entry nor a table function's. These do, within the session's
// open transaction. They leave the handle fit only to be destroyed, and throw if DuckDB refuses.
void create_function(const Session& session, AggregateFunctionSet* set);
void create_function(const Session& session, TableFunction* function, OnConflict on_conflict);

}  // namespace rabbet::duck
