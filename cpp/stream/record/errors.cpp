#include "stream/record/errors.hpp"

#include <system_error>

namespace rabbet::stream {
namespace {

std::string prefix(Location where) {
    if (where.line == 0) return "";
    return "line " + std::to_string(where.line) + ", column " + std::to_string(where.column) + ": ";
}

}  // namespace

PlanError::PlanError(Location where, const std::string& message)
    : ConfigError(prefix(where) + message), location(where) {}

IOError::IOError(int code, const std::string& action)
    : Error(action + ": " + std::generic_category().message(code)), code(code) {}

const char* message_of(const std::exception& error) {
    return dynamic_cast<const std::bad_alloc*>(&error) ? "there is not enough memory" : error.what();
}

}  // namespace rabbet::stream
