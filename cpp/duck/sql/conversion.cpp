#include "duck/sql/conversion.hpp"

#include <algorithm>

#include "duck/sql/numbers.hpp"

namespace rabbet::sql {

namespace {

constexpr std::int64_t microseconds_per_day = 86'400'000'000;

[[noreturn]] void refuse_null() { throw Mismatch("has a NULL. To accept that, write its type as T | None"); }

// Converts rows that are all valid.
class Run {
  public:
    Run(const Rows& rows, Output& target, std::int64_t at, const SqlType* stored)
        : rows_(rows), source_(rows.column), target_(target), shift_(at - rows.begin), stored_(stored) {}

    void convert() const;

  private:
    // Calls `function` with each row of the source and its row in the target.
    template <class Function>
    void for_each(Function function) const {
        const std::int64_t end = rows_.begin + rows_.count;
        const std::int64_t shift = shift_;
        for (std::int64_t row = rows_.begin; row < end; ++row) function(row, row + shift);
    }

    [[nodiscard]] std::string target_name() const {
        return stored_ != nullptr ? stored_->name() : target_.type().sql();
    }
    [[nodiscard]] const SqlType* stored_child(std::size_t index) const {
        return stored_ != nullptr ? &stored_->children[index] : nullptr;
    }
    [[noreturn]] void refuse_value(const std::string& value) const {
        throw Mismatch("has " + value + ", which does not convert to " + target_name() + " without loss");
    }
    [[noreturn]] void refuse_number(std::int64_t row) const {
        refuse_value("the value " + number_text(rows_.type, source_, row));
    }

    template <class From, class To>
    void convert_numbers() const;
    template <class To>
    void convert_numbers() const;
    void convert_to_decimals() const;
    void convert_text() const;
    void convert_moments() const;
    void convert_intervals() const;
    void convert_lists() const;
    void convert_records() const;

    const Rows& rows_;
    const Column& source_;
    Output& target_;
    std::int64_t shift_;
    const SqlType* stored_;
};

bool converts(Family family, Kind kind) {
    switch (kind) {
        case Kind::boolean:
            return family == Family::boolean;
        case Kind::text:
            return family == Family::text || family == Family::label;
        case Kind::bytes:
            return family == Family::bytes;
        case Kind::date:
        case Kind::timestamp:
            return family == Family::moment;
        case Kind::interval:
            return family == Family::interval;
        case Kind::list:
            return family == Family::list || family == Family::array;
        case Kind::record:
            return family == Family::record;
        default:
            return family <= Family::decimal;
    }
}

void Run::convert() const {
    const Kind kind = target_.type().kind;
    if (stored_ != nullptr && stored_->family == Family::decimal && rows_.type.family <= Family::text) {
        convert_to_decimals();
        return;
    }
    if (!converts(rows_.type.family, kind)) {
        const std::string clash = rows_.type.name() + ", which does not convert to " + target_name();
        throw Mismatch(stored_ != nullptr ? "is given " + clash : "is " + clash + ". Cast it in the query");
    }
    if (kind <= Kind::float64) {
        with_number_type(kind, [this]<class To>(To) { convert_numbers<To>(); });
    } else if (kind == Kind::text || kind == Kind::bytes) {
        convert_text();
    } else if (kind == Kind::interval) {
        convert_intervals();
    } else if (kind == Kind::list) {
        convert_lists();
    } else if (kind == Kind::record) {
        convert_records();
    } else {
        convert_moments();
    }
}

template <class From, class To>
void Run::convert_numbers() const {
    const From* source = &source_.at<From>(0);
    To* target = &target_.at<To>(0);
    if constexpr (std::is_same_v<From, To>) {
        std::copy_n(source + rows_.begin, rows_.count, target + rows_.begin + shift_);
    } else {
        // A FLOAT column is expected to round, as long as the number stays finite.
        const bool may_round =
            std::is_same_v<From, double> && std::is_same_v<To, float> && stored_ != nullptr;
        for_each([&](std::int64_t row, std::int64_t at) {
            if (convert_exactly(source[row], target[at])) return;
            if (!may_round || std::isinf(target[at])) refuse_number(row);
        });
    }
}

template <class To>
void Run::convert_numbers() const {
    if (rows_.type.family == Family::decimal) {
        for_each([this](std::int64_t row, std::int64_t at) {
            if (!Decimal(rows_.type, source_, row).convert(target_.at<To>(at))) refuse_number(row);
        });
    } else {
        with_number_type(rows_.type.storage.value_or(Kind::boolean),
                         [this]<class From>(From) { convert_numbers<From, To>(); });
    }
}

// As text, since DuckDB's cast from DOUBLE invents digits.
void Run::convert_to_decimals() const {
    for_each([this](std::int64_t row, std::int64_t at) {
        const bool is_text = rows_.type.family == Family::text;
        const std::string digits =
            is_text ? std::string(source_.at<Text>(row).view()) : plain_digits(rows_.type, source_, row);
        if (!fits_decimal(digits, *stored_))
            refuse_value("the value " + (is_text ? digits : number_text(rows_.type, source_, row)));
        target_.write_text(at, digits);
    });
}

void Run::convert_text() const {
    const auto label = [this](std::int64_t row) -> std::string_view {
        const auto number = [&]<class T>(T) { return static_cast<std::size_t>(source_.at<T>(row)); };
        return rows_.type.names[with_number_type(rows_.type.storage.value_or(Kind::uint8), number)];
    };
    const bool is_from_labels = rows_.type.family == Family::label;
    const bool is_to_labels = stored_ != nullptr && stored_->family == Family::label;
    for_each([&](std::int64_t row, std::int64_t at) {
        const std::string_view text = is_from_labels ? label(row) : source_.at<Text>(row).view();
        if (is_to_labels && std::ranges::find(stored_->names, text) == stored_->names.end()) {
            throw Mismatch("is given '" + std::string(text) + "', which is not a label of its ENUM");
        }
        target_.write_text(at, text);
    });
}

// The value in its own unit. Infinity is the largest one.
std::int64_t finite_moment(const Rows& rows, std::int64_t row) {
    const bool is_date = rows.type.storage == Kind::int32;
    const std::int64_t value =
        is_date ? rows.column.at<std::int32_t>(row) : rows.column.at<std::int64_t>(row);
    const std::int64_t infinity = is_date ? INT32_MAX : INT64_MAX;
    if (value >= infinity || value <= -infinity) throw Mismatch("has an infinite date or time");
    return value;
}

// Empty unless it is a whole, finite number of the other unit.
std::optional<std::int64_t> in_unit(std::int64_t value, std::int64_t unit, std::int64_t other) {
    if (unit == other) return value;
    if (unit < other)
        return value % (other / unit) == 0 ? std::optional(value / (other / unit)) : std::nullopt;
    return __builtin_mul_overflow(value, unit / other, &value) ? std::nullopt : std::optional(value);
}

void Run::convert_moments() const {
    const bool is_to_dates = target_.type().kind == Kind::date;
    const std::int64_t unit = is_to_dates ? 1000 * microseconds_per_day : 1000;
    for_each([&](std::int64_t row, std::int64_t at) {
        const auto value = in_unit(finite_moment(rows_, row), rows_.type.nanoseconds, unit);
        if (!value || (stored_ != nullptr && !in_unit(*value, unit, stored_->nanoseconds))) {
            refuse_value("a " + rows_.type.name());
        }
        if (is_to_dates) {
            if (!convert_exactly(*value, target_.at<std::int32_t>(at)))
                refuse_value("a " + rows_.type.name());
        } else {
            target_.at<std::int64_t>(at) = *value;
        }
    });
}

void Run::convert_intervals() const {
    for_each([this](std::int64_t row, std::int64_t at) {
        const auto [months, days, microseconds] = source_.at<Interval>(row);
        if (months != 0) throw Mismatch("has an interval with months, whose length varies");
        const __int128 total = static_cast<__int128>(days) * microseconds_per_day + microseconds;
        if (total > INT64_MAX || total < -INT64_MAX) throw Mismatch("has an interval that is out of range");
        const auto [whole, rest] = std::div(static_cast<std::int64_t>(total), microseconds_per_day);
        target_.at<Interval>(at) = {0, static_cast<std::int32_t>(whole), rest};
    });
}

void Run::convert_lists() const {
    const std::int64_t fixed = rows_.type.length;
    for_each([&](std::int64_t row, std::int64_t at) {
        const auto [first, length] = fixed != 0 ? ListEntry{row * fixed, fixed} : source_.at<ListEntry>(row);
        if (stored_ != nullptr && stored_->length != 0 && stored_->length != length) {
            refuse_value("a list of length " + std::to_string(length));
        }
        const std::int64_t offset = target_.append_list(at, length);
        sql::convert({rows_.type.children[0], *source_.children[0], first, length}, target_.child(0), offset,
                     stored_child(0));
    });
}

void Run::convert_records() const {
    const std::vector<std::string>& names = target_.type().field_names;
    if (stored_ != nullptr && rows_.type.names.size() > names.size())
        refuse_value("a record with more fields");
    for (std::size_t i = 0; i < names.size(); ++i) {
        const auto found = find_name(rows_.type.names, names[i]);
        if (!found) throw Mismatch("has a record without the field \"" + names[i] + "\"");
        sql::convert({rows_.type.children[*found], *source_.children[*found], rows_.begin, rows_.count},
                     target_.child(i), rows_.begin + shift_, stored_child(i));
    }
}

}  // namespace

void convert(const Rows& rows, Output& target, std::int64_t at, const SqlType* stored) {
    if (rows.count == 0) return;
    if (rows.column.has_no_null(rows.begin, rows.count)) {
        Run(rows, target, at, stored).convert();
        return;
    }
    if (!target.type().optional) refuse_null();
    const std::int64_t end = rows.begin + rows.count;
    for (std::int64_t row = rows.begin; row < end; ++row) {
        const std::int64_t first = row;
        while (row < end && rows.column.is_valid(row)) ++row;
        if (row != first) {
            Run({rows.type, rows.column, first, row - first}, target, at + first - rows.begin, stored)
                .convert();
        }
        if (row != end) target.set_null(at + row - rows.begin);
    }
}

bool can_stay_as_they_are(const SqlType& type, const Type& target) {
    return target.kind < Kind::interval && type.is(target.kind);
}

void check_as_they_are(const Rows& rows, const Type& target) {
    if (!target.optional && !rows.column.has_no_null(rows.begin, rows.count)) refuse_null();
    if (rows.type.family != Family::moment) return;
    for (std::int64_t row = rows.begin; row < rows.begin + rows.count; ++row) {
        if (rows.column.is_valid(row)) finite_moment(rows, row);
    }
}

}  // namespace rabbet::sql
