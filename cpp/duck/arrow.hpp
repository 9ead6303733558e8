// Arrow batches, as kernel/tables.hpp restricts them, in the kernel convention.
#pragma once

#include "kernel/arrow.hpp"
#include "kernel/output.hpp"

namespace rabbet::duck {

// A fixed-size list becomes a list. Throws std::invalid_argument for a format that tables do not have.
Type type_of(const ArrowSchema& schema);

// Fills `output`, which has just been reset, with the array's rows from `first`, a multiple of 8.
void copy_rows(const ArrowArray& array, std::int64_t first, Output& output);

}  // namespace rabbet::duck
