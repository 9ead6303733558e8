// What format version 1 has no place for, kept in extended attributes. Other readers never see them, and
// they go when their file is replaced. A file system or a copy may lack them, so none is ever required.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "stream/record/rational.hpp"
#include "stream/storage/descriptor.hpp"

namespace rabbet::stream {

// The stored record i belongs to the time (origin + i) * interval.
struct Timeline {
    Fraction interval;
    std::int64_t origin = 0;
};

// On a descriptor: what the plan that wrote it knew besides.
struct StreamStamp {
    std::string data_file;  // relative to the descriptor's directory
    Timeline timeline;
};

void stamp_stream(const std::string& descriptor_path, const StreamStamp& stamp);
std::optional<StreamStamp> stream_stamp(const std::string& descriptor_path);

// On a data file or a segment: a digest of how its records are laid out.
std::string layout_digest(const Descriptor& descriptor);
void stamp_records(const std::string& path, const std::string& digest);
bool has_other_layout(const std::string& path, const Descriptor& descriptor);

}  // namespace rabbet::stream
