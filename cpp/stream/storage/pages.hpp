// Memory for many records.
#pragma once

#include <cstddef>

namespace rabbet::stream {

// Uninitialized, aligned to 64 bytes, and backed by the system only where it is touched. A large allocation
// asks for huge pages, without which page faults cost several times as much as filling the memory.
class Pages {
  public:
    explicit Pages(std::size_t size);
    Pages(Pages&& other) noexcept;
    Pages& operator=(Pages&& other) noexcept;
    ~Pages();

    std::byte* data() const { return data_; }

  private:
    std::byte* data_;
};

}  // namespace rabbet::stream
