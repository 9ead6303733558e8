// Paths as strings.
#pragma once

#include <string>
#include <string_view>

namespace rabbet::stream {

// An absolute `name` stands for itself.
std::string joined(const std::string& directory, const std::string& name);

// The directory that holds `path`, with no link resolved.
std::string parent_of(const std::string& path);

std::string absolute(const std::string& path);

// Absolute, and free of links as far as the path exists and can be searched.
std::string resolved(const std::string& path);

// Both paths are resolved ones. A directory is not inside itself.
bool is_inside(std::string_view path, std::string_view directory);

// Throws std::invalid_argument for a path that the system would cut short.
void check_path(std::string_view path);

// Removes a directory with all that it holds, as far as it can.
void remove_tree(const std::string& path) noexcept;

}  // namespace rabbet::stream
