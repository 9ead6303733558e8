// The last passes over a plan: the order of its streams, and what each must keep for its consumers.
#pragma once

#include "stream/plan/plan.hpp"

namespace rabbet::stream {

// Sorts by interval, then puts producers first. Drops the hidden streams that nothing reads.
void put_in_execution_order(Plan& plan);

// Sets each stream's `depth` and `held`. Throws CompileError where retention is too short for a consumer.
void set_history(Plan& plan);

}  // namespace rabbet::stream
