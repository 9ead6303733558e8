#include "stream/storage/ring.hpp"

#include <algorithm>

namespace rabbet::stream {

Ring::Ring(const Descriptor& descriptor, std::size_t capacity)
    : descriptor_(descriptor),
      capacity_(capacity),
      values_(std::make_shared<os::Pages>(capacity * descriptor.size_bytes())) {}

void Ring::append(Block block) {
    if (count_ + block.count > capacity_) leave_shared_memory();
    if (!masks_ && has_nulls(block)) {
        masks_ = std::make_shared<os::Pages>(capacity_ * descriptor_.mask_bytes());
        std::memset(masks_at(0), 0, std::min(count_, capacity_) * descriptor_.mask_bytes());
    }
    std::size_t done = block.count - std::min(block.count, capacity_);
    while (done < block.count) {
        const std::size_t position = (count_ + done) % capacity_;
        const std::size_t size = std::min(block.count - done, capacity_ - position);
        pack_values(descriptor_, block, done, size, values_->data() + position * descriptor_.size_bytes());
        if (masks_) pack_masks(descriptor_, block, done, size, masks_at(position));
        done += size;
    }
    count_ += block.count;
}

std::int64_t Ring::retained_from() const {
    return static_cast<std::int64_t>(count_ - std::min(count_, capacity_));
}

Rows Ring::read(std::int64_t first, std::size_t count, RowBuffer& /*buffer*/) {
    const std::size_t position = static_cast<std::size_t>(first) % capacity_;
    return {values_->data() + position * descriptor_.size_bytes(), masks_at(position),
            std::min(count, capacity_ - position)};
}

std::unique_ptr<Records> Ring::snapshot(const Descriptor& /*descriptor*/, Extent /*extent*/) {
    return std::make_unique<Ring>(*this);
}

void Ring::leave_shared_memory() {
    const auto leave = [this](std::shared_ptr<os::Pages>& memory, std::size_t record_bytes) {
        // Unlike use_count(), dropping a copy synchronizes with a thread that has just dropped a snapshot.
        if (const std::shared_ptr<os::Pages> copy = memory; copy.use_count() < 3) return;
        auto own = std::make_shared<os::Pages>(capacity_ * record_bytes);
        std::memcpy(own->data(), memory->data(), std::min(count_, capacity_) * record_bytes);
        memory = std::move(own);
    };
    leave(values_, descriptor_.size_bytes());
    leave(masks_, descriptor_.mask_bytes());
}

std::uint8_t* Ring::masks_at(std::size_t position) const {
    if (!masks_) return nullptr;
    return reinterpret_cast<std::uint8_t*>(masks_->data()) + position * descriptor_.mask_bytes();
}

}  // namespace rabbet::stream
