#include "kernel/output.hpp"

#include <algorithm>
#include <stdexcept>

namespace rabbet {

namespace {
constexpr std::size_t first_block_size = 512;
constexpr std::size_t last_block_size = std::size_t{16} << 10;
}  // namespace

void Output::adopt(std::unique_ptr<Output> child) {
    child_views_.push_back(child.get());
    owned_children_.push_back(std::move(child));
    children = child_views_.data();
}

void Output::reset(std::int64_t rows) {
    clear();
    resize(rows);
}

void Output::clear() {
    rows_ = capacity_ = 0;
    words_.clear();
    if (block_size_ != 0) release_blocks();
    free_ = {};
    block_size_ = 0;
    for (const auto& child : owned_children_) child->clear();
}

void Output::resize(std::int64_t rows) {
    if (rows > capacity_) {
        const std::int64_t capacity = std::max(rows, 2 * capacity_);
        reserve(capacity);
        words_.resize(word_count(capacity), all_valid);
        validity = words_.data();
        capacity_ = capacity;
    }
    rows_ = rows;
    if (type_.kind == Kind::record) {
        for (const auto& field : owned_children_) field->resize(rows);
    }
}

std::int64_t Output::append_list(std::int64_t row, std::int64_t length) {
    Output& elements = child(0);
    const std::int64_t offset = elements.rows_;
    elements.resize(offset + length);
    at<ListEntry>(row) = {.offset = offset, .length = length};
    return offset;
}

void Output::refill(std::size_t size) {
    if (size > Text::max_size) throw std::length_error("a str or bytes value must be smaller than 4 GiB");
    block_size_ = std::clamp(4 * block_size_, first_block_size, last_block_size);
    // A value that would leave much of a block unused gets one of its own size.
    const std::size_t granted = size > block_size_ / 4 ? size : block_size_;
    free_ = {new_block(granted), granted};
}

OwnedColumn::OwnedColumn(const Type& type) : Output(type) {
    for (const Type& child : type.children) adopt(std::make_unique<OwnedColumn>(child));
}

void OwnedColumn::reserve(std::int64_t capacity) {
    const std::size_t width = traits(type().kind).width;
    const std::size_t size = static_cast<std::size_t>(capacity) * width;
    if (size > storage_size_) {
        auto larger = std::make_unique_for_overwrite<char[]>(size);
        std::copy_n(storage_.get(), static_cast<std::size_t>(rows()) * width, larger.get());
        storage_ = std::move(larger);
        storage_size_ = size;
    }
    data = storage_.get();
}

std::size_t OwnedColumn::memory() const {
    std::size_t bytes = storage_size_ + block_bytes_;
    for (std::size_t i = 0; i < type().children.size(); ++i)
        bytes += static_cast<OwnedColumn&>(child(i)).memory();
    return bytes;
}

char* OwnedColumn::new_block(std::size_t size) {
    block_bytes_ += size;
    return blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
}

}  // namespace rabbet
