#include "duck/layout.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "os/memory.hpp"

namespace rabbet::duck {

namespace {

int major_version = 0;
void (*flatten_vector)(Vector*, Index) = nullptr;

const void* native_object(const void* python_object, std::string_view metatype, bool is_1) {
    constexpr std::ptrdiff_t header = python_object_header;
    if (metatype == "pybind11_type" && is_1) return read(python_object, header);
    if (!metatype.starts_with("nb_type") || is_1) refuse_layout("the connection object");
    // nanobind keeps an offset, then flags that tell whether the object or its address lies there.
    const auto offset = read<std::int32_t>(python_object, header);
    const bool is_direct = (read<std::uint8_t>(python_object, header + 4) & 4) != 0;
    return is_direct ? static_cast<const char*>(python_object) + offset : read(python_object, offset);
}

// It derives from enable_shared_from_this, so it starts with its own address. Then come a
// shared_ptr<DuckDB> and a unique_ptr<Connection>.
const void* connection_object(const void* python_connection, std::string_view metatype, bool is_1) {
    const void* object = native_object(python_connection, metatype, is_1);
    if (object == nullptr || read(object, 0) != object) refuse_layout("the connection object");
    return object;
}

// The one byte of `function` that `set` turns from 0 to 1.
template <class Function, class Setter>
std::uint8_t* flag_set_by(Function* function, Setter set) {
    auto* bytes = reinterpret_cast<std::uint8_t*>(function);
    const std::vector<std::uint8_t> before(bytes, bytes + os::usable_size(function));
    set(function);
    std::uint8_t* flag = nullptr;
    for (std::size_t i = 0; i < before.size(); ++i) {
        if (bytes[i] == before[i]) continue;
        if (flag != nullptr || before[i] != 0 || bytes[i] != 1) refuse_layout("a function");
        flag = bytes + i;
    }
    if (flag == nullptr) refuse_layout("a function");
    return flag;
}

// Throws duckdb::NotImplementedException, which derives from std::runtime_error and adds no members.
[[noreturn]] void refuse_to_serialize() {
    const std::string message = "a table function that draws random numbers cannot be serialized";
    if (!is_version_1()) call_private<void>("_ZN6duckdb23NotImplementedException5ThrowEPKc", message.c_str());
    auto* type = static_cast<std::type_info*>(private_symbol("_ZTIN6duckdb23NotImplementedExceptionE"));
    void* exception = abi::__cxa_allocate_exception(sizeof(std::runtime_error));
    call_private<void>(
        "_ZN6duckdb23NotImplementedExceptionC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
        exception, &message);
    abi::__cxa_throw(exception, type,
                     [](void* thrown) { std::destroy_at(static_cast<std::runtime_error*>(thrown)); });
}

// `construct` makes a CreateFunctionInfo of `function`.
void create_entry(const Session& session, void* function, const char* construct, OnConflict on_conflict) {
    constexpr std::size_t ample_size = 4096;
    alignas(16) std::array<std::uint8_t, ample_size> room{};
    call_private<void>(construct, room.data(), function);
    // The first entry of its table is the destructor.
    const auto destroy = [](void* info) { read<void (*)(void*)>(read(info, 0), 0)(info); };
    const std::unique_ptr<void, decltype(destroy)> info(room.data());

    // After the table and two bytes, and in 1.5 two strings, come on_conflict, temporary and internal.
    std::uint8_t* flags = room.data() + (is_version_1() ? 16 + 2 * sizeof(std::string) : 10);
    if (flags[0] != 0 || flags[1] != 0 || flags[2] != 1) refuse_layout("the catalog");
    flags[0] = static_cast<std::uint8_t>(on_conflict);
    auto* context = read<void*>(session.connection, 0);
    auto* catalog = call_private<void*>("_ZN6duckdb7Catalog16GetSystemCatalogERNS_13ClientContextE", context);
    call_private<void*>("_ZN6duckdb7Catalog14CreateFunctionERNS_13ClientContextERNS_18CreateFunctionInfoE",
                        catalog, context, info.get());
}

}  // namespace

void select_layout(std::string_view version) {
    const bool is_1 = version.starts_with("1.5.");
    if (!is_1 && !version.starts_with("2.0.")) {
        throw Unsupported("DuckDB " + std::string(version) + " is not supported");
    }
    major_version = is_1 ? 1 : 2;
}

bool is_version_1() { return major_version == 1; }

void refuse_layout(const std::string& what) {
    throw Unsupported(what + " of DuckDB " + api().library_version() + " has an unknown layout");
}

void* private_symbol(const char* mangled_name) {
    void* address = find_symbol(mangled_name);
    if (address == nullptr) refuse_layout("the library");
    return address;
}

Session session_of(const void* python_connection, std::string_view metatype) {
    const void* object = connection_object(python_connection, metatype, is_version_1());
    const void* database = read(object, 16);  // a DuckDB, which starts with the address of its instance
    auto* connection = read<Connection*>(object, connection_offset);
    if (database == nullptr || connection == nullptr) refuse_layout("the connection object");
    if (is_version_1() && flatten_vector == nullptr) {
        flatten_vector =
            reinterpret_cast<decltype(flatten_vector)>(private_symbol("_ZN6duckdb6Vector7FlattenEm"));
    }
    return {.connection = connection, .database = read(database, 0), .holder = object};
}

Connection* connection_of(const void* python_connection, std::string_view metatype,
                          std::string_view version) {
    constexpr std::array known{"1.4.", "1.5.", "2.0."};
    if (std::ranges::none_of(known, [&](const char* start) { return version.starts_with(start); })) {
        throw Unsupported("DuckDB " + std::string(version) + " is not supported");
    }
    const void* object = connection_object(python_connection, metatype, version.starts_with("1."));
    return read<Connection*>(object, connection_offset);
}

void describe_to_planner(ScalarFunction* function, bool is_volatile) {
    constexpr std::uint8_t consistent_within_query = 2;
    std::uint8_t* stability = flag_set_by(function, api().scalar_function_set_volatile);
    std::uint8_t* null_handling = flag_set_by(function, api().scalar_function_set_special_handling);
    if (null_handling != stability + 1) refuse_layout("the scalar function");
    if (!is_volatile) *stability = consistent_within_query;
    if (is_version_1()) null_handling[1] = 1;  // FunctionErrors; 2.0 sets it while registering
}

void forbid_copies(TableFunction* function) {
    // Before projection_pushdown come the serialize and deserialize callbacks, and verify_serialization.
    // The optimizer compares and copies plans by serializing them.
    const auto push_down = [](TableFunction* each) {
        api().table_function_supports_projection_pushdown(each, true);
    };
    std::uint8_t* pushes_down = flag_set_by(function, push_down);
    *pushes_down = 0;
    std::uint8_t* is_serializable = pushes_down - 1;
    auto* callbacks = reinterpret_cast<void (**)()>(is_serializable) - 2;
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(callbacks) % sizeof(void*) == 0;
    if (*is_serializable != 1 || !is_aligned || callbacks[0] != nullptr || callbacks[1] != nullptr)
        refuse_layout("the table function");
    *is_serializable = 0;
    callbacks[0] = callbacks[1] = refuse_to_serialize;
}

void plan_at_each_run(PreparedStatement* statement) {
    // The handle has a map and then the PreparedStatement, which has a context and then its data.
    auto* data = read<std::uint8_t*>(read(statement, 56), 16);
    // In the data's StatementProperties, always_require_rebind follows parameter_count.
    constexpr std::ptrdiff_t count_offset = 192;
    std::uint8_t& must_rebind = data[count_offset + sizeof(Index)];
    if (read<Index>(data, count_offset) != api().nparams(statement) || must_rebind > 1) {
        refuse_layout("the prepared statement");
    }
    must_rebind = 1;
}

void flatten(Vector* vector, Index count) { flatten_vector(vector, count); }

void create_function(const Session& session, AggregateFunctionSet* set) {
    create_entry(session, set, "_ZN6duckdb27CreateAggregateFunctionInfoC1ENS_20AggregateFunctionSetE",
                 OnConflict::replace);
}

void create_function(const Session& session, TableFunction* function, OnConflict on_conflict) {
    create_entry(session, function, "_ZN6duckdb23CreateTableFunctionInfoC1ENS_13TableFunctionE", on_conflict);
}

}  // namespace rabbet::duck
