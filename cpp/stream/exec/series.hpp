// The latest values of one element, in one array, so that a shift or a window is only a pointer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "stream/exec/simd/loops.hpp"

namespace rabbet::stream::exec {

// Zeroed memory, aligned for vectors, with room for the loops' overrun behind it.
class Buffer {
  public:
    Buffer() = default;
    explicit Buffer(std::size_t bytes);

    std::byte* data() const { return aligned_; }
    // At least this many bytes. What it held may be lost.
    std::byte* with_size(std::size_t bytes);

  private:
    struct Free {
        void operator()(void* memory) const;
    };

    std::unique_ptr<void, Free> memory_;
    std::byte* aligned_ = nullptr;
    std::size_t size_ = 0;
};

// Indices are logical record numbers. A NULL holds zero, and the flags past the last NULL are all 0.
class Series {
  public:
    Series(std::size_t width, std::int64_t first)
        : width_(width), first_(first), end_(first), nulls_end_(first) {}

    std::int64_t end() const { return end_; }
    std::byte* values(std::int64_t index) const {
        return values_.data() + (index - first_) * static_cast<std::int64_t>(width_);
    }
    std::uint8_t* nulls(std::int64_t index) const {
        return reinterpret_cast<std::uint8_t*>(nulls_.data()) + (index - first_);
    }
    bool has_nulls_from(std::int64_t index) const { return nulls_end_ > index; }
    Argument from(std::int64_t index) const {
        return {values(index), has_nulls_from(index) ? nulls(index) : nullptr, width_};
    }

    // Makes room up to index `to`, and may drop all but the latest `history` values for it.
    void make_room(std::int64_t to, std::int64_t history) {
        if (to - first_ > capacity_) compact(to, history);
    }
    // To be called after writing the flags of these indices.
    void note_nulls(std::int64_t from, std::int64_t to);
    void extend(std::int64_t to) { end_ = to; }
    void truncate(std::int64_t to);
    // For a series whose values are all equal: it can reach `to` by renumbering them, if it has enough.
    bool can_renumber(std::int64_t to, std::int64_t history) const {
        return !has_nulls_from(first_) && end_ - first_ >= to - end_ + history;
    }
    void renumber(std::int64_t to);
    // Drops everything, and goes on at `index`.
    void restart(std::int64_t index);

  private:
    void compact(std::int64_t to, std::int64_t history);

    std::size_t width_;
    std::int64_t first_;
    std::int64_t end_;
    std::int64_t nulls_end_;
    std::int64_t capacity_ = 0;
    Buffer values_;
    Buffer nulls_;
};

}  // namespace rabbet::stream::exec
