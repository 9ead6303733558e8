#include "stream/storage/record.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace rabbet::stream {

Record::Record(std::shared_ptr<const Descriptor> descriptor, std::int64_t index, Rows rows, std::size_t row)
    : descriptor_(std::move(descriptor)),
      index_(index),
      bytes_(reinterpret_cast<const char*>(rows.values) + row * descriptor_->size_bytes(),
             descriptor_->size_bytes()) {
    if (rows.masks == nullptr) return;
    bytes_.append(reinterpret_cast<const char*>(rows.masks) + row * descriptor_->mask_bytes(),
                  descriptor_->mask_bytes());
}

Cell Record::operator[](std::size_t element) const {
    const Place& place = descriptor_->places()[element];
    const auto* mask = reinterpret_cast<const std::uint8_t*>(bytes_.data()) + descriptor_->size_bytes();
    if (bytes_.size() > descriptor_->size_bytes() && is_null(mask, place.entry)) return {};
    const char* text = &bytes_[place.offset];
    const auto* value = reinterpret_cast<const std::byte*>(text);
    switch (place.type) {
        case FieldType::byte:
            return std::int64_t{load<std::uint8_t>(value)};
        case FieldType::integer:
            return std::int64_t{load<std::int32_t>(value)};
        case FieldType::uint:
            return std::int64_t{load<std::uint32_t>(value)};
        case FieldType::rational:
            if (load<Rational>(value).denominator < 1)
                throw StorageError("a stored RATIONAL has a denominator below 1");
            return load<Rational>(value);
        case FieldType::float32:
            return double{load<float>(value)};
        case FieldType::float64:
            return load<double>(value);
        default:
            return std::string_view(text, strnlen(text, place.width));
    }
}

std::vector<Record> copy_records(const std::shared_ptr<const Descriptor>& descriptor, Records& records,
                                 std::int64_t first, std::size_t count) {
    const std::int64_t total = records.count();
    const std::int64_t start = first < 0 ? first + total : first;
    if (start < 0 || start >= total) {
        throw std::out_of_range("record " + std::to_string(first) + " is out of range: there are " +
                                std::to_string(total));
    }
    if (start < records.retained_from()) {
        throw std::out_of_range("record " + std::to_string(first) + " is no longer retained: the oldest is " +
                                std::to_string(records.retained_from()));
    }
    RowBuffer buffer;
    count = std::min({count, static_cast<std::size_t>(total - start), records_within(*descriptor, 65536)});
    const Rows rows = records.read(start, std::max<std::size_t>(count, 1), buffer);
    std::vector<Record> copies;
    copies.reserve(rows.count);
    for (std::size_t row = 0; row < rows.count; ++row) {
        copies.emplace_back(descriptor, start + static_cast<std::int64_t>(row), rows, row);
    }
    return copies;
}

}  // namespace rabbet::stream
