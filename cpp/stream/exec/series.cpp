#include "stream/exec/series.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

namespace rabbet::stream::exec {
namespace {

constexpr std::size_t cache_line = 64;

}  // namespace

// calloc leaves the pages of flags that are never set untouched.
Buffer::Buffer(std::size_t bytes) : size_(bytes) {
    std::size_t room = bytes + overrun_bytes + cache_line;
    void* start = std::calloc(room, 1);
    if (!start) throw std::bad_alloc();
    memory_.reset(start);
    aligned_ = static_cast<std::byte*>(std::align(cache_line, bytes + overrun_bytes, start, room));
}

std::byte* Buffer::with_size(std::size_t bytes) {
    if (bytes > size_) *this = Buffer(bytes + bytes / 8);
    return aligned_;
}

void Buffer::Free::operator()(void* memory) const { std::free(memory); }

void Series::note_nulls(std::int64_t from, std::int64_t to) {
    const void* last = memrchr(nulls(from), 1, static_cast<std::size_t>(to - from));
    if (last) nulls_end_ = from + (static_cast<const std::uint8_t*>(last) - nulls(from)) + 1;
}

void Series::truncate(std::int64_t to) {
    if (nulls_end_ > to) std::fill(nulls(to), nulls(nulls_end_), 0);
    nulls_end_ = std::min(nulls_end_, to);
    end_ = to;
}

void Series::renumber(std::int64_t to) {
    first_ = nulls_end_ = first_ + (to - end_);
    end_ = to;
}

void Series::restart(std::int64_t index) {
    truncate(first_);
    first_ = end_ = nulls_end_ = index;
}

void Series::compact(std::int64_t to, std::int64_t history) {
    const std::int64_t kept_from = end_ - std::min(history, end_ - first_);
    const auto kept = static_cast<std::size_t>(end_ - kept_from);
    const auto kept_flags = static_cast<std::size_t>(std::max<std::int64_t>(nulls_end_ - kept_from, 0));
    // With room for as many new values as are kept, moving those costs less than making them did.
    const std::int64_t wanted = (end_ - kept_from) + std::max(to - end_, end_ - kept_from);
    if (wanted > capacity_) {
        const std::int64_t capacity = wanted + wanted / 8;
        Buffer grown_values(static_cast<std::size_t>(capacity) * width_);
        Buffer grown_nulls(static_cast<std::size_t>(capacity));
        if (kept > 0) std::memcpy(grown_values.data(), values(kept_from), kept * width_);
        if (kept_flags > 0) std::memcpy(grown_nulls.data(), nulls(kept_from), kept_flags);
        values_ = std::move(grown_values);
        nulls_ = std::move(grown_nulls);
        capacity_ = capacity;
    } else {
        std::memmove(values(first_), values(kept_from), kept * width_);
        std::memmove(nulls(first_), nulls(kept_from), kept_flags);
        if (nulls_end_ > first_) std::fill(nulls(first_) + kept_flags, nulls(nulls_end_), 0);
    }
    first_ = kept_from;
    nulls_end_ = std::max(nulls_end_, first_);
}

}  // namespace rabbet::stream::exec
