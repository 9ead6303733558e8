// Packed records, as they lie on disk, and their conversion from and to columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "stream/record/block.hpp"
#include "stream/storage/descriptor.hpp"

namespace rabbet::stream {

// A view of consecutive records.
struct Rows {
    const std::byte* values = nullptr;    // Descriptor::size_bytes() for each
    const std::uint8_t* masks = nullptr;  // Descriptor::mask_bytes() for each; nullptr if nothing is NULL
    std::size_t count = 0;
};

// Memory for Rows to point into.
struct RowBuffer {
    std::vector<std::byte> values;
    std::vector<std::uint8_t> masks;
};

// Owns the columns of a Block.
class BlockBuffer {
  public:
    BlockBuffer(const Descriptor& descriptor, std::size_t capacity);
    Block block(std::size_t count) { return {columns_, count}; }

  private:
    std::vector<std::uint64_t> values_;
    std::vector<std::uint8_t> nulls_;
    std::vector<Column> columns_;
};

// The records from `retained_from` up to `count`.
struct Extent {
    std::int64_t retained_from = 0;
    std::int64_t count = 0;
};

// The stored records of one stream. Those from retained_from() up to count() can be read.
class Records {
  public:
    virtual ~Records() = default;

    virtual std::int64_t count() const = 0;
    virtual std::int64_t retained_from() const = 0;
    // Gives at least one record and at most `count`, which last until this object or the buffer is used
    // again.
    virtual Rows read(std::int64_t first, std::size_t count, RowBuffer& buffer) = 0;

    // Those of the records as they are now, whatever then happens to this object; by default a copy. The
    // descriptor must outlive the result. Until a snapshot is read, any threads may take further ones of it.
    virtual std::unique_ptr<Records> snapshot(const Descriptor& descriptor, Extent extent);
    // Whether this is a snapshot that may fail once the object that it was taken of is gone.
    virtual bool needs_origin() const { return false; }
};

inline bool is_null(const std::uint8_t* mask, std::size_t entry) {
    return (mask[entry / 8] >> (entry % 8)) & 1;
}

// Packed records are not aligned.
template <class T>
T load(const std::byte* address) {
    T value;
    std::memcpy(static_cast<void*>(&value), address, sizeof value);
    return value;
}

// The number of records that fill about `bytes`; at least 1.
std::size_t records_within(const Descriptor& descriptor, std::size_t bytes);

bool has_nulls(Block block);

// The bytes from one item to the next.
struct Strided {
    std::size_t to;
    std::size_t from;
};

void copy_strided(std::byte* to, const std::byte* from, Strided stride, std::size_t width, std::size_t count);

// These three work on `count` records of the block, from record `first`.
// Stores zeros (0/1 in a RATIONAL) in place of each NULL.
void pack_values(const Descriptor& descriptor, Block block, std::size_t first, std::size_t count,
                 std::byte* values);
void pack_masks(const Descriptor& descriptor, Block block, std::size_t first, std::size_t count,
                std::uint8_t* masks);
void unpack_values(const Descriptor& descriptor, const std::byte* values, Block block, std::size_t first,
                   std::size_t count);

}  // namespace rabbet::stream
