#include "stream/storage/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <memory>

#include "stream/record/errors.hpp"

namespace rabbet::stream {
namespace {

// Without O_NONBLOCK, opening a FIFO would wait for a writer.
constexpr int always = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

std::atomic<rlim_t> kept_count = 0;

[[noreturn]] void fail(const char* action, const std::string& path) {
    const int code = errno;
    throw IOError(code, std::string("cannot ") + action + " '" + path + "'");
}

Handle open_regular(const std::string& path, int flags, int mode = 0) {
    Handle handle(::open(path.c_str(), flags | always, mode));
    struct stat status{};
    if (!handle || fstat(handle.get(), &status) != 0) fail((flags & O_CREAT) ? "create" : "open", path);
    if (!S_ISREG(status.st_mode)) {
        throw IOError(S_ISDIR(status.st_mode) ? EISDIR : EINVAL, "'" + path + "' is not a regular file");
    }
    return handle;
}

bool may_keep_another() {
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && kept_count < limit.rlim_cur / 4;
}

}  // namespace

Handle::~Handle() {
    if (number_ >= 0) close(number_);
}

File::Kept::Kept(Handle handle) : handle(may_keep_another() ? std::move(handle) : Handle()) {
    if (this->handle) ++kept_count;
}

File::Kept::~Kept() {
    if (handle) --kept_count;
}

File::File(std::string path, int flags, Handle handle)
    : path_(std::move(path)), flags_(flags), kept_(std::move(handle)) {}

File File::open(const std::string& path, bool follow_link) {
    const int flags = O_RDONLY | (follow_link ? 0 : O_NOFOLLOW);
    return {path, flags, open_regular(path, flags)};
}

std::optional<File> File::open_if_present(const std::string& path) {
    if (access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENAMETOOLONG)) return std::nullopt;
    return open(path);
}

File File::create(const std::string& path, int mode) {
    return {path, O_WRONLY | O_NOFOLLOW, open_regular(path, O_WRONLY | O_CREAT | O_EXCL, mode)};
}

int File::descriptor(Handle& reopened) const {
    if (kept_.handle) return kept_.handle.get();
    reopened = open_regular(path_, flags_);
    return reopened.get();
}

std::int64_t File::size() const {
    Handle reopened;
    struct stat status{};
    if (fstat(descriptor(reopened), &status) != 0) fail("examine", path_);
    return status.st_size;
}

std::size_t File::read(std::int64_t offset, std::span<std::byte> bytes) const {
    Handle reopened;
    const int number = descriptor(reopened);
    std::size_t done = 0;
    while (done < bytes.size()) {
        const ssize_t got =
            pread(number, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
        if (got == 0) break;
        if (got < 0 && errno != EINTR) fail("read", path_);
        if (got > 0) done += got;
    }
    return done;
}

std::string File::read_text(std::size_t limit) const {
    std::string text(std::min<std::size_t>(size(), limit), '\0');
    text.resize(read(0, std::as_writable_bytes(std::span(text))));
    return text;
}

void File::write(std::int64_t offset, std::span<const std::byte> bytes) const {
    Handle reopened;
    const int number = descriptor(reopened);
    std::size_t done = 0;
    while (done < bytes.size()) {
        const ssize_t put =
            pwrite(number, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
        if (put < 0 && errno != EINTR) fail("write", path_);
        if (put > 0) done += put;
    }
}

void File::reserve(std::int64_t offset, std::int64_t size) const {
    Handle reopened;
    fallocate(descriptor(reopened), FALLOC_FL_KEEP_SIZE, offset, size);
}

void File::trim() const {
    Handle reopened;
    if (ftruncate(descriptor(reopened), size()) != 0) fail("trim", path_);
}

void remove_file(const std::string& path) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT && errno != ENAMETOOLONG) fail("remove", path);
}

std::vector<std::string> names_in(const std::string& directory) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(directory.c_str()), closedir);
    if (!listing) fail("list", directory);
    std::vector<std::string> names;
    while (true) {
        errno = 0;
        const dirent* entry = readdir(listing.get());
        if (entry == nullptr) break;
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    if (errno != 0) fail("list", directory);
    return names;
}

}  // namespace rabbet::stream
