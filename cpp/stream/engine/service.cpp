#include "stream/engine/service.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "stream/engine/paths.hpp"
#include "stream/record/errors.hpp"
#include "stream/storage/file.hpp"

namespace rabbet::stream {
namespace {

bool is_lock_name(std::string_view name) {
    return name.starts_with("xretractor_service.") && name.ends_with(".lock");
}

bool is_held(const std::string& path) {
    if (const auto status = os::own_status_of(path); status && !status->is_regular()) {
        throw CompileError("the service lock '" + path + "' is not a regular file");
    }
    const os::Handle lock(path, os::Access::read_no_link);
    if (lock && lock.try_lock(/*is_shared=*/true)) return false;
    const int code = errno;
    if (code == EWOULDBLOCK || code == ENOENT) return code == EWOULDBLOCK;
    throw IOError(code, "cannot check the service lock '" + path + "'");
}

// The result of `probe`, or an empty one if it fails in a lenient directory.
template <class Probe>
auto attempt(bool lenient, Probe probe) -> decltype(probe()) {
    try {
        return probe();
    } catch (const Error&) {
        if (!lenient) throw;
        return {};
    }
}

}  // namespace

void check_no_service(const ServiceLocks& locks) {
    const std::string directory = locks.directory.empty() ? temporary_directory() : locks.directory;
    const bool lenient =
        std::ranges::any_of(locks.lenient.value_or(std::vector{temporary_directory()}),
                            [&](const std::string& other) { return resolved(other) == resolved(directory); });
    for (const std::string& name : attempt(lenient, [&] { return names_in(directory); })) {
        if (!is_lock_name(name)) continue;
        const std::string path = joined(directory, name);
        if (attempt(lenient, [&] { return is_held(path); })) {
            throw ConfigError("storage is busy: a running xretractor service holds '" + path + "'");
        }
    }
}

std::string temporary_directory() {
    const char* named = std::getenv("TMPDIR");
    return named != nullptr && *named != '\0' ? named : "/tmp";
}

}  // namespace rabbet::stream
