// The math functions that compiled code calls. docs/math.md states their errors and guarantees.
#pragma once

#include <string_view>
#include <vector>

namespace rabbet::math {

inline constexpr int bundle_registers = 4;

// The entry points of one function of doubles. The addresses are valid until the process ends.
struct Routine {
    std::string_view name;  // as in libm
    int arity;
    void* exact;   // scalar; the bits of CPython's math module, or the IEEE value where that raises
    void* single;  // scalar; the bits of any lane of `vector`, or `exact` if there is none
    void* vector;  // takes and returns __m512d or __m256d; null if the CPU or glibc cannot provide it
    // `vector` on `bundle_registers` vectors at once, which is quicker; null if `vector` is. It takes the
    // address of the result and of each argument, all aligned as vectors.
    void* bundle;
};

// `lanes` is 8 for AVX-512 F and DQ, 4 for AVX2 with FMA, or 1 for no vector math.
std::vector<Routine> routines(int lanes);

}  // namespace rabbet::math
