#include "stream/storage/snapshot.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace rabbet::stream {
namespace {

class CopiedRecords final : public Records {
  public:
    CopiedRecords(const Descriptor& descriptor, Extent extent, std::shared_ptr<const RowBuffer> rows)
        : descriptor_(descriptor), extent_(extent), rows_(std::move(rows)) {}

    std::int64_t count() const override { return extent_.count; }
    std::int64_t retained_from() const override { return extent_.retained_from; }

    Rows read(std::int64_t first, std::size_t count, RowBuffer& /*buffer*/) override {
        const std::size_t row = first - extent_.retained_from;
        return {&rows_->values[row * descriptor_.size_bytes()], &rows_->masks[row * descriptor_.mask_bytes()],
                count};
    }

    std::unique_ptr<Records> snapshot(const Descriptor& /*descriptor*/, Extent /*extent*/) override {
        return std::make_unique<CopiedRecords>(*this);
    }

  private:
    const Descriptor& descriptor_;
    Extent extent_;
    std::shared_ptr<const RowBuffer> rows_;
};

}  // namespace

std::unique_ptr<Records> Records::snapshot(const Descriptor& descriptor, Extent extent) {
    const auto total = static_cast<std::size_t>(extent.count - extent.retained_from);
    auto copy = std::make_shared<RowBuffer>();
    copy->values.resize(total * descriptor.size_bytes());
    copy->masks.resize(total * descriptor.mask_bytes());
    RowBuffer buffer;
    for (std::size_t done = 0; done < total;) {
        const Rows rows = read(extent.retained_from + static_cast<std::int64_t>(done),
                               std::min(total - done, records_within(descriptor, 1 << 20)), buffer);
        std::copy_n(rows.values, rows.count * descriptor.size_bytes(),
                    &copy->values[done * descriptor.size_bytes()]);
        if (rows.masks != nullptr) {
            std::copy_n(rows.masks, rows.count * descriptor.mask_bytes(),
                        &copy->masks[done * descriptor.mask_bytes()]);
        }
        done += rows.count;
    }
    return std::make_unique<CopiedRecords>(descriptor, extent, std::move(copy));
}

Extent RecordRange::within(const Records& records, const std::string& stream) const {
    const std::int64_t oldest = records.retained_from();
    const std::int64_t total = records.count();
    const std::int64_t start = first.value_or(oldest);
    if (start < oldest || start > total || count.value_or(0) < 0 || count.value_or(0) > total - start) {
        throw std::out_of_range("first=" + std::to_string(start) +
                                (count ? ", count=" + std::to_string(*count) : "") +
                                " is outside the retained records of '" + stream + "', " +
                                std::to_string(oldest) + " up to " + std::to_string(total));
    }
    return {start, count ? start + *count : total};
}

Snapshot::Snapshot(const std::string& stream, std::shared_ptr<const Descriptor> descriptor,
                   std::optional<Timeline> timeline, Records& source, RecordRange range)
    : descriptor(std::move(descriptor)),
      timeline(timeline),
      retained(source.count() - source.retained_from()),
      extent(range.within(source, stream)),
      records(source.snapshot(*this->descriptor, extent)) {}

}  // namespace rabbet::stream
