// Says why a token of a text file is not a value of its field.
#pragma once

#include <string>
#include <string_view>

#include "stream/storage/descriptor.hpp"

namespace rabbet::stream {

std::string diagnose(std::string_view token, const Entry& field, bool before_any_number);

}  // namespace rabbet::stream
