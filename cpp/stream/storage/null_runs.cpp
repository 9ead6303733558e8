#include "stream/storage/null_runs.hpp"

#include <algorithm>

namespace rabbet::stream {
namespace {

constexpr std::int64_t header_bytes = 8;
constexpr std::size_t count_offset = 1;
constexpr std::size_t flag_count_offset = 9;

void store(std::byte* address, std::uint64_t value) { std::memcpy(address, &value, sizeof value); }

// Most masks have one byte, which is not worth a call.
bool equal(const std::uint8_t* a, const std::uint8_t* b, std::size_t size) {
    return *a == *b && (size == 1 || std::memcmp(a, b, size) == 0);
}

bool any_set(const std::uint8_t* mask, std::size_t size) {
    return std::any_of(mask, mask + size, [](std::uint8_t flags) { return flags != 0; });
}

void repeat(std::span<const std::uint8_t> mask, std::uint8_t* masks, std::size_t begin, std::size_t end) {
    if (mask.size() == 1) {
        std::fill(masks + begin, masks + end, mask[0]);
        return;
    }
    for (std::size_t i = begin; i < end; ++i) std::ranges::copy(mask, masks + i * mask.size());
}

// A write that a fatal signal interrupts stops between two pages.
bool crosses_pages(std::int64_t offset, std::int64_t size) {
    return offset / 4096 != (offset + size - 1) / 4096;
}

}  // namespace

RunHead::RunHead(const std::byte* bytes, const Descriptor& descriptor, const File& file)
    : gap(bytes[0] == std::byte{1}), number(load<std::int64_t>(bytes + count_offset)) {
    const auto flag_count = load<std::uint64_t>(bytes + flag_count_offset);
    if (bytes[0] > std::byte{1} || number < 0 || flag_count != descriptor.entries().size()) {
        throw StorageError("the NULL flags in '" + file.path() +
                           "' are damaged, or belong to another descriptor");
    }
}

NullRunWriter::NullRunWriter(const Descriptor& descriptor, const std::string& path)
    : file_(File::create(path)),
      flag_count_(descriptor.entries().size()),
      run_bytes_(RunHead::size + descriptor.mask_bytes()),
      no_nulls_(descriptor.mask_bytes()),
      offset_(header_bytes) {
    const std::byte header[header_bytes]{};
    file_.write(0, header);
}

void NullRunWriter::append(const std::uint8_t* masks, std::size_t count) {
    if (masks == nullptr) {
        extend(no_nulls_.data(), count);
        return;
    }
    const std::size_t size = no_nulls_.size();
    for (std::size_t start = 0, end = 0; start < count; start = end) {
        const std::uint8_t* mask = masks + start * size;
        end = start + 1;
        while (end < count && equal(mask, masks + end * size, size)) ++end;
        extend(mask, end - start);
    }
}

void NullRunWriter::extend(const std::uint8_t* mask, std::size_t count) {
    if (used_ > 0 && equal(mask, open_mask(), no_nulls_.size())) {
        std::byte* total = &pending_[used_ - run_bytes_ + count_offset];
        store(total, load<std::uint64_t>(total) + count);
        return;
    }
    if (pending_.size() < used_ + run_bytes_) pending_.resize(2 * used_ + run_bytes_);
    std::byte* run = &pending_[used_];
    run[0] = std::byte{0};
    store(run + count_offset, count);
    store(run + flag_count_offset, flag_count_);
    std::memcpy(run + RunHead::size, mask, no_nulls_.size());
    used_ += run_bytes_;
}

const std::uint8_t* NullRunWriter::open_mask() const {
    return reinterpret_cast<const std::uint8_t*>(&pending_[used_ - run_bytes_ + RunHead::size]);
}

void NullRunWriter::flush() {
    if (used_ == 0 || (used_ == run_bytes_ && !any_set(open_mask(), no_nulls_.size()))) return;
    finish();
    // The last run grows by rewriting its count, unless that could leave half of the count old.
    const auto last = static_cast<std::int64_t>(used_ - run_bytes_);
    const std::size_t kept = crosses_pages(offset_ + last + std::int64_t{count_offset}, 8) ? 0 : run_bytes_;
    std::memmove(pending_.data(), pending_.data() + last, kept);
    offset_ += static_cast<std::int64_t>(used_ - kept);
    used_ = kept;
}

void NullRunWriter::finish() { file_.write(offset_, {pending_.data(), used_}); }

NullRunReader::NullRunReader(const Descriptor& descriptor, const std::string& path)
    : descriptor_(descriptor),
      run_bytes_(RunHead::size + descriptor.mask_bytes()),
      page_runs_(std::max<std::size_t>(2, 8192 / run_bytes_)) {
    if (auto file = File::open_if_present(path)) file_ = std::make_shared<const File>(std::move(*file));
}

void NullRunReader::freeze() {
    if (!file_) return;
    frozen_runs_ = std::max<std::int64_t>(file_->size() - header_bytes, 0) / run_bytes_;
    if (frozen_runs_ == 0) return;
    last_run_.resize(run_bytes_);
    file_->read(header_bytes + static_cast<std::int64_t>((frozen_runs_ - 1) * run_bytes_), last_run_);
}

// A page is read with the next one's first run. If that exists, the runs before it no longer grow.
std::size_t NullRunReader::read_page(std::size_t page) {
    const std::size_t first = page * page_runs_;
    page_.resize((page_runs_ + 1) * run_bytes_);
    const std::size_t bytes =
        file_->read(header_bytes + static_cast<std::int64_t>(first * run_bytes_), page_);
    const std::size_t runs = std::min(bytes / run_bytes_, frozen_runs_ - first);
    if (runs > 0 && first + runs == frozen_runs_)
        std::ranges::copy(last_run_, &page_[(runs - 1) * run_bytes_]);
    return runs;
}

bool NullRunReader::read(std::int64_t first, std::size_t count, std::vector<std::uint8_t>& masks) {
    if (!file_) return false;
    const std::size_t size = descriptor_.mask_bytes();
    const std::int64_t end = first + static_cast<std::int64_t>(count);
    std::size_t page = std::ranges::upper_bound(page_starts_, first) - page_starts_.begin() - 1;
    std::int64_t start = page_starts_[page];
    bool found = false;
    while (true) {
        const std::size_t runs = read_page(page);
        for (std::size_t run = 0; run < std::min(runs, page_runs_); ++run) {
            const RunHead head(&page_[run * run_bytes_], descriptor_, *file_);
            if (head.gap) continue;
            const auto* mask =
                reinterpret_cast<const std::uint8_t*>(&page_[run * run_bytes_ + RunHead::size]);
            const std::int64_t stop = start + std::min(head.number, end - start);
            if (stop > first && any_set(mask, size)) {
                if (!std::exchange(found, true)) masks.assign(count * size, 0);
                repeat({mask, size}, masks.data(), std::max(start, first) - first, stop - first);
            }
            if (stop == end) return found;
            start = stop;
        }
        if (runs <= page_runs_) return found;
        if (++page == page_starts_.size()) page_starts_.push_back(start);
    }
}

}  // namespace rabbet::stream
