#include "stream/storage/file.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "stream/record/errors.hpp"

namespace rabbet::stream {
namespace {

using os::Access;
using os::Handle;

std::atomic<std::size_t> kept_count = 0;

[[noreturn]] void fail(const char* action, const std::string& path) {
    const int code = errno;
    throw IOError(code, std::string("cannot ") + action + " '" + path + "'");
}

bool is_absent() { return errno == ENOENT || errno == ENAMETOOLONG; }

Handle open_regular(const std::string& path, Access access, unsigned permissions = 0) {
    Handle handle(path, access, permissions);
    const auto status = handle ? handle.status() : std::nullopt;
    if (!status) fail(access == Access::create ? "create" : "open", path);
    if (status->is_regular()) return handle;
    throw IOError(status->kind == os::FileStatus::Kind::directory ? EISDIR : EINVAL,
                  "'" + path + "' is not a regular file");
}

}  // namespace

File::Kept::Kept(Handle handle)
    : handle(kept_count < os::open_file_limit() / 4 ? std::move(handle) : Handle()) {
    if (this->handle) ++kept_count;
}

File::Kept::~Kept() {
    if (handle) --kept_count;
}

File::File(std::string path, Access access, Handle handle)
    : path_(std::move(path)), access_(access), kept_(std::move(handle)) {}

File File::open(const std::string& path, bool follow_link) {
    const Access access = follow_link ? Access::read : Access::read_no_link;
    return {path, access, open_regular(path, access)};
}

std::optional<File> File::open_if_present(const std::string& path) {
    if (!os::status_of(path) && is_absent()) return std::nullopt;
    return open(path);
}

File File::create(const std::string& path, unsigned permissions) {
    return {path, Access::write_no_link, open_regular(path, Access::create, permissions)};
}

const Handle& File::handle(Handle& reopened) const {
    return kept_.handle ? kept_.handle : reopened = open_regular(path_, access_);
}

std::int64_t File::size() const {
    Handle reopened;
    const auto status = handle(reopened).status();
    if (!status) fail("examine", path_);
    return status->size;
}

std::size_t File::read(std::int64_t offset, std::span<std::byte> bytes) const {
    Handle reopened;
    const auto count = handle(reopened).read(offset, bytes);
    if (!count) fail("read", path_);
    return *count;
}

std::string File::read_text(std::size_t limit) const {
    std::string text(std::min<std::size_t>(size(), limit), '\0');
    text.resize(read(0, std::as_writable_bytes(std::span(text))));
    return text;
}

void File::write(std::int64_t offset, std::span<const std::byte> bytes) const {
    Handle reopened;
    if (!handle(reopened).write(offset, bytes)) fail("write", path_);
}

void File::reserve(std::int64_t offset, std::int64_t size) const {
    Handle reopened;
    handle(reopened).reserve(offset, size);
}

void File::trim() const {
    Handle reopened;
    if (!handle(reopened).resize(size())) fail("trim", path_);
}

void remove_file(const std::string& path) {
    if (!os::remove_file(path) && !is_absent()) fail("remove", path);
}

std::vector<std::string> names_in(const std::string& directory) try {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
        names.push_back(entry.path().filename());
    }
    return names;
} catch (const std::filesystem::filesystem_error& error) {
    throw IOError(error.code().value(), "cannot list '" + directory + "'");
}

}  // namespace rabbet::stream
