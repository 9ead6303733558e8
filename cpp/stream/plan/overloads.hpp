// Where RQL's types meet a kernel's: which overload a call means, and what its result is.
#pragma once

#include <span>

#include "stream/plan/plan.hpp"

namespace rabbet::stream {

struct ArgumentType {
    FieldType type;
    bool is_decimal = false;  // a literal, which is as exact as its parameter
};

// The call of the overload that changes the arguments least; of equals, the first. `text_width` is that of
// the to_string around it, or 0. Throws CompileError.
Call resolve(const Function& function, std::span<const ArgumentType> arguments, std::size_t text_width,
             Location where);

std::size_t arity(const Call& call);
// Whether the call's parameter is a double.
bool takes_double(const Call& call, std::size_t parameter);

}  // namespace rabbet::stream
