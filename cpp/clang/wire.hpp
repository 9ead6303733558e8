// What a thunk and its hosts agree on. A thunk is one C++ expression behind a C function, and its values
// travel as words. g++ compiles this file into rabbet, and Clang into every thunk.
#pragma once

#include <cstddef>
#include <cstdint>

#include "numba/layout.hpp"

namespace rabbet::thunk {

using numba::MemInfo;
using numba::Unicode;
using Word = std::uint64_t;

// Arguments are borrowed, and a result owns one reference to each of its owners.
enum class Kind : std::int64_t {
    nothing = 1,  // no words
    number,       // as in memory, from the start of a word
    enumeration,  // its number
    text,         // a Unicode
    bytes,        // a Run; only as an argument
    array,        // a Run of numbers
    list,         // a Run of its items' words
    tuple,        // its items' words
    optional,     // one word that is 0 or 1, and room for its value
    object,       // a Reference
    callback,     // no words; only as an argument
};

struct Reference {
    MemInfo* owner;  // null for what is borrowed from C++, or lies on the stack
    void* address;
};

struct Run {
    MemInfo* owner;
    void* data;
    std::size_t count;
};

// A thunk's result. From `first_unfit` on, each argument has two: out of range, and not a whole number.
enum class Status : std::int32_t {
    ok,
    thrown,
    overflow,
    bad_value,
    bad_index,
    raised_by_callback,
    first_unfit,
};

struct Failure {
    Unicode message;  // owned, up to Status::bad_index
    void* exception;  // Numba's, for Status::raised_by_callback
};

// `place` is null, or where to make a resulting object that needs no destructor.
using Entry = Status (*)(const Word* arguments, Word* result, void* place, Failure* failure);

// An argument's memory, which a result may point into.
struct Lender {
    MemInfo* owner;
    const void* begin;
    std::size_t size;
    const void* elements = nullptr;  // of a std::vector or a std::string
    std::size_t elements_size = 0;
};

// The end counts: an empty span or an iterator may point there.
inline bool holds(const void* begin, std::size_t size, std::uintptr_t address) {
    return begin != nullptr && address - reinterpret_cast<std::uintptr_t>(begin) <= size;
}

// Whether some word of the object is an address in the lender.
inline bool points_into(const void* object, std::size_t size, const Lender& lender) {
    bool found = false;
    for (std::size_t offset = 0; offset + sizeof(void*) <= size; offset += sizeof(void*)) {
        std::uintptr_t word = 0;
        __builtin_memcpy(&word, static_cast<const char*>(object) + offset, sizeof word);
        found |= holds(lender.begin, lender.size, word);
        found |= holds(lender.elements, lender.elements_size, word);
    }
    return found;
}

// Numba's functions as the calling code knows them: a kernel has its own.
struct Allocator {
    numba::Allocate allocate;
    void (*destroy)(MemInfo* object);
};

}  // namespace rabbet::thunk

// The runtime, which is in runtime.cpp.
extern "C" {

[[noreturn]] void rabbet_cpp_refuse(rabbet::thunk::Status status, const char* message);
[[noreturn]] void rabbet_cpp_pass_on(void* exception);
// For the exception that is being handled.
rabbet::thunk::Status rabbet_cpp_describe(rabbet::thunk::Failure* failure,
                                          rabbet::numba::Allocate allocate) noexcept;

// The result is new, and its length is in bytes of UTF-8.
void rabbet_cpp_encode(const rabbet::thunk::Unicode* text, rabbet::thunk::Unicode* result,
                       rabbet::numba::Allocate allocate);
void rabbet_cpp_decode(const char* bytes, std::size_t size, rabbet::thunk::Unicode* result,
                       rabbet::numba::Allocate allocate);

// Makes a new object keep alive the lenders that it may point into.
void rabbet_cpp_keep(rabbet::thunk::MemInfo* object, const rabbet::thunk::Lender* lenders, std::size_t count,
                     rabbet::thunk::Allocator allocator);
// Makes an object keep alive a lender that it now points into, in place of those that it has left.
void rabbet_cpp_adopt(const rabbet::thunk::Lender* object, const rabbet::thunk::Lender* lender,
                      rabbet::thunk::Allocator allocator);
// A new reference to the lender that holds `target` or, if none is known to, to all of them.
rabbet::thunk::MemInfo* rabbet_cpp_owner_of(const void* target, const rabbet::thunk::Lender* lenders,
                                            std::size_t count, rabbet::thunk::Allocator allocator);

// The calling thread's copy of a thread_local variable, which starts as a copy of `image`.
void* rabbet_cpp_thread_local(const void* image, std::size_t size, std::size_t alignment) noexcept;
}
