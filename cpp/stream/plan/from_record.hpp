// The record that each stream operator builds.
#pragma once

#include <span>
#include <vector>

#include "stream/plan/plan.hpp"

namespace rabbet::stream {

// A field for each element, named as `*` names it. Throws CompileError.
std::vector<Field> from_fields(const Stream& stream, std::span<const Stream> streams);

}  // namespace rabbet::stream
