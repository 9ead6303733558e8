#include "numba/heap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "numba/layout.hpp"

namespace rabbet::numba {

namespace {

class Heap;

// Precedes each allocation.
struct alignas(16) Block {
    Block* previous;
    Block* next;
    Heap* heap;
    std::size_t capacity : 63;
    std::size_t is_object : 1;  // the allocation starts with a MemInfo

    static Block* of(void* memory) { return static_cast<Block*>(memory) - 1; }
    void* memory() { return this + 1; }
};

class Heap {
  public:
    Heap() = default;
    Heap(const Heap&) = delete;
    Heap& operator=(const Heap&) = delete;
    ~Heap() { trim(); }

    void* allocate(std::size_t size, bool is_object) {
        if (size > max_size) return nullptr;
        const std::size_t steps = (size + step - 1) / step;
        Block* block = steps < spare_.size() ? spare_[steps] : nullptr;
        if (block != nullptr) {
            spare_[steps] = block->next;
            spare_bytes_ -= steps * step;
        } else {
            block = static_cast<Block*>(std::malloc(sizeof(Block) + steps * step));
            if (block == nullptr) return nullptr;
        }
        *block = {&live_, live_.next, this, steps * step, is_object ? 1U : 0U};
        live_.next->previous = block;
        live_.next = block;
        return block->memory();
    }

    void release(Block* block) {
        block->previous->next = block->next;
        block->next->previous = block->previous;
        const std::size_t steps = block->capacity / step;
        if (steps >= spare_.size() || spare_bytes_ > max_spare_bytes) return std::free(block);
        block->next = spare_[steps];
        spare_[steps] = block;
        spare_bytes_ += steps * step;
    }

    void sweep() {
        // Destructors release other objects. Pinning all of them first keeps each from going twice.
        for (Block* block = live_.next; block != &live_; block = block->next) {
            if (block->is_object) static_cast<MemInfo*>(block->memory())->references = SIZE_MAX / 2;
        }
        for (Block* block = live_.next; block != &live_; block = block->next) {
            if (!block->is_object) continue;
            const auto* object = static_cast<MemInfo*>(block->memory());
            if (object->destructor == nullptr || object->destructor == destroy_resizable) continue;
            object->destructor(object->data, object->size, object->destructor_argument);
        }
        while (live_.next != &live_) release(live_.next);
    }

    // The sweep skips this one: a list or set owns nothing outside the heap, and may be half built.
    static void destroy_resizable(void* data, std::size_t /*size*/, void* release_items) {
        if (release_items != nullptr) reinterpret_cast<void (*)(void*)>(release_items)(data);
        if (data != nullptr) Block::of(data)->heap->release(Block::of(data));
    }

  private:
    void trim() {
        for (Block*& first : spare_) {
            while (Block* block = first) {
                first = block->next;
                std::free(block);
            }
        }
    }

    static constexpr std::size_t step = 64;
    static constexpr std::size_t max_size = SIZE_MAX / 4;
    static constexpr std::size_t max_spare_bytes = std::size_t{1} << 20;

    Block live_{&live_, &live_, this, 0, 0};  // a ring
    std::array<Block*, 65> spare_{};          // by capacity, in steps
    std::size_t spare_bytes_ = 0;
};

thread_local Heap thread_heap;

void* allocate(std::size_t size) { return thread_heap.allocate(size, false); }

void release(void* memory) {
    if (memory != nullptr) Block::of(memory)->heap->release(Block::of(memory));
}

MemInfo* new_object(std::size_t size) {
    if (size > SIZE_MAX / 2) return nullptr;
    auto* object = static_cast<MemInfo*>(thread_heap.allocate(sizeof(MemInfo) + size, true));
    if (object != nullptr) *object = {1, nullptr, nullptr, object + 1, size, &foreign_release};
    return object;
}

MemInfo* new_aligned_object(std::size_t size, unsigned alignment) {
    MemInfo* object = size > SIZE_MAX / 2 ? nullptr : new_object(size + alignment);
    if (object == nullptr) return nullptr;
    const std::size_t excess = reinterpret_cast<std::uintptr_t>(object->data) % alignment;
    object->data = static_cast<char*>(object->data) + (alignment - excess);
    object->size = size;
    return object;
}

MemInfo* new_object_with_destructor(std::size_t size, MemInfo::Destructor destructor) {
    MemInfo* object = new_object(size);
    if (object == nullptr) return nullptr;
    std::memset(object->data, 0, size);
    object->destructor = destructor;
    return object;
}

// Gives the object new storage and leaves the old one to the caller. A failure changes nothing.
void* replace_storage(MemInfo* object, std::size_t size) {
    void* data = allocate(size);
    if (data == nullptr) return nullptr;
    object->size = size;
    return object->data = data;
}

void* resize_storage(MemInfo* object, std::size_t size) {
    void* old = object->data;
    const std::size_t capacity = Block::of(old)->capacity;
    if (size <= capacity && capacity <= 2 * size + 256) {
        object->size = size;
        return old;
    }
    const std::size_t kept = std::min(size, object->size);
    if (replace_storage(object, size) == nullptr) return nullptr;
    std::memcpy(object->data, old, kept);
    release(old);
    return object->data;
}

void release_storage(MemInfo* object, void* data) {
    release(data);
    if (data == object->data) object->data = nullptr;
}

MemInfo* new_resizable_object(std::size_t size, void* release_items) {
    MemInfo* object = new_object(0);
    if (object == nullptr || replace_storage(object, size) == nullptr) return nullptr;
    object->destructor = Heap::destroy_resizable;
    object->destructor_argument = release_items;
    return object;
}

void destroy_object(MemInfo* object) {
    if (object->destructor != nullptr) {
        object->destructor(object->data, object->size, object->destructor_argument);
    }
    release(object);
}

}  // namespace

const ExternalAllocator foreign_release{nullptr, nullptr, [](void* memory, void*) { release(memory); },
                                        nullptr};

std::vector<Symbol> heap_symbols() {
    return {
        {"NRT_Allocate", allocate},
        {"NRT_Free", release},
        {"NRT_MemInfo_alloc", new_object},
        {"NRT_MemInfo_alloc_aligned", new_aligned_object},
        {"NRT_MemInfo_alloc_dtor", new_object_with_destructor},
        {"NRT_MemInfo_new_varsize", +[](std::size_t size) { return new_resizable_object(size, nullptr); }},
        {"NRT_MemInfo_new_varsize_dtor", new_resizable_object},
        {"NRT_MemInfo_varsize_alloc", replace_storage},
        {"NRT_MemInfo_varsize_realloc", resize_storage},
        {"NRT_MemInfo_varsize_free", release_storage},
        {"NRT_MemInfo_call_dtor", destroy_object},
    };
}

void sweep_heap() noexcept { thread_heap.sweep(); }

}  // namespace rabbet::numba
