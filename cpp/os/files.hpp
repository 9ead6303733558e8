// Files. What fails returns false, nothing or an empty Handle, and leaves the reason in errno.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace rabbet::os {

inline constexpr std::size_t longest_file_name = 255;

// A file's inode, size and time of change.
using FileVersion = std::array<std::int64_t, 4>;

struct FileStatus {
    enum class Kind : std::uint8_t { regular, directory, link, other };

    bool is_regular() const { return kind == Kind::regular; }

    Kind kind;
    std::int64_t size;
    std::int64_t names;  // hard links
    unsigned permissions;
    bool is_own;  // whether it belongs to this process's user
    FileVersion version;
};

std::optional<FileStatus> status_of(const std::string& path);
// Of a symbolic link itself.
std::optional<FileStatus> own_status_of(const std::string& path);

enum class Access : std::uint8_t {
    read,
    read_no_link,
    write_no_link,
    create,  // fails if the path exists, so it never writes through a link
    directory,
};

// Owns an open file, or nothing. Programs that this process starts do not inherit it.
class Handle {
  public:
    Handle() = default;
    // Never waits, as for the writer of a FIFO.
    Handle(const std::string& path, Access access, unsigned permissions = 0666);
    static Handle copy_of(int file_descriptor);
    Handle(Handle&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Handle& operator=(Handle&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Handle();

    explicit operator bool() const { return number_ >= 0; }
    // A path that leads to this file, whatever becomes of its name.
    std::string alias() const;

    std::optional<FileStatus> status() const;
    // Reads fewer bytes than asked only at the end of the file.
    std::optional<std::size_t> read(std::int64_t offset, std::span<std::byte> bytes) const;
    bool write(std::int64_t offset, std::span<const std::byte> bytes) const;
    // Sets disk space aside without changing the size, if the system can.
    void reserve(std::int64_t offset, std::int64_t size) const;
    bool resize(std::int64_t size) const;

    // Fails with EWOULDBLOCK if another Handle has the lock, unless both share it.
    bool try_lock(bool is_shared) const;
    void unlock() const;

  private:
    int number_ = -1;
};

std::size_t open_file_limit();

// Never a directory.
bool remove_file(const std::string& path);

// Replaces the XXXXXX that `path` ends with.
bool make_private_directory(std::string& path);

// An extended attribute; empty if there is none. One that cannot be set is removed.
std::string attribute(const std::string& path, const char* name);
void set_attribute(const std::string& path, const char* name, const std::string& value);

}  // namespace rabbet::os
