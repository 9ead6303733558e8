// The files that hold a disk stream, and which records they hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stream/record/declaration.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {

inline constexpr std::string_view descriptor_suffix = ".desc";
inline constexpr std::string_view shadow_suffix = ".shadow";

struct Layout {
    Layout(std::string path, const StorageOptions& options);

    // A stream without segments has all its records in segment 0, which is the data file.
    std::string segment_path(std::int64_t segment) const;
    std::string shadow_path(std::int64_t segment) const {
        return segment_path(segment).append(shadow_suffix);
    }
    std::string meta_path() const { return path + ".meta"; }
    std::string meta_shadow_path() const { return meta_path().append(shadow_suffix); }
    bool segmented() const { return capacity != INT64_MAX; }

    std::string path;  // of the data file
    bool shadowed;
    std::int64_t capacity = INT64_MAX;  // records in a segment
    std::int64_t segments = INT64_MAX;  // how many are kept
};

// What the files hold now. No files mean no records.
Extent measure(const Layout& layout, std::size_t record_bytes);

struct SegmentName {
    std::string_view data_file;
    std::int64_t segment;
};

// Takes "f_segment_3" apart.
std::optional<SegmentName> parse_segment_name(std::string_view name);

}  // namespace rabbet::stream
