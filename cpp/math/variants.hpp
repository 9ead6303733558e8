// The boundary between baseline code and the code that is compiled for one instruction set.
#pragma once

#include "math/routines.hpp"

namespace rabbet::math {

struct Variant {
    void* single;  // null in a build for several registers
    void* vector;
};

// Builds the function `name` on `libmvec_function`. Gives nulls if it needs that and it is null.
// Call it only on a CPU that has the instruction set, and once for each name.
template <int Lanes, int Registers>
Variant bind_variant(const char* name, void* libmvec_function);

template <>
Variant bind_variant<4, 1>(const char* name, void* libmvec_function);
template <>
Variant bind_variant<4, bundle_registers>(const char* name, void* libmvec_function);
template <>
Variant bind_variant<8, 1>(const char* name, void* libmvec_function);
template <>
Variant bind_variant<8, bundle_registers>(const char* name, void* libmvec_function);

}  // namespace rabbet::math
