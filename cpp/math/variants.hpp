// The boundary between baseline code and the code that is compiled for one instruction set.
#pragma once

namespace rabbet::math {

struct Variant {
    void* single;
    void* vector;
};

// Builds the function `name` on `libmvec_function`. Gives nulls if it needs that and it is null.
// Call it only on a CPU that has the instruction set, and once for each name.
template <int Lanes>
Variant bind_variant(const char* name, void* libmvec_function);

template <>
Variant bind_variant<4>(const char* name, void* libmvec_function);
template <>
Variant bind_variant<8>(const char* name, void* libmvec_function);

}  // namespace rabbet::math
