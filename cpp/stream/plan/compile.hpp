// From a plan's text to a checked plan. No file is touched.
#pragma once

#include <string_view>

#include "stream/plan/plan.hpp"

namespace rabbet::stream {

// Throws RQLSyntaxError or CompileError.
Plan compile(std::string_view text, const Functions& functions = {});

}  // namespace rabbet::stream
