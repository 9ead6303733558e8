// What a caller chooses when it compiles a plan.
#pragma once

#include "stream/source/open.hpp"
#include "stream/source/table.hpp"

namespace rabbet::stream {

struct CompileOptions {
    bool until_eof = true;
    BadTokens bad_tokens = BadTokens::error;
    TableReader read_table;  // called without the engine's lock; a plan with a TABLEFILE needs it
};

}  // namespace rabbet::stream
