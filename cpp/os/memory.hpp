// Memory by the page, and what the allocator knows of a block.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace rabbet::os {

// Uninitialized, aligned to 64 bytes, and backed by the system only where it is touched. A large allocation
// asks for huge pages, without which page faults cost several times as much as filling the memory.
class Pages {
  public:
    explicit Pages(std::size_t size);

    std::byte* data() const { return data_.get(); }

  private:
    struct Free {
        void operator()(std::byte* data) const { std::free(data); }
    };
    std::unique_ptr<std::byte, Free> data_;
};

// For those that lie wholly in this memory, which should not have been touched yet.
void prefer_huge_pages(void* memory, std::size_t size);

// Of a block from malloc or new: at least what was asked for.
std::size_t usable_size(void* block);

}  // namespace rabbet::os
