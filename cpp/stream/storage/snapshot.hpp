// A stream's records as they were at one moment.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stream/storage/rows.hpp"
#include "stream/storage/stamp.hpp"

namespace rabbet::stream {

// By default, all retained records.
struct RecordRange {
    std::optional<std::int64_t> first;
    std::optional<std::int64_t> count;

    // Throws std::out_of_range for a range beyond the retained records.
    Extent within(const Records& records, const std::string& stream) const;
};

// It needs no lock, and outlives the plan.
struct Snapshot {
    Snapshot(const std::string& stream, std::shared_ptr<const Descriptor> descriptor,
             std::optional<Timeline> timeline, Records& source, RecordRange range);

    std::shared_ptr<const void> origin;  // kept by whoever can, if the records need it
    std::shared_ptr<const Descriptor> descriptor;
    std::optional<Timeline> timeline;
    std::int64_t retained;  // how many records the stream had, whatever the range
    Extent extent;
    std::unique_ptr<Records> records;

    // For one more thread. It must not outlive this object.
    std::unique_ptr<Records> reader() const { return records->snapshot(*descriptor, extent); }
};

}  // namespace rabbet::stream
