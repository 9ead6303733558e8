// The safe API as generated code calls it. src/rabbet/sql/jitted/runtime.py is its twin.
#pragma once

#include <vector>

#include "kernel/symbols.hpp"

namespace rabbet::sql {

std::vector<Symbol> entry_symbols();

}  // namespace rabbet::sql
