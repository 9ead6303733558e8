// From a plan's text to its syntax.
#pragma once

#include <string_view>

#include "stream/rql/syntax.hpp"

namespace rabbet::stream::rql {

// Throws RQLSyntaxError.
Script parse(std::string_view text);

}  // namespace rabbet::stream::rql
