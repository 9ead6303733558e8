// Bytes that a state collects. They lie in a chain of segments, so that growing neither copies nor frees.
#pragma once

#include <cstring>
#include <utility>

#include "kernel/heap.hpp"

namespace rabbet {

// Empty when zeroed, and movable with memcpy. Methods that add bytes throw std::bad_alloc without memory.
class Buffer {
  public:
    void append(Heap& heap, const void* bytes, std::size_t count) {
        if (std::cmp_greater(count, end_ - next_)) {
            append_beyond(heap, static_cast<const char*>(bytes), count);
        } else if (count != 0) {
            std::memcpy(next_, bytes, count);
            next_ += count;
        }
    }
    void append(Heap& heap, const Buffer& other);

    [[nodiscard]] std::size_t size() const { return capacity_ - (end_ - next_); }
    // The address of all the bytes, aligned to 16; null unless they lie in one piece.
    [[nodiscard]] const char* in_one_piece() const;
    void copy_to(char* target) const;

    // Asks for the memory that the next bytes go to.
    void prefetch() const { __builtin_prefetch(next_, 1); }
    void release() noexcept;

  private:
    // Precedes its bytes. Only the last segment has room left.
    struct alignas(16) Segment {
        Segment* previous;
        std::size_t capacity;

        char* bytes() { return reinterpret_cast<char*>(this + 1); }
    };

    void append_beyond(Heap& heap, const char* bytes, std::size_t count);
    void append_chain(Heap& heap, Segment* segment, std::size_t count);
    void grow(Heap& heap, std::size_t more);

    char* next_;
    char* end_;
    Segment* last_;
    std::size_t capacity_;  // of all segments
};

}  // namespace rabbet
