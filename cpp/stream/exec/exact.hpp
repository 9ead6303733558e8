// Numeric loops that go row by row: rationals with large parts, and the C library's functions.
#pragma once

#include "stream/exec/simd/loops.hpp"

namespace rabbet::stream::exec::exact {

// Of RATIONALs. `order` gives the INTEGER -1, 0 or 1.
bool add(const Rows& rows);
bool subtract(const Rows& rows);
bool multiply(const Rows& rows);
bool divide(const Rows& rows);
bool rational_power(const Rows& rows);
bool order(const Rows& rows);

// Of DOUBLEs. The last four fail where the result is not finite.
bool tan(const Rows& rows);
bool log(const Rows& rows);
bool log2(const Rows& rows);
bool sin(const Rows& rows);
bool cos(const Rows& rows);
bool exp(const Rows& rows);
bool power(const Rows& rows);

}  // namespace rabbet::stream::exec::exact
