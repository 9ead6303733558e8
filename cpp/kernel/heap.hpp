// Memory with an owner of last resort: whatever is not released goes when its Heap does.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace rabbet {

// Small blocks are cut from slabs and recycled by size. Large ones come from malloc.
class Heap {
  public:
    // A heap for states takes a lock, so that any thread may release its memory.
    explicit Heap(bool is_for_states = false) : is_for_states_(is_for_states) {}
    Heap(const Heap&) = delete;
    Heap& operator=(const Heap&) = delete;
    ~Heap();

    // Aligned to 16 bytes; null without memory. `is_marked` selects it for for_each_marked.
    void* allocate(std::size_t size, bool is_marked = false) {
        const Lock lock(*this);
        if (size > largest_small) return allocate_large(size, is_marked);
        const std::size_t steps = size == 0 ? 1 : (size + step - 1) / step;
        Block* block = spare_[steps];
        if (block != nullptr) {
            spare_[steps] = block->next_spare();
        } else if (block = cut(steps * step); block == nullptr) {
            return nullptr;
        }
        ++small_count_;
        used_bytes_ += steps * step;
        return std::construct_at(block, this, steps * step, false, is_marked) + 1;
    }

    // `memory` is null, or from any heap that still exists.
    static void release(void* memory) {
        if (memory == nullptr) return;
        Block* block = static_cast<Block*>(memory) - 1;
        Heap& heap = *block->heap;
        const Lock lock(heap);
        const std::size_t capacity = block->capacity();
        heap.used_bytes_ -= capacity;
        if (block->is_large()) {
            release_large(block);
        } else {
            *block = {&heap, capacity, false, false};
            block->next_spare() = heap.spare_[capacity / step];
            heap.spare_[capacity / step] = block;
            --heap.small_count_;
        }
    }

    // Like realloc, within the heap that `memory` is from.
    static void* reallocate(void* memory, std::size_t size);

    [[nodiscard]] std::int64_t used_bytes();
    void for_each_marked(void (*function)(void* memory));
    void release_all();

    // If set, it runs first when the heap goes, for contents that own something elsewhere.
    void (*on_destruction)(Heap& heap) = nullptr;

  private:
    // Precedes each allocation. Bit fields would be stored in parts, and the next load would stall.
    struct alignas(16) Block {
        Block(Heap* owner, std::size_t capacity, bool is_large, bool is_marked)
            : heap(owner), word(capacity << 2 | std::size_t{is_large} << 1 | std::size_t{is_marked}) {}

        [[nodiscard]] std::size_t capacity() const { return word >> 2; }
        [[nodiscard]] bool is_large() const { return (word & 2) != 0; }
        [[nodiscard]] bool is_marked() const { return (word & 1) != 0; }
        Block*& next_spare() { return *reinterpret_cast<Block**>(this + 1); }

        Heap* heap;
        std::size_t word;
    };
    // Precedes a large block's Block.
    struct alignas(16) Link {
        Link* previous;
        Link* next;
    };
    // Precedes `size` bytes, of which the first `used` are blocks.
    struct alignas(16) Slab {
        Slab* previous;
        std::uint32_t size;
        std::uint32_t used;
    };

    class Lock {
      public:
        explicit Lock(Heap& heap) : flag_(heap.is_for_states_ ? &heap.is_busy_ : nullptr) {
            if (flag_ != nullptr && flag_->exchange(true, std::memory_order_acquire)) wait();
        }
        Lock(const Lock&) = delete;
        Lock& operator=(const Lock&) = delete;
        ~Lock() {
            if (flag_ != nullptr) flag_->store(false, std::memory_order_release);
        }

      private:
        void wait();
        std::atomic<bool>* flag_;
    };

    Block* cut(std::size_t capacity);
    void* allocate_large(std::size_t size, bool is_marked);
    static void release_large(Block* block);
    void release_slabs();

    static constexpr std::size_t step = 32;
    static constexpr std::size_t largest_small = 4096;

    std::array<Block*, largest_small / step + 1> spare_{};  // by capacity, in steps
    std::size_t small_count_ = 0;                           // in use
    Slab* slab_ = nullptr;                                  // the latest
    std::size_t slab_bytes_ = 0;
    std::size_t used_bytes_ = 0;
    Link large_{&large_, &large_};  // a ring
    bool is_for_states_;
    std::atomic<bool> is_busy_{false};
};

// Where a running kernel allocates: by default its thread's own heap, which is empty between calls.
Heap& current_heap();

// Sets current_heap() for a kernel whose objects outlive the call.
class HeapScope {
  public:
    explicit HeapScope(Heap* heap);
    HeapScope(const HeapScope&) = delete;
    HeapScope& operator=(const HeapScope&) = delete;
    ~HeapScope();

  private:
    Heap* outer_;
};

}  // namespace rabbet
