// The newest records of a MEMORY stream.
#pragma once

#include <memory>

#include "os/memory.hpp"
#include "stream/record/ports.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {

class Ring final : public Sink, public Records {  // NOLINT(misc-multiple-inheritance): two interfaces
  public:
    // The descriptor must outlive the ring.
    Ring(const Descriptor& descriptor, std::size_t capacity);

    void append(Block block) override;

    std::int64_t count() const override { return static_cast<std::int64_t>(count_); }
    std::int64_t retained_from() const override;
    Rows read(std::int64_t first, std::size_t count, RowBuffer& buffer) override;
    // Shares the memory. The ring moves to a copy before it overwrites a record there.
    std::unique_ptr<Records> snapshot(const Descriptor& descriptor, Extent extent) override;

  private:
    void leave_shared_memory();
    std::uint8_t* masks_at(std::size_t position) const;

    const Descriptor& descriptor_;
    std::size_t capacity_;
    std::size_t count_ = 0;
    std::shared_ptr<os::Pages> values_;
    std::shared_ptr<os::Pages> masks_;  // from the first NULL on
};

}  // namespace rabbet::stream
