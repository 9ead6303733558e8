// What a caller chooses when it compiles a plan.
#pragma once

#include "stream/plan/functions.hpp"
#include "stream/source/open.hpp"

namespace rabbet::stream {

struct CompileOptions {
    bool until_eof = true;
    BadTokens bad_tokens = BadTokens::error;
    const Functions* functions = nullptr;  // the plan shares the kernels that it uses
};

}  // namespace rabbet::stream
