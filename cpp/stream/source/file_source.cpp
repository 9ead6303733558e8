#include "stream/source/file_source.hpp"

#include <cstring>

#include "stream/source/filler.hpp"

namespace rabbet::stream {

std::size_t FileSource::read(Block block) {
    if (failure_) std::rethrow_exception(failure_);
    for (Column& column : block.columns) column.has_nulls = false;
    std::size_t done = 0;
    if (!ended_) {
        try {
            fill(block, done);
        } catch (const Error&) {
            failure_ = std::current_exception();
            if (done == 0) throw;
            return done;
        }
        ended_ = done < block.count;
        if (ended_ && !wraps_) exhausted_at_ = delivered_ + static_cast<std::int64_t>(done);
        if (ended_) ++done;
    }
    for (std::size_t column = 0; column < block.columns.size() && done < block.count; ++column) {
        set_null(block, column, done, block.count - done);
    }
    delivered_ += static_cast<std::int64_t>(block.count);
    return block.count;
}

void FileSource::set_null(Block block, std::size_t column, std::size_t first, std::size_t count) const {
    const Column& target = block.columns[column];
    const std::size_t width = descriptor_.places()[column].width;
    std::memset(null_flags(block, column) + first, 1, count);
    std::memset(target.values + first * width, 0, count * width);
}

}  // namespace rabbet::stream
