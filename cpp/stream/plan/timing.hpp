// The interval, origin and tail of each stream operator.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "stream/plan/plan.hpp"

namespace rabbet::stream {

// What an interleaving reads of its two operands, given their intervals.
std::array<Reach, 2> interleaving_reaches(Fraction left, Fraction right);

// Sets the stream's interval, origin and tail, and its operands' reaches. `lookback` is the number of earlier
// records that its record windows read. Throws CompileError.
void set_timing(Stream& stream, std::span<const Stream> streams, std::int64_t lookback);

}  // namespace rabbet::stream
