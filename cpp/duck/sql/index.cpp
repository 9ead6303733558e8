#include "duck/sql/index.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "duck/sql/numbers.hpp"
#include "duck/values.hpp"
#include "os/memory.hpp"

namespace rabbet::sql {

namespace {

constexpr std::int64_t max_rows = INT32_MAX;

bool is_text(Kind kind) { return kind == Kind::text || kind == Kind::bytes; }

std::uint64_t mixed(std::uint64_t bits) {
    const auto fold = [](std::uint64_t a, std::uint64_t b) {
        const unsigned __int128 product = static_cast<unsigned __int128>(a) * b;
        return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
    };
    return fold(fold(bits, 0x9E3779B97F4A7C15), 0xD6E8FEB86659FD93);
}

}  // namespace

Index::Index(const Connection& connection, const std::string& sql, const Arguments& parameters,
             const Signature& signature)
    : signature_(signature),
      key_kind_(signature.row.children[0].kind),
      table_type_{.kind = Kind::list, .optional = false, .children = {signature.row}, .field_names = {}},
      table_(table_type_) {
    const Detached detached;
    table_.reset(1);
    columns = table_.child(0).children;
    std::string key_name;
    {
        Turn turn(connection);
        Prepared statement(turn, sql);
        Result result(turn);
        statement.start(turn, parameters, result);
        const Reader reader(result, signature);
        key_name = reader.name(0);
        while (const Chunk chunk = result.fetch(turn)) {
            const auto count = static_cast<std::int64_t>(api().data_chunk_get_size(chunk.get()));
            if (rows + count > max_rows) throw SqlError("an index holds at most 2,147,483,647 rows");
            reader.copy(chunk.get(), table_.child(0), table_.append_list(0, count));
            rows += count;
            check_interrupt();
        }
    }
    arrange(key_name);
}

// Equal keys have equal codes, and for all but text the reverse holds too.
inline std::uint64_t Index::code(const Column& keys, std::int64_t row) const {
    if (key_kind_ == Kind::int64) [[likely]]
        return keys.at<std::uint64_t>(row);
    switch (key_kind_) {
        case Kind::boolean:
            return keys.at<std::uint8_t>(row);
        case Kind::date:
            return static_cast<std::uint64_t>(std::int64_t{keys.at<std::int32_t>(row)});
        case Kind::float64: {
            const double number = keys.at<double>(row) + 0.0;  // which turns -0.0 into 0.0
            return std::isnan(number) ? UINT64_MAX : std::bit_cast<std::uint64_t>(number);
        }
        case Kind::interval:
            return keys.at<Interval>(row).fixed_length();
        case Kind::text:
        case Kind::bytes:
            return std::hash<std::string_view>()(keys.at<Text>(row).view());
        default:
            return keys.at<std::uint64_t>(row);
    }
}

inline Index::Home Index::home(std::uint64_t code) const {
    if (way_ == Way::dense) return {.slot = code - least_, .tag = 0};
    const std::uint64_t hash = mixed(code);
    return {.slot = hash & (slots_.size() - 1), .tag = static_cast<std::uint32_t>(hash >> 32) & ~row_mask_};
}

inline std::size_t Index::probe(Home home, std::uint64_t code, const Column& keys, std::int64_t row) const {
    std::size_t slot = home.slot;
    if (way_ == Way::dense) return slot;
    const Column& own = *columns[0];
    for (; slots_[slot] != 0; slot = (slot + 1) & (slots_.size() - 1)) {
        if ((slots_[slot] & ~row_mask_) != home.tag) continue;
        const std::int64_t other = row_in(slot);
        const bool is_equal = is_text(key_kind_) ? own.at<Text>(other).view() == keys.at<Text>(row).view()
                                                 : this->code(own, other) == code;
        if (is_equal) break;
    }
    return slot;
}

// A large table gets huge pages where the system offers them, which spares most misses of the TLB.
void Index::make_slots(std::size_t count) {
    slots_.reserve(count);
    os::prefer_huge_pages(slots_.data(), count * sizeof(slots_[0]));
    slots_.resize(count);
    row_mask_ = static_cast<std::uint32_t>(std::bit_ceil(static_cast<std::uint64_t>(rows) + 1) - 1);
}

void Index::choose_way() {
    if (rows == 0 || is_text(key_kind_)) return;
    const std::uint64_t first = code(*columns[0], 0);
    std::int64_t least = INT64_MAX;
    std::int64_t greatest = INT64_MIN;
    bool is_consecutive = true;
    for (std::int64_t row = 0; row < rows; ++row) {
        const std::uint64_t each = code(*columns[0], row);
        is_consecutive &= each == first + row;
        least = std::min(least, static_cast<std::int64_t>(each));
        greatest = std::max(greatest, static_cast<std::int64_t>(each));
    }
    least_ = is_consecutive ? first : least;
    const std::uint64_t span = static_cast<std::uint64_t>(greatest) - least_;
    if (is_consecutive) {
        way_ = Way::consecutive;
    } else if (span < 4 * static_cast<std::uint64_t>(rows)) {
        way_ = Way::dense;
        make_slots(span + 1);
    }
}

void Index::arrange(const std::string& key_name) {
    choose_way();
    if (way_ == Way::consecutive) return;
    if (way_ == Way::hashed) make_slots(std::bit_ceil(2 * static_cast<std::size_t>(rows) + 1));
    const Column& keys = *columns[0];
    // A block's slots are fetched ahead, since each is likely to miss the cache.
    std::array<std::uint64_t, 32> codes{};
    for (std::int64_t first = 0; first < rows; first += std::ssize(codes)) {
        const std::int64_t count = std::min(std::ssize(codes), rows - first);
        for (std::int64_t i = 0; i < count; ++i) {
            codes[i] = code(keys, first + i);
            __builtin_prefetch(&slots_[home(codes[i]).slot]);
        }
        for (std::int64_t i = 0; i < count; ++i) {
            const Home start = home(codes[i]);
            std::uint32_t& slot = slots_[probe(start, codes[i], keys, first + i)];
            if (slot != 0) {
                throw SqlError("an index needs unique keys, and column \"" + key_name +
                               "\" has a duplicate: " + key_text(keys, first + i));
            }
            slot = start.tag | static_cast<std::uint32_t>(first + i + 1);
        }
    }
}

std::int64_t Index::find(const Column& key) const noexcept {
    if (!key.is_valid(0)) return -1;
    const std::uint64_t wanted = code(key, 0);
    const std::uint64_t distance = wanted - least_;
    if (way_ == Way::consecutive) {
        return std::cmp_less(distance, rows) ? static_cast<std::int64_t>(distance) : -1;
    }
    if (way_ == Way::dense && distance >= slots_.size()) return -1;
    return row_in(probe(home(wanted), wanted, key, 0));
}

std::string Index::key_text(const Column& keys, std::int64_t row) const {
    if (!keys.is_valid(row)) return "None";
    if (key_kind_ <= Kind::float64) return number_text(signature_.sql_types[0], keys, row);
    const duck::OwnedValue value = duck::value_at(signature_.row.children[0], keys, row);
    if (!value) return "?";
    const std::unique_ptr<char, void (*)(void*)> text(api().get_varchar(value.get()), api().free);
    return text.get();
}

}  // namespace rabbet::sql
