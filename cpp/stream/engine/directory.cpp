#include "stream/engine/directory.hpp"

#include <cerrno>

#include "stream/engine/paths.hpp"
#include "stream/engine/service.hpp"

namespace rabbet::stream {
namespace {

constexpr std::string_view marker_text = "retractordb embedded storage v1\n";
constexpr unsigned marker_mode = 0600;

std::string marker_path(const std::string& directory) { return joined(directory, std::string(marker_name)); }

// What is wrong with the marker, or nullptr.
const char* marker_fault(const std::string& path, const os::FileStatus& status) {
    if (!status.is_regular()) return "is not a regular file";
    if (!status.is_own) return "belongs to another user";
    if (status.names != 1) return "has several links";
    if (status.permissions != marker_mode) return "does not have the mode 0600";
    if (File::open(path).read_text(marker_text.size() + 1) != marker_text) return "has the wrong content";
    return nullptr;
}

}  // namespace

DirectoryLock::DirectoryLock(const std::string& directory, Sharing sharing)
    : handle_(directory, os::Access::directory) {
    if (handle_ && handle_.try_lock(sharing == Sharing::readers)) return;
    const int code = errno;
    if (code != EWOULDBLOCK) throw IOError(code, "cannot lock '" + directory + "'");
    throw ConfigError("storage is busy: '" + directory +
                      "' is in use by another Engine or Storage; close that first");
}

// Closing is not enough while a forked child has a copy of the descriptor.
DirectoryLock::~DirectoryLock() {
    if (creator_.is_this_process()) handle_.unlock();
}

PrivateDirectory::PrivateDirectory()
    : path_(joined(resolved(temporary_directory()), "rabbet-engine-XXXXXX")) {
    if (os::make_private_directory(path_)) return;
    const int code = errno;
    throw IOError(code, "cannot create a directory in '" + temporary_directory() + "'");
}

PrivateDirectory::~PrivateDirectory() {
    if (creator_.is_this_process()) remove_tree(path_);
}

bool has_marker(const std::string& directory) {
    return os::own_status_of(marker_path(directory)).has_value();
}

void check_is_directory(const std::string& directory, Location where) {
    const auto status = os::status_of(directory);
    if (!status) {
        const int code = errno;
        if (code != ENOENT && code != ENOTDIR) throw IOError(code, "cannot examine '" + directory + "'");
        throw CompileError(where,
                           "the storage directory '" + directory + "' does not exist; create it first");
    }
    if (status->kind != os::FileStatus::Kind::directory)
        throw CompileError(where, "'" + directory + "' is not a directory");
}

void check_is_ours(const std::string& directory, Location where) {
    const std::string path = marker_path(directory);
    if (const auto status = os::own_status_of(path)) {
        if (const char* fault = marker_fault(path, *status)) {
            throw CompileError(where, "the marker '" + path + "' " + fault + "; use an empty directory");
        }
    } else if (!names_in(directory).empty()) {
        throw CompileError(where,
                           "the storage directory '" + directory +
                               "' is not empty, and has no marker of an engine; use an empty directory");
    }
}

void write_marker(const std::string& directory) {
    if (has_marker(directory)) return;
    const File marker = File::create(marker_path(directory), marker_mode);
    try {
        marker.write(0, bytes_of(marker_text));
    } catch (const IOError&) {
        os::remove_file(marker.path());
        throw;
    }
}

}  // namespace rabbet::stream
