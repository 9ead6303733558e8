// TABLEFILE: the rows of a table, which a reader outside the engine gives out.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kernel/arrow.hpp"
#include "stream/source/open.hpp"

namespace rabbet::stream {

struct TableScan {
    // Has one column for each element of the stream, in their order, and numbers may be text. Asked again
    // after its end, it starts over. It is read and released under the engine's lock.
    ArrowArrayStream rows{};
    // Optional: the same rows, with numbers that the reader has parsed. It fails at anything unusual, and
    // `rows` then takes its place.
    ArrowArrayStream quick_rows{};
    char decimal_mark = '.';
};

// Takes an absolute path. The caller owns the result.
using TableReader = std::function<TableScan(const std::string& path, const Descriptor& descriptor)>;

std::unique_ptr<FileSource> table_source(const Descriptor& descriptor, const std::string& path,
                                         TableScan scan, Reading reading);

}  // namespace rabbet::stream
