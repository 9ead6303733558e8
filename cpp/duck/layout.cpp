#include "duck/layout.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <cstring>
#include <vector>

namespace rabbet::duck {

namespace {

bool is_version_1 = false;
void (*flatten_vector)(Vector*, Index) = nullptr;

template <class T = const void*>
T read(const void* object, std::ptrdiff_t offset) {
    T value;
    std::memcpy(static_cast<void*>(&value), static_cast<const char*>(object) + offset, sizeof value);
    return value;
}

[[noreturn]] void refuse(const std::string& what) {
    throw Unsupported(what + " of DuckDB " + api().library_version() + " has an unknown layout");
}

const void* native_object(const void* python_object, std::string_view metatype) {
    constexpr std::ptrdiff_t header = 16;
    if (metatype == "pybind11_type" && is_version_1) return read(python_object, header);
    if (!metatype.starts_with("nb_type") || is_version_1) refuse("the connection object");
    // nanobind keeps an offset, then flags that tell whether the object or its address lies there.
    const auto offset = read<std::int32_t>(python_object, header);
    const bool is_direct = (read<std::uint8_t>(python_object, header + 4) & 4) != 0;
    return is_direct ? static_cast<const char*>(python_object) + offset : read(python_object, offset);
}

// The one byte of `function` that `set` turns from 0 to 1.
std::uint8_t* flag_set_by(ScalarFunction* function, void (*set)(ScalarFunction*)) {
    auto* bytes = reinterpret_cast<std::uint8_t*>(function);
    const std::vector<std::uint8_t> before(bytes, bytes + malloc_usable_size(function));
    set(function);
    std::uint8_t* flag = nullptr;
    for (std::size_t i = 0; i < before.size(); ++i) {
        if (bytes[i] == before[i]) continue;
        if (flag != nullptr || before[i] != 0 || bytes[i] != 1) refuse("the scalar function");
        flag = bytes + i;
    }
    if (flag == nullptr) refuse("the scalar function");
    return flag;
}

}  // namespace

void select_layout(std::string_view version) {
    const bool is_1 = version.starts_with("1.5.");
    if (!is_1 && !version.starts_with("2.0.")) {
        throw Unsupported("DuckDB " + std::string(version) + " is not supported");
    }
    is_version_1 = is_1;
}

Session session_of(const void* python_connection, std::string_view metatype) {
    // It derives from enable_shared_from_this, so it starts with its own address. Then come a
    // shared_ptr<DuckDB> and a unique_ptr<Connection>; a DuckDB starts with the address of its instance.
    const void* object = native_object(python_connection, metatype);
    if (object == nullptr || read(object, 0) != object) refuse("the connection object");
    const void* database = read(object, 16);
    auto* connection = read<Connection*>(object, 32);
    if (database == nullptr || connection == nullptr) refuse("the connection object");
    if (is_version_1 && flatten_vector == nullptr) {
        flatten_vector =
            reinterpret_cast<decltype(flatten_vector)>(dlsym(api().library, "_ZN6duckdb6Vector7FlattenEm"));
        if (flatten_vector == nullptr) refuse("the vector class");
    }
    return {.connection = connection, .database = read(database, 0)};
}

void describe_to_planner(ScalarFunction* function, bool is_volatile) {
    constexpr std::uint8_t consistent_within_query = 2;
    std::uint8_t* stability = flag_set_by(function, api().scalar_function_set_volatile);
    std::uint8_t* null_handling = flag_set_by(function, api().scalar_function_set_special_handling);
    if (null_handling != stability + 1) refuse("the scalar function");
    if (!is_volatile) *stability = consistent_within_query;
    if (is_version_1) null_handling[1] = 1;  // FunctionErrors; 2.0 sets it while registering
}

void flatten_elements(Vector* list, Index count) {
    // 1.5 leaves the elements as they were when it flattens a constant list.
    if (is_version_1) flatten_vector(list, count);
}

}  // namespace rabbet::duck
