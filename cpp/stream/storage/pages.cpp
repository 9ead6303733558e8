#include "stream/storage/pages.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>
#include <utility>

namespace rabbet::stream {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

std::byte* allocate(std::size_t size) {
    const bool huge = size >= 2 * huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, huge ? huge_page : 64, size == 0 ? 1 : size) != 0) throw std::bad_alloc();
    if (huge) madvise(memory, size, MADV_HUGEPAGE);
    return static_cast<std::byte*>(memory);
}

}  // namespace

Pages::Pages(std::size_t size) : data_(allocate(size)) {}

Pages::Pages(Pages&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}

Pages& Pages::operator=(Pages&& other) noexcept {
    std::swap(data_, other.data_);
    return *this;
}

Pages::~Pages() { std::free(data_); }

}  // namespace rabbet::stream
