#include "stream/storage/disk_writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "stream/storage/stamp.hpp"

namespace rabbet::stream {

DiskWriter::DiskWriter(const Descriptor& descriptor, Layout layout, std::size_t buffer_bytes)
    : descriptor_(descriptor),
      layout_(std::move(layout)),
      digest_(layout_digest(descriptor)),
      nulls_(descriptor, layout_.meta_path()),
      data_(create_segment(0)),
      buffer_bytes_(buffer_bytes),
      buffer_capacity_(std::bit_floor(records_within(descriptor, buffer_bytes))) {}

void DiskWriter::append(Block block) {
    const std::size_t record_bytes = descriptor_.size_bytes();
    const bool with_nulls = has_nulls(block);
    for (std::size_t done = 0; done < block.count && !failed_;) {
        // Writes end at multiples of a power of two, which lets the system use larger pages for its cache.
        const std::size_t room = buffer_capacity_ - ((extent_.count + buffered_) & (buffer_capacity_ - 1));
        const std::size_t size = std::min(block.count - done, room);
        buffer_.values.resize(std::max(buffer_.values.size(), (buffered_ + size) * record_bytes));
        pack_values(descriptor_, block, done, size, &buffer_.values[buffered_ * record_bytes]);
        if (with_nulls) {
            buffer_.masks.resize(size * descriptor_.mask_bytes());
            pack_masks(descriptor_, block, done, size, buffer_.masks.data());
        }
        nulls_.append(with_nulls ? buffer_.masks.data() : nullptr, size);
        buffered_ += size;
        done += size;
        if (size == room || nulls_.pending_bytes() >= buffer_bytes_) flush();
    }
}

void DiskWriter::flush() {
    if (buffered_ == 0 || failed_) return;
    try {
        nulls_.flush();
        write_buffer();
        buffered_ = 0;
    } catch (const std::exception&) {
        failed_ = true;
        extent_ = measure(layout_, descriptor_.size_bytes());
        throw;
    }
}

void DiskWriter::finish() noexcept {
    try {
        flush();
        if (reserved_end_ > 0) data_.trim();
        if (!failed_) nulls_.finish();
    } catch (const std::exception&) {
        failed_ = true;
    }
}

void DiskWriter::write_buffer() {
    const auto record_bytes = static_cast<std::int64_t>(descriptor_.size_bytes());
    const std::int64_t first = extent_.count;
    const std::int64_t end = first + static_cast<std::int64_t>(buffered_);
    while (extent_.count < end) {
        const std::int64_t position = extent_.count % layout_.capacity;
        if (position == 0 && extent_.count > 0) {
            // Segments that would be deleted before this call returns are never made.
            const std::int64_t oldest_kept = (end - 1) / layout_.capacity - layout_.segments + 1;
            start_segment(std::max(segment_ + 1, oldest_kept));
        }
        const std::int64_t size = std::min(end - extent_.count, layout_.capacity - position);
        const std::span<const std::byte> bytes(buffer_.values);
        reserve(position * record_bytes, size * record_bytes);
        data_.write(position * record_bytes,
                    bytes.subspan((extent_.count - first) * record_bytes, size * record_bytes));
        extent_.count += size;
    }
}

// ext4 takes large writes almost twice as fast into space that was set aside several writes ahead.
void DiskWriter::reserve(std::int64_t offset, std::int64_t size) {
    if (size < (128 << 10) || offset + size <= reserved_end_) return;
    std::int64_t end = offset + 8 * size;
    if (layout_.segmented()) {
        end = std::min(end, layout_.capacity * static_cast<std::int64_t>(descriptor_.size_bytes()));
    }
    data_.reserve(offset, end - offset);
    reserved_end_ = end;
}

File DiskWriter::create_segment(std::int64_t segment) const {
    File data = File::create(layout_.segment_path(segment));
    stamp_records(data.path(), digest_);
    if (layout_.shadowed) File::create(layout_.shadow_path(segment));
    return data;
}

// The new segment comes first, so that the files tell the stream's length at every moment.
void DiskWriter::start_segment(std::int64_t segment) {
    data_ = create_segment(segment);
    const bool skipped = segment > segment_ + 1;
    const std::int64_t last_expired = skipped ? segment_ : segment - layout_.segments;
    std::int64_t oldest = extent_.retained_from / layout_.capacity;
    for (; oldest <= last_expired; ++oldest) {
        remove_file(layout_.segment_path(oldest));
        if (layout_.shadowed) remove_file(layout_.shadow_path(oldest));
    }
    extent_ = {(skipped ? segment : oldest) * layout_.capacity, segment * layout_.capacity};
    segment_ = segment;
    reserved_end_ = 0;
}

}  // namespace rabbet::stream
