#include "numba/heap.hpp"

#include <cstring>

#include "kernel/heap.hpp"

namespace rabbet::numba {

namespace {

void* allocate(std::size_t size) { return current_heap().allocate(size); }

// The sweep skips this destructor: a list or set owns nothing outside the heap, and may be half built.
void destroy_resizable(void* data, std::size_t /*size*/, void* release_items) {
    if (release_items != nullptr) reinterpret_cast<void (*)(void*)>(release_items)(data);
    Heap::release(data);
}

MemInfo* new_object(std::size_t size) {
    if (size > SIZE_MAX / 2) return nullptr;
    auto* object = static_cast<MemInfo*>(current_heap().allocate(sizeof(MemInfo) + size, true));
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
    void* data = Heap::reallocate(object->data, size);
    if (data == nullptr) return nullptr;
    object->size = size;
    return object->data = data;
}

void release_storage(MemInfo* object, void* data) {
    Heap::release(data);
    if (data == object->data) object->data = nullptr;
}

MemInfo* new_resizable_object(std::size_t size, void* release_items) {
    MemInfo* object = new_object(0);
    if (object == nullptr || replace_storage(object, size) == nullptr) return nullptr;
    object->destructor = destroy_resizable;
    object->destructor_argument = release_items;
    return object;
}

void destroy_object(MemInfo* object) {
    if (object->destructor != nullptr) {
        object->destructor(object->data, object->size, object->destructor_argument);
    }
    Heap::release(object);
}

void release_for_numba(void* memory, void* /*state*/) { Heap::release(memory); }

}  // namespace

const ExternalAllocator foreign_release{nullptr, nullptr, release_for_numba, nullptr};

std::vector<Symbol> heap_symbols() {
    return {
        {"NRT_Allocate", allocate},
        {"NRT_Free", Heap::release},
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

void sweep_heap() noexcept {
    Heap& heap = current_heap();
    // Destructors release other objects. Pinning all of them first keeps each from going twice.
    heap.for_each_marked([](void* memory) { static_cast<MemInfo*>(memory)->references = SIZE_MAX / 2; });
    heap.for_each_marked([](void* memory) {
        const auto* object = static_cast<MemInfo*>(memory);
        if (object->destructor == nullptr || object->destructor == destroy_resizable) return;
        object->destructor(object->data, object->size, object->destructor_argument);
    });
    heap.release_all();
}

void sweep_heap_in_the_end() noexcept {
    current_heap().on_destruction = [](Heap& heap) {
        const HeapScope scope(&heap);
        sweep_heap();
    };
}

}  // namespace rabbet::numba
