#include "kernel/heap.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

namespace rabbet {

namespace {

constexpr std::size_t largest_size = std::size_t{1} << 55;
constexpr std::size_t largest_slab = std::size_t{64} << 10;
constexpr std::size_t most_idle_bytes = std::size_t{1} << 20;

thread_local Heap* chosen_heap = nullptr;

[[gnu::noinline]] Heap& choose_own_heap() {
    thread_local Heap own;
    chosen_heap = &own;
    return own;
}

}  // namespace

Heap::~Heap() {
    if (on_destruction != nullptr) on_destruction(*this);
    release_all();
    release_slabs();
}

Heap::Block* Heap::cut(std::size_t capacity) {
    const std::size_t needed = sizeof(Block) + capacity;
    if (slab_ == nullptr || slab_->size - slab_->used < needed) {
        const std::size_t size = std::clamp(slab_bytes_, 2 * largest_small, largest_slab);
        void* memory = std::malloc(sizeof(Slab) + size);
        if (memory == nullptr) return nullptr;
        slab_ = new (memory) Slab{slab_, static_cast<std::uint32_t>(size), 0};
        slab_bytes_ += size;
    }
    auto* block = reinterpret_cast<Block*>(reinterpret_cast<char*>(slab_ + 1) + slab_->used);
    slab_->used += needed;
    return block;
}

void* Heap::allocate_large(std::size_t size, bool is_marked) {
    void* memory = size > largest_size ? nullptr : std::malloc(sizeof(Link) + sizeof(Block) + size);
    if (memory == nullptr) return nullptr;
    Link* link = new (memory) Link{&large_, large_.next};
    link->previous->next = link->next->previous = link;
    used_bytes_ += size;
    return std::construct_at(reinterpret_cast<Block*>(link + 1), this, size, true, is_marked) + 1;
}

void Heap::release_large(Block* block) {
    Link* link = reinterpret_cast<Link*>(block) - 1;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    std::free(link);
}

void* Heap::reallocate(void* memory, std::size_t size) {
    Block* block = static_cast<Block*>(memory) - 1;
    const std::size_t capacity = block->capacity();
    if (size <= capacity && capacity <= 2 * size + 256) return memory;
    Heap& heap = *block->heap;
    if (block->is_large()) {
        const Lock lock(heap);
        void* old = reinterpret_cast<Link*>(block) - 1;
        auto* link = static_cast<Link*>(
            size > largest_size ? nullptr : std::realloc(old, sizeof(Link) + sizeof(Block) + size));
        if (link == nullptr) return nullptr;
        link->previous->next = link->next->previous = link;
        block = reinterpret_cast<Block*>(link + 1);
        *block = {&heap, size, true, block->is_marked()};
        heap.used_bytes_ += size - capacity;
        return block + 1;
    }
    void* moved = nullptr;
    if (heap.is_for_states_) {
        // States grow in step, so nothing would reuse the small blocks that they leave behind.
        const Lock lock(heap);
        moved = heap.allocate_large(size, block->is_marked());
    } else {
        moved = heap.allocate(size, block->is_marked());
    }
    if (moved == nullptr) return nullptr;
    std::memcpy(moved, memory, std::min(size, capacity));
    release(memory);
    return moved;
}

std::int64_t Heap::used_bytes() {
    const Lock lock(*this);
    return static_cast<std::int64_t>(used_bytes_);
}

void Heap::for_each_marked(void (*function)(void* memory)) {
    for (Link* link = large_.next; link != &large_; link = link->next) {
        auto* block = reinterpret_cast<Block*>(link + 1);
        if (block->is_marked()) function(block + 1);
    }
    for (Slab* slab = small_count_ == 0 ? nullptr : slab_; slab != nullptr; slab = slab->previous) {
        for (std::size_t offset = 0; offset < slab->used;) {
            auto* block = reinterpret_cast<Block*>(reinterpret_cast<char*>(slab + 1) + offset);
            offset += sizeof(Block) + block->capacity();
            if (block->is_marked()) function(block + 1);
        }
    }
}

void Heap::release_all() {
    while (large_.next != &large_) release_large(reinterpret_cast<Block*>(large_.next + 1));
    if (small_count_ != 0 || slab_bytes_ > most_idle_bytes) release_slabs();
    used_bytes_ = 0;
}

void Heap::release_slabs() {
    while (slab_ != nullptr) std::free(std::exchange(slab_, slab_->previous));
    spare_ = {};
    small_count_ = slab_bytes_ = 0;
}

void Heap::Lock::wait() {
    while (flag_->exchange(true, std::memory_order_acquire)) std::this_thread::yield();
}

Heap& current_heap() { return chosen_heap != nullptr ? *chosen_heap : choose_own_heap(); }

HeapScope::HeapScope(Heap* heap) : outer_(std::exchange(chosen_heap, heap)) {}

HeapScope::~HeapScope() { chosen_heap = outer_; }

}  // namespace rabbet
