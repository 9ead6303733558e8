#include "stream/engine/paths.hpp"

#include <filesystem>
#include <stdexcept>

#include "stream/record/errors.hpp"

namespace rabbet::stream {

namespace fs = std::filesystem;

std::string joined(const std::string& directory, const std::string& name) {
    return fs::path(directory) / name;
}

std::string parent_of(const std::string& path) { return fs::path(absolute(path)).parent_path(); }

std::string absolute(const std::string& path) {
    std::error_code error;
    const fs::path full = fs::absolute(path.empty() ? "." : path, error);
    if (error) throw IOError(error.value(), "cannot find the working directory");
    return full;
}

std::string resolved(const std::string& path) {
    const fs::path full = absolute(path);
    std::error_code error;
    fs::path real = fs::weakly_canonical(full, error);
    if (error) real = full.lexically_normal();
    return real.has_filename() ? real : real.parent_path();
}

bool is_inside(std::string_view path, std::string_view directory) {
    if (directory.ends_with('/')) directory.remove_suffix(1);
    return path.size() > directory.size() + 1 && path.starts_with(directory) && path[directory.size()] == '/';
}

void check_path(std::string_view path) {
    if (path.find('\0') != std::string_view::npos) throw std::invalid_argument("a path holds a zero byte");
}

void remove_tree(const std::string& path) noexcept {
    std::error_code ignored;
    fs::remove_all(path, ignored);
}

}  // namespace rabbet::stream
