// BINFILE: packed records, back to back.
#include <algorithm>

#include "stream/source/file_source.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{64} << 10;
constexpr std::string_view numpy_mark = "\x93NUMPY";
constexpr std::size_t least_direct_bytes = 4096;

class BinarySource final : public FileSource {
  public:
    BinarySource(const Descriptor& descriptor, File file, bool wraps)
        : FileSource(descriptor, wraps),
          file_(std::move(file)),
          record_bytes_(descriptor.size_bytes()),
          buffer_(records_within(descriptor, std::min<std::size_t>(file_.size(), buffer_bytes)) *
                  record_bytes_) {}

    bool at_end() override { return waiting_ == 0 && !refill(); }

  private:
    void fill(Block block, std::size_t& done) override {
        while (done < block.count) {
            const std::size_t got = deliver(block, done);
            done += got;
            if (got > 0) continue;
            if (!wraps() || offset_ == 0) {
                for (std::size_t column = 0; column < block.columns.size(); ++column)
                    set_null(block, column, done);
                return;
            }
            offset_ = 0;
        }
    }

    std::size_t deliver(Block block, std::size_t first) {
        const std::size_t wanted = block.count - first;
        if (waiting_ == 0 && block.columns.size() == 1 && wanted * record_bytes_ >= least_direct_bytes) {
            return read_records({block.columns[0].values + first * record_bytes_, wanted * record_bytes_});
        }
        if (at_end()) return 0;
        const std::size_t count = std::min(wanted, waiting_);
        unpack_values(descriptor(), next_, block, first, count);
        next_ += count * record_bytes_;
        waiting_ -= count;
        return count;
    }

    bool refill() {
        waiting_ = read_records(buffer_);
        next_ = buffer_.data();
        return waiting_ > 0;
    }

    std::size_t read_records(std::span<std::byte> bytes) {
        const std::size_t count = file_.read(offset_, bytes) / record_bytes_;
        offset_ += static_cast<std::int64_t>(count * record_bytes_);
        return count;
    }

    File file_;
    std::size_t record_bytes_;
    std::int64_t offset_ = 0;
    std::vector<std::byte> buffer_;
    const std::byte* next_ = nullptr;
    std::size_t waiting_ = 0;  // records from next_ on
};

}  // namespace

std::unique_ptr<FileSource> binary_source(const Descriptor& descriptor, File file, Reading reading) {
    if (file.read_text(numpy_mark.size()) == numpy_mark) {
        throw DataError("'" + file.path() +
                        "' is a .npy file, and a BINFILE has no header. Save it with ndarray.tofile");
    }
    return std::make_unique<BinarySource>(descriptor, std::move(file), reading.wraps);
}

}  // namespace rabbet::stream
