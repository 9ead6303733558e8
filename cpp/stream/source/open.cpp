#include "stream/source/open.hpp"

#include <algorithm>

#include "stream/source/file_source.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {
namespace {

// A file that wraps is held in memory if it and its records are no larger than this.
constexpr std::int64_t max_cycle_bytes = std::int64_t{64} << 10;

// Repeats the first `period` of `size` bytes until `size` is reached.
void tile(void* memory, std::size_t period, std::size_t size) {
    auto* bytes = static_cast<std::byte*>(memory);
    for (std::size_t done = period; done < size; done *= 2)
        std::memcpy(bytes + done, bytes, std::min(done, size - done));
}

// The records of a small file that wraps, such as a filter's coefficients, read only once.
class Cycle final : public Source {
  public:
    Cycle(const Descriptor& descriptor, Source& source, std::size_t period)
        : descriptor_(descriptor), buffer_(descriptor, period), records_(buffer_.block(period)) {
        if (source.read(records_) != period) throw DataError("a source file changed while it was opened");
    }

    std::size_t read(Block block) override {
        for (std::size_t index = 0; index < block.columns.size(); ++index) {
            const Column& from = records_.columns[index];
            Column& to = block.columns[index];
            repeat(to.values, from.values, descriptor_.places()[index].width, block.count);
            to.has_nulls = from.has_nulls;
            if (to.has_nulls) repeat(to.nulls, from.nulls, 1, block.count);
        }
        next_ = (next_ + block.count) % period();
        return block.count;
    }

    std::optional<std::int64_t> exhausted_at() const override { return std::nullopt; }
    std::size_t period() const override { return records_.count; }

  private:
    template <class Byte>
    void repeat(Byte* to, const Byte* from, std::size_t width, std::size_t count) const {
        const std::size_t head = std::min(count, period() - next_);
        std::memcpy(to, from + next_ * width, head * width);
        std::memcpy(to + head * width, from, std::min(count - head, next_) * width);
        tile(to, period() * width, count * width);
    }

    const Descriptor& descriptor_;
    BlockBuffer buffer_;
    Block records_;
    std::size_t next_ = 0;
};

// The number of records until one ends with the file, or 0 if they are too many or cannot be read.
std::size_t find_period(const Descriptor& descriptor, FileSource& source) {
    BlockBuffer buffer(descriptor, 1);
    try {
        for (std::size_t period = 1; period <= records_within(descriptor, max_cycle_bytes); ++period) {
            source.read(buffer.block(1));
            if (source.at_end()) return period;
        }
    } catch (const DataError&) {
        return 0;  // the plan meets the error again, in the slot that reads the token
    }
    return 0;
}

}  // namespace

std::unique_ptr<Source> open_source(const Descriptor& descriptor, File file, Reading reading) {
    const auto make = reading.kind == SourceKind::text_file ? text_source : binary_source;
    if (!reading.wraps) return make(descriptor, std::move(file), reading);
    return open_source(descriptor, file.size(), reading.wraps,
                       [&] { return make(descriptor, File::open(file.path()), reading); });
}

std::unique_ptr<Source> open_source(const Descriptor& descriptor, std::int64_t file_bytes, bool wraps,
                                    const std::function<std::unique_ptr<FileSource>()>& open) {
    const std::size_t period = wraps && file_bytes <= max_cycle_bytes ? find_period(descriptor, *open()) : 0;
    std::unique_ptr<FileSource> source = open();
    if (period == 0) return source;
    return std::make_unique<Cycle>(descriptor, *source, period);
}

}  // namespace rabbet::stream
