#include "duck/api.hpp"

#include <cstdlib>

#include "os/binaries.hpp"

namespace rabbet::duck {

namespace {

Api loaded;
bool is_resolved = false;

void* find(void* library, const char* name) {
    void* address = os::find_symbol(library, name);
    if (address == nullptr) {
        throw Unsupported("this build of DuckDB does not export its C API (" + std::string(name) +
                          " is missing)");
    }
    return address;
}

// A library that the user offers for a wheel that hides the C API. It will be handed the wheel's objects.
void* open_stand_in(const std::string& path, std::string_view version) {
    void* library = os::open_library(path.c_str());
    if (library == nullptr) throw std::runtime_error("RABBET_LIBDUCKDB: " + os::library_error());
    const auto version_of =
        reinterpret_cast<const char* (*)()>(os::find_symbol(library, "duckdb_library_version"));
    const std::string found = version_of == nullptr ? "not DuckDB" : "DuckDB " + std::string(version_of());
    const std::string wanted = "DuckDB v" + std::string(version);
    if (found == wanted) return library;
    os::close_library(library);
    throw std::runtime_error("RABBET_LIBDUCKDB names " + path + ", which is " + found + ". It must be " +
                             wanted + ", as in Python's duckdb package");
}

}  // namespace

Unsupported::Unsupported(const std::string& reason)
    : std::runtime_error(reason + ". rabbet works with the PyPI wheels of DuckDB 1.5.x and 2.0.x on Linux" +
                         ", and rabbet.capi also with those of 1.4.x") {}

std::string load_library(const std::string& wheel_path, std::string_view version) {
    std::string path = wheel_path;
    // No second copy where the first will do: it would not know the databases that the first has open.
    void* library = os::loaded_library(path.c_str());
    if (library == nullptr) throw Unsupported("DuckDB's library is not loaded from " + path);
    if (os::find_symbol(library, "duckdb_open") == nullptr) {
        const char* stand_in = std::getenv("RABBET_LIBDUCKDB");
        if (stand_in == nullptr || *stand_in == '\0') {
            throw Unsupported(
                "this build of DuckDB does not export its C API, and RABBET_LIBDUCKDB is not set to the path "
                "of libduckdb " +
                std::string(version));
        }
        path = stand_in;
        library = open_stand_in(path, version);
    }
    if (library != loaded.library) {
        loaded = {
            .library_version = reinterpret_cast<const char* (*)()>(find(library, "duckdb_library_version")),
            .library = library};
        is_resolved = false;
    }
    return path;
}

void* find_symbol(const char* name) { return os::find_symbol(loaded.library, name); }

void load_api() {
    if (is_resolved) return;
    Api found{.library = loaded.library};
#define RABBET_RESOLVE(name, ...) \
    found.name = reinterpret_cast<decltype(found.name)>(find(found.library, "duckdb_" #name));
    RABBET_DUCKDB_FUNCTIONS(RABBET_RESOLVE)
#undef RABBET_RESOLVE
    loaded = found;
    is_resolved = true;
}

const Api& api() { return loaded; }

}  // namespace rabbet::duck
