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
    // Records are only ever appended, and a file that is open survives its removal. So a snapshot opens its
    // files at once; if they are too many, it opens the later ones in turn, and fails if they are gone.
    std::unique_ptr<Records> snapshot(const Descriptor& descriptor, Extent extent) override;
    bool needs_origin() const override { return pinned_ && !pinned_->is_complete; }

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

    struct Pinned {
        Extent extent;
        std::vector<std::shared_ptr<const Segment>> segments;  // from the extent's first
        bool is_complete = true;
        std::weak_ptr<const void> origin;  // while it lives, the paths mean the same files
    };

    std::shared_ptr<const Pinned> pin(Extent extent);
    Rows read_files(std::int64_t first, std::size_t count, RowBuffer& buffer);
    std::shared_ptr<const Segment> open_segment(std::int64_t number) const;
    const Segment& segment(std::int64_t number);
    Flags& flags();

    const Descriptor& descriptor_;
    Layout layout_;
    const Extent& extent_;
    std::shared_ptr<const Segment> segment_;
    std::optional<Flags> flags_;
    std::shared_ptr<const void> lifetime_;  // from the first snapshot on
    std::shared_ptr<const Pinned> pinned_;  // in a snapshot
};

}  // namespace rabbet::stream
