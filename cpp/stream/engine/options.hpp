// What a caller chooses when it compiles a plan.
#pragma once

#include "stream/source/open.hpp"

namespace rabbet::stream {

struct CompileOptions {
    bool until_eof = true;
    BadTokens bad_tokens = BadTokens::error;
};

}  // namespace rabbet::stream
