// Consecutive records of one stream as columns: what sources fill, and what sinks take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rabbet::stream {

// One element of each record. The column does not own its memory.
//
// Values lie back to back, Element::width bytes each, as on disk: a RATIONAL is a reduced Rational, and a
// STRING is padded with zeros. The elements of an array have a column each, with equal NULL flags.
struct Column {
    std::byte* values = nullptr;
    std::uint8_t* nulls = nullptr;  // a byte for each record: 1 for NULL, else 0
    bool has_nulls = false;         // if false, no record is NULL and `nulls` means nothing
};

// A Block to be filled comes with room for `count` values and `count` flags in each column. Whoever fills it
// sets has_nulls, writes the flags only where that is true, and leaves zeros (0/1 in a RATIONAL) under a
// NULL. In a Block that a Sink takes, anything may lie under a NULL.
struct Block {
    std::span<Column> columns;  // one for each element, in the record's order
    std::size_t count = 0;
};

}  // namespace rabbet::stream
