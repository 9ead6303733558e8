#include "stream/exec/columns.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "kernel/bits.hpp"
#include "stream/exec/apply.hpp"

namespace rabbet::stream::exec {
namespace {

// Calls visit with a value of the C++ type.
template <class Visit>
auto with_field_type(FieldType type, Visit visit) {
    if (type == FieldType::byte) return visit(std::uint8_t{});
    if (type == FieldType::integer) return visit(std::int32_t{});
    return type == FieldType::uint ? visit(std::uint32_t{}) : visit(double{});
}

bool has_same_layout(FieldType type, Kind kind) {
    constexpr std::pair<FieldType, Kind> pairs[] = {{FieldType::byte, Kind::uint8},
                                                    {FieldType::integer, Kind::int32},
                                                    {FieldType::uint, Kind::uint32},
                                                    {FieldType::float32, Kind::float32},
                                                    {FieldType::float64, Kind::float64}};
    return std::ranges::find(pairs, std::pair(type, kind)) != std::end(pairs);
}

// A double for an integer type is whole.
template <class Target, class Source>
bool fits(Source value) {
    using Limits = std::numeric_limits<Target>;
    if constexpr (std::is_same_v<Target, bool>) {
        return true;
    } else if constexpr (std::is_floating_point_v<Target>) {
        return std::isinf(static_cast<Target>(value)) == std::isinf(value);
    } else if constexpr (std::is_floating_point_v<Source>) {
        return value >= static_cast<Source>(Limits::min()) && value <= static_cast<Source>(Limits::max());
    } else {
        return std::in_range<Target>(value);
    }
}

// Returns whether all fit. Otherwise those that do not are garbage.
template <class Target, class Source>
bool convert_all(const Source* __restrict values, std::size_t count, Target* __restrict out) {
    if constexpr (sizeof(Source) == 8 && sizeof(Target) == 4 && std::is_integral_v<Source>) {
        // Every CPU has vector instructions for this form of the test.
        constexpr auto lowest = static_cast<std::uint64_t>(std::numeric_limits<Target>::min());
        std::uint64_t beyond = 0;
        for (std::size_t i = 0; i < count; ++i) {
            beyond |= static_cast<std::uint64_t>(values[i]) - lowest;
            out[i] = static_cast<Target>(values[i]);
        }
        return beyond >> 32 == 0;
    } else {
        unsigned misfits = 0;
        for (std::size_t i = 0; i < count; ++i) {
            misfits |= !fits<Target>(values[i]);
            out[i] = static_cast<Target>(fits<Target>(values[i]) ? values[i] : 0);
        }
        return misfits == 0;
    }
}

struct Outlier {
    std::size_t row;
    std::string value;
};

// Converts the values. Returns the first that does not fit and matters.
template <class Target, class Source, class Matters>
std::optional<Outlier> convert_or_name(const void* source, std::size_t count, void* out, Matters matters) {
    const auto* values = static_cast<const Source*>(source);
    if (convert_all(values, count, static_cast<Target*>(out))) return {};
    for (std::size_t row = 0; row < count; ++row) {
        if (fits<Target>(values[row]) || !matters(row)) continue;
        char digits[32];
        return Outlier{row, {digits, std::to_chars(digits, std::end(digits), +values[row]).ptr}};
    }
    return {};
}

// Clears the bits of the rows whose flag is set. It reads flags up to the next multiple of 64.
void clear_flagged(const std::uint8_t* flags, std::span<ValidityWord> words) {
    for (ValidityWord& word : words) {
        for (int shift = 0; shift < word_bits; shift += 8, flags += 8) {
            std::uint64_t eight = 0;
            std::memcpy(&eight, flags, sizeof eight);
            word &= ~(((eight * 0x0102040810204080) >> 56) << shift);
        }
    }
}

std::size_t words_for(std::size_t rows) { return word_count(static_cast<std::int64_t>(rows)); }

// Calls visit(row) for each NULL among the first rows, and returns whether there was one.
template <class Visit>
bool for_each_null(const Output& column, std::int64_t rows, Visit visit) {
    bool has_nulls = false;
    for_each_row<false>({column.validity, word_count(rows)}, [&](std::int64_t row) {
        if (row >= rows) return;
        visit(row);
        has_nulls = true;
    });
    return has_nulls;
}

// The longest start of UTF-8 text that has whole characters only.
std::string_view cut(std::string_view text, std::size_t bytes) {
    if (text.size() <= bytes) return text;
    while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0) == 0x80) --bytes;
    return text.substr(0, bytes);
}

}  // namespace

ArgumentColumns::ArgumentColumns(const Kernel& kernel, std::vector<FieldType> types)
    : parameters_(types.size()) {
    for (std::size_t i = 0; i < types.size(); ++i) {
        Parameter& parameter = parameters_[i];
        parameter.type = &kernel.parameters[i];
        parameter.given = types[i];
        parameter.width = rabbet::traits(parameter.type->kind).width;
        addresses_.push_back(&parameter.column);
    }
}

std::optional<KernelError> ArgumentColumns::load(std::span<const Argument> arguments, std::size_t count,
                                                 const std::int32_t* skip) {
    count_ = count;
    for (std::size_t i = 0; i < arguments.size(); ++i) parameters_[i].loaded = arguments[i];
    find_active(skip);
    for (Parameter& parameter : parameters_) {
        if (has_same_layout(parameter.given, parameter.type->kind)) continue;
        if (std::optional<KernelError> error = convert(parameter)) return error;
    }
    select(0, count);
    return {};
}

void ArgumentColumns::find_active(const std::int32_t* skip) {
    active_.clear();
    for (const Parameter& parameter : parameters_) {
        if (!parameter.loaded.nulls || parameter.type->optional) continue;
        active_.resize(words_for(count_), all_valid);
        clear_flagged(parameter.loaded.nulls, active_);
    }
    if (!skip) return;
    active_.resize(words_for(count_), all_valid);
    for (std::size_t row = 0; row < count_; ++row) {
        active_[row / word_bits] &= ~(ValidityWord{skip[row] != 0} << (row % word_bits));
    }
}

bool ArgumentColumns::is_active(std::size_t row) const {
    return active_.empty() || ((active_[row / word_bits] >> (row % word_bits)) & 1) != 0;
}

std::optional<KernelError> ArgumentColumns::convert(Parameter& parameter) {
    std::byte* out = parameter.converted.with_size(count_ * parameter.width);
    const std::byte* values = std::exchange(parameter.loaded.values, out);
    if (parameter.given == FieldType::string) {
        const std::size_t width = parameter.loaded.width;
        for (std::size_t row = 0; row < count_; ++row) {
            const char* start = reinterpret_cast<const char*>(values) + row * width;
            std::construct_at(reinterpret_cast<Text*>(out) + row,
                              std::string_view(start, strnlen(start, width)));
        }
        return {};
    }
    const Kind kind = parameter.type->kind;
    const auto matters = [this](std::size_t row) { return is_active(row); };
    const std::optional<Outlier> outlier = with_field_type(parameter.given, [&]<class Source>(Source) {
        return with_number_type(kind, [&]<class Target>(Target) {
            return convert_or_name<Target, Source>(values, count_, out, matters);
        });
    });
    if (!outlier) return {};
    return KernelError{"OverflowError", "the argument " + outlier->value + " does not fit np." +
                                            std::string(rabbet::traits(kind).name)};
}

void ArgumentColumns::select(std::size_t first, std::size_t count) {
    for (Parameter& parameter : parameters_) {
        const Argument& loaded = parameter.loaded;
        parameter.column = {const_cast<std::byte*>(loaded.values) + first * parameter.width};
        if (!loaded.nulls) continue;
        parameter.validity.assign(words_for(count), all_valid);
        clear_flagged(loaded.nulls + first, parameter.validity);
        parameter.column.validity = parameter.validity.data();
    }
}

void ArgumentColumns::drop_inactive() {
    if (active_.empty()) return;
    for (Parameter& parameter : parameters_) {
        const Argument& loaded = parameter.loaded;
        parameter.validity.assign(words_for(count_), all_valid);
        std::byte* dense = parameter.dense.with_size(count_ * parameter.width);
        parameter.column = {dense, parameter.validity.data()};
        std::int64_t kept = 0;
        for (std::size_t row = 0; row < count_; ++row) {
            if (!is_active(row)) continue;
            std::memcpy(dense, loaded.values + row * parameter.width, parameter.width);
            if (loaded.nulls && loaded.nulls[row]) parameter.column.set_null(kept);
            dense += parameter.width;
            ++kept;
        }
    }
}

bool ResultColumn::is_in_place() const { return has_same_layout(element_.type, output_.type().kind); }

Output& ResultColumn::begin(Series& series, std::int64_t first, std::size_t count) {
    output_.reset(static_cast<std::int64_t>(count));
    if (is_in_place()) output_.data = series.values(first);
    return output_;
}

std::optional<KernelError> ResultColumn::store(Series& series, std::int64_t first, std::int64_t& rows) {
    std::byte* values = series.values(first);
    std::optional<KernelError> error;
    if (output_.type().kind == Kind::text) {
        error = store_text(values, rows);
    } else if (!is_in_place()) {
        error = store_converted(values, rows);
    }
    std::uint8_t* nulls = series.nulls(first);
    if (for_each_null(output_, rows, [nulls](std::int64_t row) { nulls[row] = 1; })) {
        clear_nulls(values, nulls, static_cast<std::size_t>(rows), element_);
        series.note_nulls(first, first + rows);
    }
    return error;
}

std::optional<KernelError> ResultColumn::store(Series& series, std::int64_t first) {
    std::int64_t rows = output_.rows();
    return store(series, first, rows);
}

std::optional<KernelError> ResultColumn::store_converted(std::byte* values, std::int64_t& rows) const {
    const auto matters = [this](std::size_t row) { return output_.is_valid(static_cast<std::int64_t>(row)); };
    const std::optional<Outlier> outlier = with_number_type(output_.type().kind, [&]<class Number>(Number) {
        // What lies under a NULL may be no bool.
        using Source = std::conditional_t<std::is_same_v<Number, bool>, std::uint8_t, Number>;
        using Target = std::conditional_t<std::is_same_v<Number, std::uint64_t>, std::uint32_t, std::int32_t>;
        return convert_or_name<Target, Source>(output_.data, static_cast<std::size_t>(rows), values, matters);
    });
    if (!outlier) return {};
    rows = static_cast<std::int64_t>(outlier->row);
    return KernelError{"OverflowError", "the result " + outlier->value + " does not fit " +
                                            std::string(traits(element_.type).name)};
}

std::optional<KernelError> ResultColumn::store_text(std::byte* values, std::int64_t& rows) const {
    std::memset(values, 0, static_cast<std::size_t>(rows) * element_.width);
    for (std::int64_t row = 0; row < rows; ++row, values += element_.width) {
        if (!output_.is_valid(row)) continue;
        const std::string_view text = cut(output_.at<Text>(row).view(), element_.width);
        if (text.find('\0') != std::string_view::npos) {
            rows = row;
            return KernelError{"ValueError", "the result holds a zero character, which a STRING cannot"};
        }
        std::memcpy(values, text.data(), text.size());
    }
    return {};
}

}  // namespace rabbet::stream::exec
