// Reads a stream's records from its files, with their NULL flags and the updates in their shadows.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "stream/storage/layout.hpp"
#include "stream/storage/null_runs.hpp"

namespace rabbet::stream {

// Opens no file before the first read, and never writes.
class DiskReader final : public Records {
  public:
    // The descriptor and the extent must outlive the reader. The extent may be that of a DiskWriter at work.
    DiskReader(const Descriptor& descriptor, Layout layout, const Extent& extent);

    std::int64_t count() const override { return extent_.count; }
    std::int64_t retained_from() const override { return extent_.retained_from; }
    Rows read(std::int64_t first, std::size_t count, RowBuffer& buffer) override;

  private:
    // The bytes that replace those of a record, by the record's position in its file.
    using Updates = std::map<std::int64_t, std::vector<std::byte>>;

    struct Segment {
        std::int64_t number;
        File data;
        Updates updates;
    };

    struct Flags {
        NullRunReader runs;
        Updates updates;
    };

    const Segment& segment(std::int64_t number);
    Flags& flags();

    const Descriptor& descriptor_;
    Layout layout_;
    const Extent& extent_;
    std::optional<Segment> segment_;
    std::optional<Flags> flags_;
};

}  // namespace rabbet::stream
