// What a caller chooses when it compiles a plan.
#pragma once

#include "stream/plan/functions.hpp"
#include "stream/source/open.hpp"
#include "stream/source/table.hpp"

namespace rabbet::stream {

struct CompileOptions {
    bool until_eof = true;
    BadTokens bad_tokens = BadTokens::error;
    TableReader read_table;  // called without the engine's lock; a plan with a TABLEFILE needs it
    const Functions* functions = nullptr;  // the plan shares the kernels that it uses
};

}  // namespace rabbet::stream
