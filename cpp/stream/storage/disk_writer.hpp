// Appends a stream's records to its files.
#pragma once

#include <optional>
#include <vector>

#include "stream/record/ports.hpp"
#include "stream/storage/layout.hpp"
#include "stream/storage/null_runs.hpp"

namespace rabbet::stream {

// Whenever the process dies or a write fails, the files hold correct records up to some point.
class DiskWriter final : public Sink {
  public:
    // Creates the files, which must not exist. The descriptor must outlive the writer.
    DiskWriter(const Descriptor& descriptor, Layout layout, std::size_t buffer_bytes);

    void append(Block block) override;
    // Hands all records to the system. After a failure the writer writes nothing more.
    void flush();
    // Flushes if it can, and completes the .meta file, which readers can do without.
    void finish() noexcept;

    // The records that were flushed.
    const Extent& extent() const { return extent_; }

  private:
    void write_buffer();
    void reserve(std::int64_t offset, std::int64_t size);
    File create_segment(std::int64_t segment) const;
    void start_segment(std::int64_t segment);

    const Descriptor& descriptor_;
    Layout layout_;
    std::string digest_;
    NullRunWriter nulls_;
    File data_;
    std::int64_t segment_ = 0;
    std::int64_t reserved_end_ = 0;  // in bytes of the current segment
    Extent extent_;
    bool failed_ = false;

    std::size_t buffer_bytes_;
    std::size_t buffer_capacity_;  // in records
    std::size_t buffered_ = 0;
    RowBuffer buffer_;
};

}  // namespace rabbet::stream
