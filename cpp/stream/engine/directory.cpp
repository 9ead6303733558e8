#include "stream/engine/directory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "stream/engine/paths.hpp"
#include "stream/engine/service.hpp"

namespace rabbet::stream {
namespace {

constexpr std::string_view marker_text = "retractordb embedded storage v1\n";
constexpr int marker_mode = 0600;

std::string marker_path(const std::string& directory) { return joined(directory, std::string(marker_name)); }

// What is wrong with the marker, or nullptr.
const char* marker_fault(const std::string& path, const struct stat& status) {
    if (!S_ISREG(status.st_mode)) return "is not a regular file";
    if (status.st_uid != geteuid()) return "belongs to another user";
    if (status.st_nlink != 1) return "has several links";
    if ((status.st_mode & 0777) != marker_mode) return "does not have the mode 0600";
    if (File::open(path).read_text(marker_text.size() + 1) != marker_text) return "has the wrong content";
    return nullptr;
}

}  // namespace

Owner::Owner() : process_(getpid()) {}

bool Owner::is_this_process() const { return process_ == getpid(); }

DirectoryLock::DirectoryLock(const std::string& directory, Sharing sharing)
    : handle_(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    if (handle_ && flock(handle_.get(), (sharing == Sharing::none ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0)
        return;
    const int code = errno;
    if (code != EWOULDBLOCK) throw IOError(code, "cannot lock '" + directory + "'");
    throw ConfigError("storage is busy: '" + directory +
                      "' is in use by another Engine or Storage; close that first");
}

// Closing is not enough while a forked child has a copy of the descriptor.
DirectoryLock::~DirectoryLock() {
    if (owner_.is_this_process()) flock(handle_.get(), LOCK_UN);
}

PrivateDirectory::PrivateDirectory()
    : path_(joined(resolved(temporary_directory()), "rabbet-engine-XXXXXX")) {
    if (mkdtemp(path_.data()) != nullptr) return;
    const int code = errno;
    throw IOError(code, "cannot create a directory in '" + temporary_directory() + "'");
}

PrivateDirectory::~PrivateDirectory() {
    if (owner_.is_this_process()) remove_tree(path_);
}

bool has_marker(const std::string& directory) {
    struct stat status{};
    return lstat(marker_path(directory).c_str(), &status) == 0;
}

void check_is_directory(const std::string& directory, Location where) {
    struct stat status{};
    if (stat(directory.c_str(), &status) != 0) {
        const int code = errno;
        if (code != ENOENT && code != ENOTDIR) throw IOError(code, "cannot examine '" + directory + "'");
        throw CompileError(where,
                           "the storage directory '" + directory + "' does not exist; create it first");
    }
    if (!S_ISDIR(status.st_mode)) throw CompileError(where, "'" + directory + "' is not a directory");
}

void check_is_ours(const std::string& directory, Location where) {
    const std::string path = marker_path(directory);
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0) {
        if (const char* fault = marker_fault(path, status)) {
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
        unlink(marker.path().c_str());
        throw;
    }
}

}  // namespace rabbet::stream
