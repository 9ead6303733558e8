#include "stream/source/inbox.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "stream/source/filler.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {
namespace {

// Small pushes that have to wait share parcels of this size, since each parcel has its overhead.
constexpr std::size_t shared_parcel_bytes = std::size_t{16} << 10;
constexpr std::size_t largest_spare_bytes = std::size_t{256} << 10;

// A multiple of 8 keeps each column aligned, whatever the widths before it.
std::size_t padded(std::size_t count) { return (count + 7) / 8 * 8; }

std::size_t parcel_bytes(const Descriptor& descriptor, std::size_t capacity) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(padded(capacity), descriptor.size_bytes() + descriptor.places().size(),
                               &bytes))
        throw std::bad_alloc();
    return bytes;
}

void copy(const Descriptor& descriptor, Block from, std::size_t first, std::size_t count, Block to,
          std::size_t at) {
    for (std::size_t index = 0; index < from.columns.size(); ++index) {
        const Column& column = from.columns[index];
        const std::size_t width = descriptor.places()[index].width;
        std::memcpy(to.columns[index].values + at * width, column.values + first * width, count * width);
        if (column.has_nulls) std::memcpy(null_flags(to, index) + at, column.nulls + first, count);
    }
}

}  // namespace

Parcel::Parcel(const Descriptor& descriptor, std::size_t capacity)
    : count(capacity), capacity_(capacity), memory_(parcel_bytes(descriptor, capacity)) {
    auto* nulls =
        reinterpret_cast<std::uint8_t*>(memory_.data() + padded(capacity) * descriptor.size_bytes());
    columns_.reserve(descriptor.places().size());
    for (const Place& place : descriptor.places()) {
        columns_.push_back({memory_.data() + padded(capacity) * place.offset, nulls});
        nulls += padded(capacity);
    }
}

void Inbox::check_open() const {
    const std::scoped_lock lock(mutex_);
    check_open_locked();
}

void Inbox::check_open_locked() const {
    if (refusal_) std::rethrow_exception(refusal_);
    if (has_ended_)
        throw ConfigError("stream '" + name_ + "' has ended; compile the plan again to push more");
}

Parcel Inbox::parcel(std::size_t count) {
    std::unique_lock lock(mutex_);
    if (!spare_ || spare_->capacity() != count) {
        lock.unlock();
        return {*descriptor_, count};
    }
    Parcel parcel = std::move(*spare_);
    spare_.reset();
    parcel.count = count;
    for (Column& column : parcel.block().columns) column.has_nulls = false;
    return parcel;
}

void Inbox::push(std::span<Parcel> parcels) {
    const std::scoped_lock lock(mutex_);
    check_open_locked();
    if (is_abandoned_) return;
    std::int64_t added = 0;
    try {
        for (Parcel& parcel : parcels) {
            added += static_cast<std::int64_t>(parcel.count);
            if (parcel.count > 0) enqueue(parcel);
        }
    } catch (const std::bad_alloc&) {
        refusal_ = std::current_exception();  // so the part that is queued never arrives
        throw;
    }
    pending_ += added;
    arrived_ += added;
}

void Inbox::enqueue(Parcel& parcel) {
    const std::size_t shared_count = records_within(*descriptor_, shared_parcel_bytes);
    if (queue_.empty() || parcel.count > shared_count / 8) {
        queue_.push_back(std::move(parcel));
        return;
    }
    if (queue_.back().count + parcel.count > queue_.back().capacity())
        queue_.emplace_back(*descriptor_, shared_count).count = 0;
    Parcel& last = queue_.back();
    copy(*descriptor_, parcel.block(), 0, parcel.count, last.block(), last.count);
    last.count += parcel.count;
}

void Inbox::end() {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
}

std::int64_t Inbox::pending() const {
    const std::scoped_lock lock(mutex_);
    return pending_;
}

void Inbox::abandon() {
    const std::scoped_lock lock(mutex_);
    is_abandoned_ = true;
    queue_.clear();
    pending_ = 0;
}

void Inbox::refuse_with(std::exception_ptr error) {
    {
        const std::scoped_lock lock(mutex_);
        refusal_ = std::move(error);
    }
    abandon();
}

void Inbox::close() {
    refuse_with(std::make_exception_ptr(ConfigError("the plan was closed while it was in use")));
}

std::size_t Inbox::read(Block block) {
    for (Column& column : block.columns) column.has_nulls = false;
    const std::scoped_lock lock(mutex_);
    std::size_t done = 0;
    while (done < block.count && !queue_.empty()) {
        Parcel& parcel = queue_.front();
        const std::size_t count = std::min(block.count - done, parcel.count - next_);
        copy(*descriptor_, parcel.block(), next_, count, block, done);
        done += count;
        next_ += count;
        if (next_ < parcel.count) break;
        if (parcel.capacity() * descriptor_->size_bytes() <= largest_spare_bytes) spare_ = std::move(parcel);
        queue_.pop_front();
        next_ = 0;
    }
    pending_ -= static_cast<std::int64_t>(done);
    if (done == block.count) return done;
    const Filler padding = Filler(*descriptor_, block, {}).part(done, block.count - done);
    for (std::size_t element = 0; element < block.columns.size(); ++element)
        std::fill_n(padding.nulls(element), padding.count(), 1);
    padding.finish();
    return block.count;
}

std::optional<Arrivals> Inbox::arrivals() const {
    const bool has_ended = has_ended_;  // read first, so that a final count is the last one
    if (has_ended && pads_) return Arrivals{INT64_MAX, false};
    return Arrivals{arrived_, has_ended};
}

}  // namespace rabbet::stream
