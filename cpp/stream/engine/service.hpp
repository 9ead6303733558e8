// The check that RetractorDB's service is not running: it writes stores without locking their directories.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rabbet::stream {

struct ServiceLocks {
    std::string directory;  // where the service keeps its lock files; if empty, the temporary directory
    // Directories that are shared with other programs, in which nothing but a held lock is an error. By
    // default the temporary directory.
    std::optional<std::vector<std::string>> lenient;
};

// Throws ConfigError if a service holds a lock. Changes nothing.
void check_no_service(const ServiceLocks& locks);

std::string temporary_directory();

}  // namespace rabbet::stream
