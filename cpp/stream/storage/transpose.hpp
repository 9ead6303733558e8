// Between columns and packed records in one vectorized pass, for the usual signal: a few numbers of one size.
#pragma once

#include <cstddef>

#include "stream/record/block.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {

// Both move the block's records [first, first + count), or return false if theirs is no such layout.
bool transpose_to_records(const Descriptor& descriptor, Block block, std::size_t first, std::size_t count,
                          std::byte* records);
bool transpose_to_columns(const Descriptor& descriptor, const std::byte* records, Block block,
                          std::size_t first, std::size_t count);

}  // namespace rabbet::stream
