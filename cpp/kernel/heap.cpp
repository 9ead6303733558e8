#include "kernel/heap.hpp"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

namespace rabbet {

namespace {

thread_local Heap* chosen_heap = nullptr;

[[gnu::noinline]] Heap& choose_own_heap() {
    thread_local Heap own;
    chosen_heap = &own;
    return own;
}

}  // namespace

Heap::~Heap() {
    release_all();
    for (Block* block : spare_) {
        while (block != nullptr) std::free(std::exchange(block, block->next));
    }
}

void* Heap::reallocate(void* memory, std::size_t size) {
    Block* block = static_cast<Block*>(memory) - 1;
    const std::size_t capacity = block->capacity;
    if (size <= capacity && capacity <= 2 * size + 4 * step) return memory;
    Heap& heap = *block->heap;
    if (size / step < heap.spare_.size() || size > max_size) {
        void* moved = heap.allocate(size, block->is_marked);
        if (moved == nullptr) return nullptr;
        std::memcpy(moved, memory, std::min(size, capacity));
        release(memory);
        return moved;
    }
    // realloc moves a large block without a second copy of it.
    const std::size_t rounded = (size + step - 1) / step * step;
    const Lock lock(heap);
    block = static_cast<Block*>(std::realloc(block, sizeof(Block) + rounded));
    if (block == nullptr) return nullptr;
    block->capacity = rounded;
    link(block);
    return block + 1;
}

void Heap::Lock::wait() {
    while (flag_->exchange(true, std::memory_order_acquire)) std::this_thread::yield();
}

Heap& current_heap() { return chosen_heap != nullptr ? *chosen_heap : choose_own_heap(); }

HeapScope::HeapScope(Heap* heap) : outer_(std::exchange(chosen_heap, heap)) {}

HeapScope::~HeapScope() { chosen_heap = outer_; }

}  // namespace rabbet
