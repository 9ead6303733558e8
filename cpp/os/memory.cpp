#include "os/memory.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <new>

namespace rabbet::os {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

}  // namespace

Pages::Pages(std::size_t size) {
    const bool is_huge = size >= 2 * huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, is_huge ? huge_page : 64, size == 0 ? 1 : size) != 0) throw std::bad_alloc();
    data_.reset(static_cast<std::byte*>(memory));
    if (is_huge) prefer_huge_pages(memory, size);
}

void prefer_huge_pages(void* memory, std::size_t size) {
    if (std::align(huge_page, huge_page, memory, size) == nullptr) return;
    madvise(memory, size - size % huge_page, MADV_HUGEPAGE);
}

std::size_t usable_size(void* block) { return malloc_usable_size(block); }

}  // namespace rabbet::os
