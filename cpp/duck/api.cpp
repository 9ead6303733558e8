#include "duck/api.hpp"

#include <dlfcn.h>

namespace rabbet::duck {

namespace {

Api loaded;

void* find(void* library, const char* name) {
    void* address = dlsym(library, name);
    if (address == nullptr) {
        throw Unsupported("this build of DuckDB does not export its C API (" + std::string(name) +
                          " is missing)");
    }
    return address;
}

}  // namespace

Unsupported::Unsupported(const std::string& reason)
    : std::runtime_error(reason + ". rabbet works with the PyPI wheels of DuckDB 1.5.x and 2.0.x on Linux") {}

void load_api(const std::string& path) {
    Api found;
    // Never a second copy: it would not know the objects of the first.
    found.library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (found.library == nullptr) throw Unsupported("DuckDB's library is not loaded from " + path);
    if (found.library == loaded.library) return;
#define RABBET_RESOLVE(name, ...) \
    found.name = reinterpret_cast<decltype(found.name)>(find(found.library, "duckdb_" #name));
    RABBET_DUCKDB_FUNCTIONS(RABBET_RESOLVE)
#undef RABBET_RESOLVE
    loaded = found;
}

const Api& api() { return loaded; }

}  // namespace rabbet::duck
