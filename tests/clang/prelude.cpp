// Only Clang compiles the prelude, at run time. This brings it before clang-tidy.
#include "clang/prelude/prelude.hpp"
