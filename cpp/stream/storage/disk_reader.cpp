#include "stream/storage/disk_reader.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace rabbet::stream {
namespace {

constexpr std::int64_t max_pinned_segments = 128;

// Calls visit(file, bytes) for each whole entry of a shadow file, if there is one.
template <class Visit>
void for_each_entry(const std::string& path, std::size_t entry_bytes, Visit visit) {
    const auto file = File::open_if_present(path);
    if (!file) return;
    std::vector<std::byte> entry(entry_bytes);
    for (std::int64_t offset = 0; file->read(offset, entry) == entry_bytes; offset += std::ssize(entry)) {
        visit(*file, std::span<const std::byte>(entry));
    }
}

}  // namespace

DiskReader::DiskReader(const Descriptor& descriptor, Layout layout, const Extent& extent)
    : descriptor_(descriptor), layout_(std::move(layout)), extent_(extent) {}

Rows DiskReader::read(std::int64_t first, std::size_t count, RowBuffer& buffer) {
    if (!needs_origin()) return read_files(first, count, buffer);
    try {
        const Rows rows = read_files(first, count, buffer);
        if (!pinned_->origin.expired()) return rows;
    } catch (const Error& error) {
        if (!pinned_->origin.expired()) {
            const auto* failure = dynamic_cast<const IOError*>(&error);
            if (!failure || failure->code != ENOENT) throw;
            throw StorageError("record " + std::to_string(first) + " expired before it could be read");
        }
    }
    throw ConfigError("the plan or storage was closed while its records were being read");
}

std::unique_ptr<Records> DiskReader::snapshot(const Descriptor& descriptor, Extent extent) {
    const std::shared_ptr<const Pinned> pinned = pinned_ ? pinned_ : pin(extent);
    auto copy = std::make_unique<DiskReader>(descriptor, layout_, pinned->extent);
    copy->pinned_ = pinned;
    if (pinned->segments.empty()) return copy;
    copy->flags_.emplace(flags());
    if (!pinned_) copy->flags_->runs.freeze();
    return copy;
}

std::shared_ptr<const DiskReader::Pinned> DiskReader::pin(Extent extent) {
    if (!lifetime_) lifetime_ = std::make_shared<char>();
    auto pinned = std::make_shared<Pinned>(Pinned{.extent = extent, .origin = lifetime_});
    if (extent.retained_from == extent.count) return pinned;
    const std::int64_t first = extent.retained_from / layout_.capacity;
    const std::int64_t count = (extent.count - 1) / layout_.capacity - first + 1;
    pinned->is_complete = count <= max_pinned_segments && flags().runs.is_kept_open();
    for (std::int64_t i = 0; i < std::min(count, max_pinned_segments); ++i) {
        pinned->is_complete &= pinned->segments.emplace_back(open_segment(first + i))->data.is_kept_open();
    }
    return pinned;
}

Rows DiskReader::read_files(std::int64_t first, std::size_t count, RowBuffer& buffer) {
    const std::size_t record_bytes = descriptor_.size_bytes();
    const std::size_t mask_bytes = descriptor_.mask_bytes();
    const Segment& part = segment(first / layout_.capacity);
    const std::int64_t position = first % layout_.capacity;
    count = std::min<std::size_t>(count, layout_.capacity - position);

    buffer.values.resize(count * record_bytes);
    if (part.data.read(position * static_cast<std::int64_t>(record_bytes), buffer.values) <
        buffer.values.size()) {
        throw StorageError("'" + part.data.path() + "' is cut short: records are missing at its end");
    }
    for (auto update = part.updates.lower_bound(position);
         update != part.updates.end() && std::cmp_less(update->first - position, count); ++update) {
        std::memcpy(&buffer.values[(update->first - position) * record_bytes], update->second.data(),
                    record_bytes);
    }

    auto& [runs, updates] = flags();
    bool with_nulls = runs.read(first, count, buffer.masks);
    for (auto update = updates.lower_bound(first);
         update != updates.end() && std::cmp_less(update->first - first, count); ++update) {
        if (!std::exchange(with_nulls, true)) buffer.masks.assign(count * mask_bytes, 0);
        std::memcpy(&buffer.masks[(update->first - first) * mask_bytes], update->second.data(), mask_bytes);
    }
    return {buffer.values.data(), with_nulls ? buffer.masks.data() : nullptr, count};
}

const DiskReader::Segment& DiskReader::segment(std::int64_t number) {
    if (segment_ && segment_->number == number) return *segment_;
    const std::int64_t place = number - extent_.retained_from / layout_.capacity;
    segment_ =
        pinned_ && place < std::ssize(pinned_->segments) ? pinned_->segments[place] : open_segment(number);
    return *segment_;
}

std::shared_ptr<const DiskReader::Segment> DiskReader::open_segment(std::int64_t number) const {
    Segment opened{number, File::open(layout_.segment_path(number)), {}};
    const auto record_bytes = static_cast<std::int64_t>(descriptor_.size_bytes());
    if (layout_.shadowed) {
        for_each_entry(layout_.shadow_path(number), 8 + record_bytes, [&](const File& file, auto entry) {
            const auto offset = load<std::int64_t>(entry.data());
            if (offset < 0 || offset % record_bytes != 0) {
                throw StorageError("'" + file.path() + "' is damaged: an update does not start at a record");
            }
            opened.updates[offset / record_bytes].assign(entry.begin() + 8, entry.end());
        });
    }
    return std::make_shared<const Segment>(std::move(opened));
}

DiskReader::Flags& DiskReader::flags() {
    if (flags_) return *flags_;
    Flags opened{{descriptor_, layout_.meta_path()}, {}};
    if (layout_.shadowed) {
        const std::size_t entry_bytes = RunHead::size + descriptor_.mask_bytes();
        for_each_entry(layout_.meta_shadow_path(), entry_bytes, [&](const File& file, auto entry) {
            const RunHead head(entry.data(), descriptor_, file);
            opened.updates[head.number].assign(entry.begin() + RunHead::size, entry.end());
        });
    }
    return flags_.emplace(std::move(opened));
}

}  // namespace rabbet::stream
