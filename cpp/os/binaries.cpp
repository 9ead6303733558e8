#include "os/binaries.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

namespace rabbet::os {

void* open_library(const char* path) { return dlopen(path, RTLD_LAZY | RTLD_LOCAL); }

void* loaded_library(const char* path) { return dlopen(path, RTLD_LAZY | RTLD_NOLOAD); }

void close_library(void* library) { dlclose(library); }

std::string library_error() {
    const char* text = dlerror();
    return text == nullptr ? "" : text;
}

void* find_symbol(void* library, const char* name) {
    return library == nullptr ? nullptr : dlsym(library, name);
}

const void* binary_of(const void* address) {
    Dl_info place{};
    return dladdr(address, &place) != 0 ? place.dli_fbase : nullptr;
}

std::string_view symbol_name(const void* address) {
    Dl_info place{};
    return dladdr(address, &place) != 0 && place.dli_sname != nullptr ? place.dli_sname : "";
}

std::span<const char> symbol_bytes(const void* address) {
    Dl_info place{};
    void* entry = nullptr;
    if (dladdr1(address, &place, &entry, RTLD_DL_SYMENT) == 0 || entry == nullptr) return {};
    return {static_cast<const char*>(place.dli_saddr), static_cast<ElfW(Sym)*>(entry)->st_size};
}

bool is_called_from(const void* binary) {
    struct Search {
        const void* binary;
        bool is_found;
    } search{binary, false};
    const auto visit = [](_Unwind_Context* frame, void* argument) {
        auto& [wanted, is_found] = *static_cast<Search*>(argument);
        is_found = binary_of(reinterpret_cast<void*>(_Unwind_GetIP(frame))) == wanted;
        return is_found ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, &search);
    return search.is_found;
}

}  // namespace rabbet::os
