#include "stream/storage/rows.hpp"

#include <algorithm>
#include <bit>

#include "stream/record/rational.hpp"
#include "stream/storage/transpose.hpp"

namespace rabbet::stream {
namespace {

static_assert(std::endian::native == std::endian::little, "records are stored as they lie in memory");

// Each column makes a pass over the packed records, so they go in tiles that fit the first-level cache.
std::size_t tile_size(const Descriptor& descriptor) {
    if (descriptor.places().size() == 1) return SIZE_MAX / 2;
    return std::max<std::size_t>(16, records_within(descriptor, 16384));
}

[[gnu::always_inline]] inline void copy_each(std::byte* to, const std::byte* from, Strided stride,
                                             std::size_t width, std::size_t count) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i * stride.to, from + i * stride.from, width);
}

// NULLs come at random, so this has no branch.
template <class Word>
void blank_words(std::byte* values, std::size_t stride, const std::uint8_t* nulls, std::size_t count,
                 Word blank) {
    for (std::size_t i = 0; i < count; ++i) {
        const Word keep = static_cast<Word>(nulls[i]) - 1;
        const Word word = (load<Word>(values + i * stride) & keep) | (blank & ~keep);
        std::memcpy(values + i * stride, &word, sizeof word);
    }
}

void blank_nulls(Element element, std::byte* values, std::size_t stride, const std::uint8_t* nulls,
                 std::size_t count) {
    if (element.width == 4) {
        blank_words<std::uint32_t>(values, stride, nulls, count, 0);
    } else if (element.width == 8) {
        const auto blank = element.type == FieldType::rational ? std::bit_cast<std::uint64_t>(Rational{}) : 0;
        blank_words<std::uint64_t>(values, stride, nulls, count, blank);
    } else {
        for (std::size_t i = 0; i < count; ++i) {
            if (nulls[i]) std::memset(values + i * stride, 0, element.width);
        }
    }
}

}  // namespace

BlockBuffer::BlockBuffer(const Descriptor& descriptor, std::size_t capacity)
    : nulls_(descriptor.places().size() * capacity) {
    const std::size_t aligned = (capacity + 7) / 8 * 8;
    values_.resize(descriptor.size_bytes() * aligned / 8);
    auto* values = reinterpret_cast<std::byte*>(values_.data());
    for (const Place& place : descriptor.places()) {
        columns_.push_back({values + place.offset * aligned, nulls_.data() + columns_.size() * capacity});
    }
}

std::size_t records_within(const Descriptor& descriptor, std::size_t bytes) {
    return std::max<std::size_t>(1, bytes / descriptor.size_bytes());
}

bool has_nulls(Block block) { return std::ranges::any_of(block.columns, &Column::has_nulls); }

// A constant width turns each copy into one move.
void copy_strided(std::byte* to, const std::byte* from, Strided stride, std::size_t width,
                  std::size_t count) {
    if (stride.to == stride.from) {
        std::memcpy(to, from, count * width);
    } else if (width == 1) {
        copy_each(to, from, stride, 1, count);
    } else if (width == 4) {
        copy_each(to, from, stride, 4, count);
    } else if (width == 8) {
        copy_each(to, from, stride, 8, count);
    } else {
        copy_each(to, from, stride, width, count);
    }
}

void pack_values(const Descriptor& descriptor, Block block, std::size_t first, std::size_t count,
                 std::byte* values) {
    if (!has_nulls(block) && transpose_to_records(descriptor, block, first, count, values)) return;
    const std::size_t stride = descriptor.size_bytes();
    const std::size_t tile = tile_size(descriptor);
    for (std::size_t done = 0; done < count; done += tile) {
        const std::size_t size = std::min(tile, count - done);
        const Column* column = block.columns.data();
        for (const Place& place : descriptor.places()) {
            std::byte* to = values + done * stride + place.offset;
            copy_strided(to, column->values + (first + done) * place.width, {stride, place.width},
                         place.width, size);
            if (column->has_nulls) blank_nulls(place, to, stride, column->nulls + first + done, size);
            ++column;
        }
    }
}

void pack_masks(const Descriptor& descriptor, Block block, std::size_t first, std::size_t count,
                std::uint8_t* masks) {
    const std::size_t stride = descriptor.mask_bytes();
    std::memset(masks, 0, count * stride);
    for (std::size_t index = 0; index < block.columns.size(); ++index) {
        if (!block.columns[index].has_nulls) continue;
        const std::size_t entry = descriptor.places()[index].entry;
        const std::uint8_t* nulls = block.columns[index].nulls + first;
        for (std::size_t i = 0; i < count; ++i) masks[i * stride + entry / 8] |= nulls[i] << (entry % 8);
    }
}

void unpack_values(const Descriptor& descriptor, const std::byte* values, Block block, std::size_t first,
                   std::size_t count) {
    if (transpose_to_columns(descriptor, values, block, first, count)) return;
    const std::size_t stride = descriptor.size_bytes();
    const std::size_t tile = tile_size(descriptor);
    for (std::size_t done = 0; done < count; done += tile) {
        const Column* column = block.columns.data();
        for (const Place& place : descriptor.places()) {
            copy_strided(column->values + (first + done) * place.width, values + done * stride + place.offset,
                         {place.width, stride}, place.width, std::min(tile, count - done));
            ++column;
        }
    }
}

}  // namespace rabbet::stream
