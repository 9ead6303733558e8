// Numba's private run-time layouts. Checked against Numba 0.68: core/runtime/nrt.cpp,
// cpython/unicode.py and core/callconv.py.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rabbet::numba {

struct ExternalAllocator {
    void* (*allocate)(std::size_t size, void* state);
    void* (*reallocate)(void* memory, std::size_t size, void* state);
    void (*release)(void* memory, void* state);
    void* state;
};

// The header of every reference-counted object.
struct MemInfo {
    using Destructor = void (*)(void* data, std::size_t size, void* argument);

    std::size_t references;
    Destructor destructor;
    void* destructor_argument;
    void* data;
    std::size_t size;
    const ExternalAllocator* allocator;
};

// NRT_MemInfo_alloc as the calling code knows it: Numba's own, or the one in heap.hpp. Null without memory.
using Allocate = MemInfo* (*)(std::size_t size);

// A str: `length` code points of `width` bytes each. Not always terminated, nor of the least width.
struct Unicode {
    const void* data;
    std::int64_t length;
    std::int32_t width;
    std::uint32_t is_ascii;  // zero also where it is not known
    std::int64_t hash;       // -1 until computed
    MemInfo* owner;          // null for constants and for views of a column
    void* python_object;
};

struct ExceptionInfo {
    const char* pickle;  // of the class and its constant arguments
    std::int32_t pickle_size;
    void* arguments;  // the run-time ones, where there are any
    void* box_arguments;
    std::int32_t argument_count;
};

}  // namespace rabbet::numba
