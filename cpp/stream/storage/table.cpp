#include "stream/storage/table.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "stream/record/characters.hpp"

namespace rabbet::stream {
namespace {

// What is read at once stays in the second-level cache while it is taken apart.
constexpr std::size_t cached_bytes = std::size_t{128} << 10;
// A string can grow threefold, and its offsets have 32 bits.
constexpr std::size_t max_batch_bytes = std::size_t{512} << 20;

// The first of each name keeps it.
std::vector<std::string> distinct_in_any_case(std::vector<std::string> names) {
    std::unordered_set<std::string> taken;
    std::vector<std::string*> repeated;
    for (std::string& name : names) {
        if (!taken.insert(lowered(name)).second) repeated.push_back(&name);
    }
    std::unordered_map<std::string, std::size_t> last_numbers;
    for (std::string* name : repeated) {
        const std::string stem = *name + '_';
        std::size_t& number = last_numbers[lowered(stem)];
        do {
            *name = stem + std::to_string(++number);
        } while (!taken.insert(lowered(*name)).second);
    }
    return names;
}

ArrowValues indices_from(std::int64_t first, std::size_t count) {
    os::Pages memory(count * sizeof(std::int64_t));
    auto* indices = reinterpret_cast<std::int64_t*>(memory.data());
    std::iota(indices, indices + count, first);
    return arrow_values(count, parts(std::move(memory)));
}

// The product is exact below 2^53, so that the one division gives the nearest double.
ArrowValues times_from(const std::optional<Timeline>& timeline, std::int64_t first, std::size_t count) {
    const auto [interval, origin] = timeline.value_or(Timeline{});
    const auto start = static_cast<double>(first) + static_cast<double>(origin);
    const auto numerator = static_cast<double>(interval.numerator());
    const auto denominator = static_cast<double>(interval.denominator());
    os::Pages memory(count * sizeof(double));
    auto* times = reinterpret_cast<double*>(memory.data());
    const auto end = static_cast<std::int32_t>(count);
    for (std::int32_t i = 0; i < end; ++i) times[i] = (start + i) * numerator / denominator;
    ArrowValues values = arrow_values(count, parts(std::move(memory)));
    if (timeline) return values;
    std::vector<std::uint8_t> nulls(count, 1);
    nulls.resize((count + 7) / 8 * 8);
    set_nulls(values, nulls);
    return values;
}

}  // namespace

class RecordTable::Reader final : public BatchReader {
  public:
    Reader(const RecordTable& table, Columns columns, std::size_t batch_rows)
        : table_(table),
          descriptor_(*table.snapshot_.descriptor),
          records_(table.snapshot_.reader()),
          columns_(std::move(columns)),
          batch_rows_(batch_rows) {}

    ArrowValues read(std::int64_t first, std::int64_t count) override {
        const std::size_t length = std::min<std::size_t>(count, batch_rows_);
        first += table_.snapshot_.extent.retained_from;
        std::vector<FieldBuilder> builders = read_fields(first, length);
        auto builder = builders.begin();
        std::vector<ArrowValues> columns;
        for (const std::size_t column : columns_) {
            if (column < table_.fields_.size()) {
                columns.push_back((builder++)->finish());
            } else if (column == table_.fields_.size()) {
                columns.push_back(indices_from(first, length));
            } else {
                columns.push_back(times_from(table_.snapshot_.timeline, first, length));
            }
        }
        return arrow_values(length, {}, std::move(columns));
    }

  private:
    std::vector<FieldBuilder> read_fields(std::int64_t first, std::size_t length) {
        std::vector<FieldBuilder> builders;
        for (const std::size_t column : columns_) {
            if (column >= table_.fields_.size()) continue;
            const auto [entry, offset] = table_.fields_[column];
            builders.emplace_back(descriptor_, entry, offset, table_.rationals_, length);
        }
        const std::size_t chunk = std::bit_floor(records_within(descriptor_, cached_bytes));
        for (std::size_t done = 0; done < length && !builders.empty();) {
            const Rows rows = records_->read(first + static_cast<std::int64_t>(done),
                                             std::min(chunk, length - done), buffer_);
            for (FieldBuilder& builder : builders) builder.append(rows);
            done += rows.count;
        }
        return builders;
    }

    const RecordTable& table_;
    const Descriptor& descriptor_;
    std::unique_ptr<Records> records_;
    Columns columns_;
    std::size_t batch_rows_;
    RowBuffer buffer_;
};

RecordTable::RecordTable(Snapshot snapshot, Rationals rationals)
    : snapshot_(std::move(snapshot)), rationals_(rationals) {
    const std::vector<Entry>& entries = snapshot_.descriptor->entries();
    for (std::size_t index = 0; index < entries.size(); ++index) {
        if (!entries[index].is_data()) continue;
        fields_.push_back({index, snapshot_.descriptor->byte_offset(index)});
        names_.push_back(entries[index].name);
    }
    names_.insert(names_.end(), {"record_index", "record_time"});
}

TableShape RecordTable::shape() const {
    std::vector<ArrowType> types;
    for (std::string& name : distinct_in_any_case(names_))
        types.push_back(type_of(types.size(), std::move(name)));
    return {arrow_type("+s", "", std::move(types)), snapshot_.retained};
}

std::unique_ptr<BatchReader> RecordTable::reader(const Columns& columns) const {
    // Wide records leave the cache rather than come in handfuls.
    constexpr std::size_t few_rows = 2048;
    constexpr std::size_t many_rows = 8192;
    const Descriptor& descriptor = *snapshot_.descriptor;
    const std::size_t rows = std::clamp(records_within(descriptor, cached_bytes), few_rows, many_rows);
    return std::make_unique<Reader>(*this, columns,
                                    std::bit_floor(std::min(rows, records_within(descriptor, 16 << 20))));
}

RecordTable::Columns RecordTable::columns(const FieldNames& names) const {
    Columns columns(names ? 0 : fields_.size());
    std::iota(columns.begin(), columns.end(), 0);
    if (!names) return columns;
    if (names->empty()) throw std::invalid_argument("fields must name at least one field");
    std::unordered_map<std::string_view, std::size_t> known;
    for (std::size_t column = 0; column < names_.size(); ++column) known.emplace(names_[column], column);
    for (const std::string& name : *names) {
        const auto found = known.find(name);
        if (found == known.end()) throw KeyError(name);
        columns.push_back(found->second);
    }
    return columns;
}

ArrowType RecordTable::schema(const Columns& columns) const {
    std::vector<ArrowType> types;
    for (const std::size_t column : columns) types.push_back(type_of(column, names_[column]));
    return arrow_type("+s", "", std::move(types));
}

std::vector<ArrowValues> RecordTable::batches(const Columns& columns) const {
    Reader reader(*this, columns, records_within(*snapshot_.descriptor, max_batch_bytes));
    const std::int64_t rows = snapshot_.extent.count - snapshot_.extent.retained_from;
    std::vector<ArrowValues> batches;
    std::int64_t done = 0;
    do {
        done += batches.emplace_back(reader.read(done, rows - done)).length;
    } while (done < rows);
    return batches;
}

ArrowType RecordTable::type_of(std::size_t column, std::string name) const {
    if (column >= fields_.size()) return arrow_type(column == fields_.size() ? "l" : "g", std::move(name));
    return field_type(snapshot_.descriptor->entries()[fields_[column].entry], std::move(name), rationals_);
}

}  // namespace rabbet::stream
