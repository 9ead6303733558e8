#include "stream/storage/layout.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "stream/storage/file.hpp"

namespace rabbet::stream {
namespace {

constexpr std::string_view segment_infix = "_segment_";

std::vector<std::int64_t> segments_present(const Layout& layout) {
    const std::size_t name_start = layout.path.rfind('/') + 1;
    const std::string_view data_file = std::string_view(layout.path).substr(name_start);
    std::vector<std::int64_t> segments;
    for (const std::string& name : names_in(layout.path.substr(0, name_start) + '.')) {
        const auto parsed = parse_segment_name(name);
        if (parsed && parsed->data_file == data_file) segments.push_back(parsed->segment);
    }
    std::ranges::sort(segments);
    return segments;
}

}  // namespace

Layout::Layout(std::string path, const StorageOptions& options)
    : path(std::move(path)),
      shadowed(options.kind == StorageKind::standard || options.kind == StorageKind::posix_shadow) {
    if (options.capacity > 0 &&
        (options.kind == StorageKind::standard || options.kind == StorageKind::direct)) {
        capacity = options.capacity;
        if (options.segments > 0) segments = options.segments;
    }
}

std::string Layout::segment_path(std::int64_t segment) const {
    return segmented() ? path + std::string(segment_infix) + std::to_string(segment) : path;
}

Extent measure(const Layout& layout, std::size_t record_bytes) {
    const auto records_in = [&](std::int64_t segment) -> std::int64_t {
        const auto file = File::open_if_present(layout.segment_path(segment));
        return file ? std::min(file->size() / static_cast<std::int64_t>(record_bytes), layout.capacity) : 0;
    };
    if (!layout.segmented()) return {0, records_in(0)};

    const std::vector<std::int64_t> segments = segments_present(layout);
    if (segments.empty()) return {};
    const std::int64_t highest = segments.back();
    if (highest >= INT64_MAX / layout.capacity) {
        throw StorageError("the number of segment '" + layout.segment_path(highest) + "' is out of range");
    }
    std::size_t lowest = segments.size() - 1;
    while (lowest > 0 && segments[lowest - 1] + 1 == segments[lowest]) --lowest;
    return {segments[lowest] * layout.capacity, highest * layout.capacity + records_in(highest)};
}

std::optional<SegmentName> parse_segment_name(std::string_view name) {
    const std::size_t infix = name.rfind(segment_infix);
    if (infix == std::string_view::npos) return std::nullopt;
    const std::string_view digits = name.substr(infix + segment_infix.size());
    std::int64_t segment = -1;
    std::from_chars(digits.begin(), digits.end(), segment);
    if (segment < 0 || std::to_string(segment) != digits) return std::nullopt;
    return SegmentName{name.substr(0, infix), segment};
}

}  // namespace rabbet::stream
