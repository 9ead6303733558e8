#include "os/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>

namespace rabbet::os {
namespace {

FileStatus::Kind kind_of(mode_t mode) {
    using enum FileStatus::Kind;
    if (S_ISREG(mode)) return regular;
    if (S_ISDIR(mode)) return directory;
    return S_ISLNK(mode) ? link : other;
}

template <class File>
std::optional<FileStatus> examine(int (*call)(File, struct stat*), File file) {
    struct stat found{};
    if (call(file, &found) != 0) return std::nullopt;
    return FileStatus{.kind = kind_of(found.st_mode),
                      .size = found.st_size,
                      .names = static_cast<std::int64_t>(found.st_nlink),
                      .permissions = found.st_mode & 0777,
                      .is_own = found.st_uid == geteuid(),
                      .version = {static_cast<std::int64_t>(found.st_ino), found.st_size,
                                  found.st_mtim.tv_sec, found.st_mtim.tv_nsec}};
}

int flags_of(Access access) {
    // In the order of Access.
    constexpr std::array flags{O_RDONLY, O_RDONLY | O_NOFOLLOW, O_WRONLY | O_NOFOLLOW,
                               O_WRONLY | O_CREAT | O_EXCL, O_RDONLY | O_DIRECTORY};
    return flags[static_cast<std::size_t>(access)] | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
}

}  // namespace

std::optional<FileStatus> status_of(const std::string& path) { return examine(::stat, path.c_str()); }

std::optional<FileStatus> own_status_of(const std::string& path) { return examine(lstat, path.c_str()); }

Handle::Handle(const std::string& path, Access access, unsigned permissions)
    : number_(open(path.c_str(), flags_of(access), permissions)) {}

Handle Handle::copy_of(int file_descriptor) {
    Handle copy;
    copy.number_ = fcntl(file_descriptor, F_DUPFD_CLOEXEC, 0);
    return copy;
}

Handle::~Handle() {
    if (number_ >= 0) close(number_);
}

std::string Handle::alias() const { return "/proc/self/fd/" + std::to_string(number_); }

std::optional<FileStatus> Handle::status() const { return examine(fstat, number_); }

std::optional<std::size_t> Handle::read(std::int64_t offset, std::span<std::byte> bytes) const {
    std::size_t done = 0;
    while (done < bytes.size()) {
        const ssize_t got =
            pread(number_, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
        if (got == 0) break;
        if (got < 0 && errno != EINTR) return std::nullopt;
        if (got > 0) done += got;
    }
    return done;
}

bool Handle::write(std::int64_t offset, std::span<const std::byte> bytes) const {
    std::size_t done = 0;
    while (done < bytes.size()) {
        const ssize_t put =
            pwrite(number_, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
        if (put < 0 && errno != EINTR) return false;
        if (put > 0) done += put;
    }
    return true;
}

void Handle::reserve(std::int64_t offset, std::int64_t size) const {
    fallocate(number_, FALLOC_FL_KEEP_SIZE, offset, size);
}

bool Handle::resize(std::int64_t size) const { return ftruncate(number_, size) == 0; }

bool Handle::try_lock(bool is_shared) const {
    return flock(number_, (is_shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0;
}

void Handle::unlock() const { flock(number_, LOCK_UN); }

std::size_t open_file_limit() {
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

bool remove_file(const std::string& path) { return unlink(path.c_str()) == 0; }

bool make_private_directory(std::string& path) { return mkdtemp(path.data()) != nullptr; }

std::string attribute(const std::string& path, const char* name) {
    std::string value(std::size_t{2} * PATH_MAX, '\0');
    const ssize_t size = getxattr(path.c_str(), name, value.data(), value.size());
    value.resize(size < 0 ? 0 : size);
    return value;
}

void set_attribute(const std::string& path, const char* name, const std::string& value) {
    if (lsetxattr(path.c_str(), name, value.data(), value.size(), 0) != 0) lremovexattr(path.c_str(), name);
}

}  // namespace rabbet::os
