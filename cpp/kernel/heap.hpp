// Memory with an owner of last resort: whatever is not released goes when its Heap does.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>

namespace rabbet {

class Heap {
  public:
    // A shared heap takes a lock, so that any thread may release its memory.
    explicit Heap(bool is_shared = false) : is_shared_(is_shared) {}
    Heap(const Heap&) = delete;
    Heap& operator=(const Heap&) = delete;
    ~Heap();

    // Aligned to 16 bytes; null without memory. `is_marked` selects it for for_each_marked.
    void* allocate(std::size_t size, bool is_marked = false) {
        if (size > max_size) return nullptr;
        const std::size_t steps = (size + step - 1) / step;
        const Lock lock(*this);
        Block* block = steps < spare_.size() ? spare_[steps] : nullptr;
        if (block != nullptr) {
            spare_[steps] = block->next;
            spare_bytes_ -= steps * step;
        } else {
            block = static_cast<Block*>(std::malloc(sizeof(Block) + steps * step));
            if (block == nullptr) return nullptr;
        }
        *block = {&live_, live_.next, this, steps * step, is_marked ? 1U : 0U};
        link(block);
        return block + 1;
    }

    // `memory` is null, or from any heap that still exists.
    static void release(void* memory) {
        if (memory == nullptr) return;
        Block* block = static_cast<Block*>(memory) - 1;
        const Lock lock(*block->heap);
        block->heap->recycle(block);
    }

    // Like realloc, within the heap that `memory` is from.
    static void* reallocate(void* memory, std::size_t size);

    template <class Function>
    void for_each_marked(Function function) {
        for (Block* block = live_.next; block != &live_; block = block->next) {
            if (block->is_marked) function(static_cast<void*>(block + 1));
        }
    }

    void release_all() {
        while (live_.next != &live_) recycle(live_.next);
    }

  private:
    // Precedes each allocation.
    struct alignas(16) Block {
        Block* previous;
        Block* next;
        Heap* heap;
        std::size_t capacity : 63;
        std::size_t is_marked : 1;
    };

    class Lock {
      public:
        explicit Lock(Heap& heap) : flag_(heap.is_shared_ ? &heap.is_busy_ : nullptr) {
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

    static void link(Block* block) { block->previous->next = block->next->previous = block; }

    void recycle(Block* block) {
        block->previous->next = block->next;
        block->next->previous = block->previous;
        const std::size_t steps = block->capacity / step;
        if (steps >= spare_.size() || spare_bytes_ > max_spare_bytes) {
            std::free(block);
            return;
        }
        block->next = spare_[steps];
        spare_[steps] = block;
        spare_bytes_ += steps * step;
    }

    static constexpr std::size_t step = 64;
    static constexpr std::size_t max_size = SIZE_MAX / 4;
    static constexpr std::size_t max_spare_bytes = std::size_t{4} << 20;

    Block live_{&live_, &live_, this, 0, 0};  // a ring
    std::array<Block*, 65> spare_{};          // by capacity, in steps
    std::size_t spare_bytes_ = 0;
    bool is_shared_;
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
