// Storage directories: the marker that says whose they are, and the lock that says they are in use.
#pragma once

#include <string>
#include <string_view>

#include "os/threads.hpp"
#include "stream/record/errors.hpp"
#include "stream/storage/file.hpp"

namespace rabbet::stream {

inline constexpr std::string_view marker_name = ".retractordb-embedded";

enum class Sharing : std::uint8_t { none, readers };

class DirectoryLock {
  public:
    // Throws ConfigError if anyone else holds the lock, unless both share it.
    explicit DirectoryLock(const std::string& directory, Sharing sharing = Sharing::none);
    DirectoryLock(const DirectoryLock&) = delete;
    DirectoryLock& operator=(const DirectoryLock&) = delete;
    ~DirectoryLock();

  private:
    os::Handle handle_;
    os::Creator creator_;
};

// A temporary directory that is removed with this object.
class PrivateDirectory {
  public:
    PrivateDirectory();
    PrivateDirectory(const PrivateDirectory&) = delete;
    PrivateDirectory& operator=(const PrivateDirectory&) = delete;
    ~PrivateDirectory();

    const std::string& path() const { return path_; }

  private:
    std::string path_;
    os::Creator creator_;
};

// Whether anything has the marker's name.
bool has_marker(const std::string& directory);

// These throw CompileError, at `where`.
void check_is_directory(const std::string& directory, Location where);
// A plan may write to a directory that is empty or has a valid marker.
void check_is_ours(const std::string& directory, Location where);

void write_marker(const std::string& directory);

}  // namespace rabbet::stream
