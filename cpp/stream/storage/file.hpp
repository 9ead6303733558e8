// Regular files, read and written at given offsets. Every failure is an IOError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "os/files.hpp"

namespace rabbet::stream {

// A plan may have more files than a process may keep open. So once the engines hold a quarter of the allowed
// descriptors, each further File opens its path anew for every operation, and that path should be absolute.
class File {
  public:
    static File open(const std::string& path, bool follow_link = true);
    static std::optional<File> open_if_present(const std::string& path);
    // Fails if the path exists, so it never writes through a link.
    static File create(const std::string& path, unsigned permissions = 0666);

    const std::string& path() const { return path_; }
    // Whether it goes on meaning the same file when that is removed or replaced.
    bool is_kept_open() const { return static_cast<bool>(kept_.handle); }
    std::int64_t size() const;
    // Reads fewer bytes than asked only at the end of the file.
    std::size_t read(std::int64_t offset, std::span<std::byte> bytes) const;
    std::string read_text(std::size_t limit) const;
    void write(std::int64_t offset, std::span<const std::byte> bytes) const;
    // Sets disk space aside without changing the size, if the system can; trim() gives back what was not
    // used.
    void reserve(std::int64_t offset, std::int64_t size) const;
    void trim() const;

  private:
    // Counts itself among the descriptors that are kept open.
    struct Kept {
        explicit Kept(os::Handle handle);
        Kept(Kept&&) noexcept = default;
        Kept& operator=(Kept&&) noexcept = default;
        ~Kept();

        os::Handle handle;
    };

    File(std::string path, os::Access access, os::Handle handle);
    const os::Handle& handle(os::Handle& reopened) const;

    std::string path_;
    os::Access access_;
    Kept kept_;
};

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

// Does nothing if the file is absent.
void remove_file(const std::string& path);

std::vector<std::string> names_in(const std::string& directory);

}  // namespace rabbet::stream
