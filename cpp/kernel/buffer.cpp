#include "kernel/buffer.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace rabbet {

namespace {

constexpr std::size_t first_capacity = 48;
constexpr std::size_t second_capacity = 240;
// From this size on, all bytes lie in one segment, which realloc grows in place and nobody has to gather.
constexpr std::size_t one_piece_size = std::size_t{1} << 20;

void* checked(void* memory) {
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
}

}  // namespace

void Buffer::append_beyond(Heap& heap, const char* bytes, std::size_t count) {
    const auto room = static_cast<std::size_t>(end_ - next_);
    append(heap, bytes, room);
    grow(heap, count - room);
    append(heap, bytes + room, count - room);
}

void Buffer::grow(Heap& heap, std::size_t more) {
    const std::size_t size = capacity_;
    if (size + more < one_piece_size) {
        const std::size_t capacity = std::max({more, size, size == 0 ? first_capacity : second_capacity});
        last_ = new (checked(heap.allocate(sizeof(Segment) + capacity))) Segment{last_, capacity};
        next_ = last_->bytes();
        end_ = next_ + capacity;
        capacity_ += capacity;
        return;
    }
    const std::size_t capacity = size + std::max(more, size / 2);
    const bool is_one_piece = in_one_piece() != nullptr;
    const std::size_t bytes = sizeof(Segment) + capacity;
    auto* whole =
        static_cast<Segment*>(checked(is_one_piece ? Heap::reallocate(last_, bytes) : heap.allocate(bytes)));
    if (!is_one_piece) {
        copy_to(whole->bytes());
        release();
    }
    last_ = new (whole) Segment{nullptr, capacity};
    next_ = whole->bytes() + size;
    end_ = whole->bytes() + capacity;
    capacity_ = capacity;
}

void Buffer::append(Heap& heap, const Buffer& other) {
    if (other.last_ != nullptr) append_chain(heap, other.last_, other.next_ - other.last_->bytes());
}

void Buffer::append_chain(Heap& heap, Segment* segment, std::size_t count) {
    if (segment->previous != nullptr) append_chain(heap, segment->previous, segment->previous->capacity);
    append(heap, segment->bytes(), count);
}

const char* Buffer::in_one_piece() const {
    return last_ != nullptr && last_->previous == nullptr ? last_->bytes() : nullptr;
}

void Buffer::copy_to(char* target) const {
    std::size_t start = capacity_;
    for (Segment* segment = last_; segment != nullptr; segment = segment->previous) {
        start -= segment->capacity;
        std::memcpy(target + start, segment->bytes(), std::min(segment->capacity, size() - start));
    }
}

void Buffer::release() noexcept {
    while (last_ != nullptr) Heap::release(std::exchange(last_, last_->previous));
    *this = {};
}

}  // namespace rabbet
