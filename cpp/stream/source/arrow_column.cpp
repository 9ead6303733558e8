#include "stream/source/arrow_column.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "stream/source/column_names.hpp"
#include "stream/source/diagnosis.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {
namespace {

void check(Imported<ArrowArrayStream>& stream, int code) {
    if (code == 0) return;
    const char* message = stream->get_last_error(stream.get());
    throw Misfit(message != nullptr ? message : std::strerror(code));
}

const std::byte* buffer(const ArrowArray& array, std::int64_t index) {
    return static_cast<const std::byte*>(array.buffers[index]);
}

// Indices here include the array's offset.
bool bit(const std::byte* bits, std::int64_t index) {
    return ((std::to_integer<int>(bits[index / 8]) >> (index % 8)) & 1) != 0;
}

bool may_have_nulls(const ArrowArray& array) { return array.null_count != 0 && buffer(array, 0) != nullptr; }

bool is_null(const ArrowArray& array, std::int64_t index) {
    return may_have_nulls(array) && !bit(buffer(array, 0), index);
}

// Sets the flags of the values that are not valid, and leaves the others.
void mark_nulls(const ArrowArray& array, std::int64_t index, std::size_t count, std::uint8_t* nulls) {
    constexpr std::uint64_t each = 0x0101010101010101;
    const std::byte* bits = buffer(array, 0);
    for (std::size_t row = 0; row < count;) {
        const std::int64_t at = index + static_cast<std::int64_t>(row);
        if (at % 8 != 0 || count - row < 8) {
            nulls[row++] |= bit(bits, at) ? 0 : 1;
            continue;
        }
        // Byte i keeps bit i alone, which then carries into its top bit.
        const std::uint64_t picked =
            (std::to_integer<std::uint64_t>(~bits[at / 8]) * each) & 0x8040201008040201;
        const std::uint64_t flags = load<std::uint64_t>(reinterpret_cast<std::byte*>(nulls + row)) |
                                    (((picked + 0x7F * each) >> 7) & each);
        std::memcpy(nulls + row, &flags, sizeof flags);
        row += 8;
    }
}

const std::byte* item(const ArrowArray& array, std::int64_t index, std::size_t width) {
    return buffer(array, 1) + index * static_cast<std::int64_t>(width);
}

// An offset or a dictionary's index, which is never negative.
std::int64_t position(const ArrowArray& array, std::int64_t index, std::size_t width) {
    const std::byte* address = item(array, index, width);
    switch (width) {
        case 1:
            return load<std::uint8_t>(address);
        case 2:
            return load<std::uint16_t>(address);
        case 4:
            return load<std::uint32_t>(address);
        default:
            return load<std::int64_t>(address);
    }
}

std::string_view text_at(const std::byte* data, std::int64_t size) {
    return {reinterpret_cast<const char*>(data), static_cast<std::size_t>(size)};
}

// A view is a length, and then either the text, or a prefix, a buffer's number and an offset.
std::string_view viewed_text(const ArrowArray& array, std::int64_t index) {
    constexpr std::int32_t longest_inline = 12;
    const std::byte* view = item(array, index, 16);
    const auto size = load<std::int32_t>(view);
    if (size <= longest_inline) return text_at(view + 4, size);
    return text_at(buffer(array, 2 + load<std::int32_t>(view + 8)) + load<std::int32_t>(view + 12), size);
}

// The digits of a two's complement number of `width` bytes, over 10 to the power of `scale`.
std::string decimal_text(const std::byte* value, std::size_t width, int scale) {
    std::array<std::uint32_t, 8> storage{};
    const std::span limbs(storage.data(), width / 4);
    std::memcpy(limbs.data(), value, width);
    const bool is_negative = (limbs.back() >> 31) != 0;
    bool carries = true;
    for (std::uint32_t& limb : limbs.first(is_negative ? limbs.size() : 0)) {
        limb = ~limb + (carries ? 1 : 0);
        carries = carries && limb == 0;
    }
    std::string digits;  // last first
    while (std::ranges::any_of(limbs, std::identity())) {
        constexpr std::uint64_t billion = 1'000'000'000;
        std::uint64_t rest = 0;
        for (std::size_t i = limbs.size(); i-- > 0;) {
            rest = (rest << 32) | limbs[i];
            limbs[i] = static_cast<std::uint32_t>(rest / billion);
            rest %= billion;
        }
        for (int i = 0; i < 9; ++i, rest /= 10) digits += static_cast<char>('0' + rest % 10);
    }
    const bool has_point = scale > 0 && scale < 100;
    const std::size_t decimals = has_point ? scale : 0;
    digits.resize(std::max(digits.find_last_not_of('0') + 1, decimals + 1), '0');
    if (has_point) digits.insert(decimals, ".");
    if (is_negative) digits += '-';
    std::ranges::reverse(digits);
    return has_point || scale == 0 ? digits : digits + 'e' + std::to_string(-std::int64_t{scale});
}

void put_decimal(const std::byte* value, std::size_t width, int scale, const Filler& filler,
                 std::size_t element, std::size_t row) {
    static constexpr std::array powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    constexpr std::int64_t exact = std::int64_t{1} << 53;
    if (filler.type(element) == FieldType::float64 && width <= 16 && scale >= 0 &&
        scale < std::ssize(powers)) {
        const std::int64_t low = width == 4 ? load<std::int32_t>(value) : load<std::int64_t>(value);
        // If both operands are exact, the division rounds once, and so correctly.
        if (-exact < low && low < exact && (width < 16 || load<std::int64_t>(value + 8) == low >> 63)) {
            filler.put_real(element, row, static_cast<double>(low) / powers[scale]);
            return;
        }
    }
    filler.put_decimal(element, row, decimal_text(value, width, scale));
}

// Takes a number and the comma after it off the text.
int take_number(std::string_view& text, int fallback) {
    int number = fallback;
    text = {std::from_chars(text.begin(), text.end(), number).ptr, text.end()};
    if (text.starts_with(',')) text.remove_prefix(1);
    return number;
}

std::string name_of_type(std::string_view format) {
    if (format.starts_with('t')) return "dates, times or durations; convert them to numbers";
    if (format == "+s") return "structs";
    return "values of the Arrow type " + shown(format) + ", which RQL does not have";
}

}  // namespace

Imported<ArrowSchema> schema_of(Imported<ArrowArrayStream>& stream) {
    Imported<ArrowSchema> schema;
    check(stream, stream->get_schema(stream.get(), schema.get()));
    return schema;
}

Imported<ArrowArray> next_batch(Imported<ArrowArrayStream>& stream) {
    ArrowArray batch{};
    check(stream, stream->get_next(stream.get(), &batch));
    return batch.release != nullptr ? Imported(batch) : Imported<ArrowArray>();
}

ArrowColumn::Type::Type(const ArrowSchema& schema) {
    constexpr std::string_view number_codes = "cCsSiIlL";
    std::string_view format = schema.format;
    const auto is_one_of = [&](auto... codes) { return ((format == codes) || ...); };
    if (const std::size_t code = number_codes.find(format);
        format.size() == 1 && code != std::string_view::npos) {
        layout = schema.dictionary != nullptr ? Layout::dictionary : Layout::numbers;
        kind = code % 2 == 0 ? Numbers::Kind::signed_whole : Numbers::Kind::unsigned_whole;
        width = std::size_t{1} << (code / 2);
        if (schema.dictionary != nullptr) inner = std::make_unique<Type>(*schema.dictionary);
    } else if (is_one_of("e", "f", "g")) {
        layout = Layout::numbers;
        kind = Numbers::Kind::real;
        width = std::size_t{2} << (format[0] - 'e');
    } else if (format == "n") {
        layout = Layout::null;
    } else if (format == "b") {
        layout = Layout::bits;
    } else if (is_one_of("u", "z", "U", "Z")) {
        layout = Layout::text;
        width = is_one_of("u", "z") ? 4 : 8;
    } else if (is_one_of("vu", "vz")) {
        layout = Layout::text_view;
    } else if (is_one_of("+l", "+L")) {
        layout = Layout::list;
        width = format == "+l" ? 4 : 8;
    } else if (format.starts_with("w:") || format.starts_with("+w:")) {
        layout = format.starts_with('w') ? Layout::fixed_text : Layout::fixed_list;
        format.remove_prefix(format.find(':') + 1);
        width = take_number(format, 0);
    } else if (format.starts_with("d:")) {
        parse_decimal(format.substr(2));
    }
    if (is_list()) inner = std::make_unique<Type>(*schema.children[0]);
}

void ArrowColumn::Type::parse_decimal(std::string_view parameters) {
    take_number(parameters, 0);  // the precision
    scale = take_number(parameters, 0);
    width = take_number(parameters, 128) / 8;
    if (width == 4 || width == 8 || width == 16 || width == 32) layout = Layout::decimal;
}

bool ArrowColumn::Type::is_scalar() const {
    return layout == Layout::dictionary ? inner->is_scalar() : layout != Layout::unknown && !is_list();
}

ArrowColumn::ArrowColumn(const ArrowSchema& schema, const Descriptor& descriptor, std::size_t element,
                         std::size_t width)
    : type_(schema), element_(element), width_(width) {
    const auto column = [&] {
        return column_named(descriptor.entries()[descriptor.places()[element].entry]);
    };
    if (!(type_.is_list() ? type_.inner->is_scalar() : type_.is_scalar())) {
        const ArrowSchema& items = type_.is_list() ? *schema.children[0] : schema;
        throw Misfit(column() + " is given " +
                     name_of_type((items.dictionary ? *items.dictionary : items).format));
    }
    if (width > 1 && !type_.is_list() && type_.layout != Layout::null) {
        throw Misfit(column() + ": each row must have " + std::to_string(width) + " values, not 1");
    }
}

void ArrowColumn::read(const ArrowArray& array, std::int64_t first, const Filler& filler) const {
    const std::size_t count = filler.count();
    const std::int64_t start = array.offset + first;
    if (count == 0) return;
    if (type_.layout == Layout::numbers) {
        if (may_have_nulls(array)) mark_nulls(array, start, count, filler.nulls(element_));
        filler.put_numbers(element_, {type_.kind, type_.width, item(array, start, type_.width),
                                      static_cast<std::ptrdiff_t>(type_.width)});
        return;
    }
    if (type_.layout == Layout::text_view) return read_views(array, start, filler);
    if (type_.is_list() && read_dense_lists(array, start, filler)) return;
    for (std::size_t row = 0; row < count; ++row) {
        const std::int64_t index = start + static_cast<std::int64_t>(row);
        if (type_.is_list() || type_.layout == Layout::null) {
            put_list(array, index, filler, row);
        } else {
            put(type_, array, index, filler, element_, row);
        }
    }
}

void ArrowColumn::read_views(const ArrowArray& array, std::int64_t start, const Filler& filler) const {
    if (may_have_nulls(array)) mark_nulls(array, start, filler.count(), filler.nulls(element_));
    std::array<std::string_view, 256> texts;
    for (std::size_t first = 0; first < filler.count(); first += texts.size()) {
        const std::size_t count = std::min(texts.size(), filler.count() - first);
        for (std::size_t row = 0; row < count; ++row, ++start)
            texts[row] = is_null(array, start) ? std::string_view() : viewed_text(array, start);
        filler.part(first, count).put_texts(element_, std::span(texts).first(count));
    }
}

// Numbers without NULLs, in lists of the right length, lie as in a matrix. False for anything else.
bool ArrowColumn::read_dense_lists(const ArrowArray& array, std::int64_t start, const Filler& filler) const {
    const ArrowArray& items = *array.children[0];
    const Type& type = *type_.inner;
    if (type.layout != Layout::numbers || may_have_nulls(array) || may_have_nulls(items)) return false;
    for (std::int64_t index = start; std::cmp_less(index - start, filler.count()); ++index) {
        if (std::cmp_not_equal(start_of_list(array, index + 1) - start_of_list(array, index), width_))
            return false;
    }
    const std::byte* data = item(items, items.offset + start_of_list(array, start), type.width);
    const auto stride = static_cast<std::ptrdiff_t>(width_ * type.width);
    const std::size_t step = cached_rows(width_);
    for (std::size_t first = 0; first < filler.count(); first += step) {
        const Filler part = filler.part(first, std::min(step, filler.count() - first));
        for (std::size_t i = 0; i < width_; ++i)
            part.put_numbers(element_ + i,
                             Numbers{type.kind, type.width, data + i * type.width, stride}.from(first));
    }
    return true;
}

std::int64_t ArrowColumn::start_of_list(const ArrowArray& array, std::int64_t index) const {
    return type_.layout == Layout::list ? position(array, index, type_.width)
                                        : index * static_cast<std::int64_t>(type_.width);
}

void ArrowColumn::put_list(const ArrowArray& array, std::int64_t index, const Filler& filler,
                           std::size_t row) const {
    if (type_.layout == Layout::null || is_null(array, index)) {
        for (std::size_t i = 0; i < width_; ++i) filler.put_null(element_ + i, row);
        return;
    }
    const std::int64_t start = start_of_list(array, index);
    if (const std::int64_t length = start_of_list(array, index + 1) - start;
        std::cmp_not_equal(length, width_)) {
        filler.refuse(element_, row,
                      "the row has " + std::to_string(length) + " values, not " + std::to_string(width_));
        return;
    }
    const ArrowArray& items = *array.children[0];
    for (std::size_t i = 0; i < width_; ++i)
        put(*type_.inner, items, items.offset + start + static_cast<std::int64_t>(i), filler, element_ + i,
            row);
}

void ArrowColumn::put(const Type& type, const ArrowArray& array, std::int64_t index, const Filler& filler,
                      std::size_t element, std::size_t row) {
    if (type.layout == Layout::null || is_null(array, index)) return filler.put_null(element, row);
    switch (type.layout) {
        case Layout::bits:
            return filler.put_whole(element, row, bit(buffer(array, 1), index) ? 1 : 0);
        case Layout::numbers:
            return filler.put_number(element, row, {type.kind, type.width, item(array, index, type.width)});
        case Layout::decimal:
            return put_decimal(item(array, index, type.width), type.width, type.scale, filler, element, row);
        case Layout::text: {
            const std::int64_t start = position(array, index, type.width);
            return filler.put_text(
                element, row,
                text_at(buffer(array, 2) + start, position(array, index + 1, type.width) - start));
        }
        case Layout::fixed_text:
            return filler.put_text(
                element, row, text_at(item(array, index, type.width), static_cast<std::int64_t>(type.width)));
        case Layout::text_view:
            return filler.put_text(element, row, viewed_text(array, index));
        default: {
            const ArrowArray& values = *array.dictionary;
            const std::int64_t entry = position(array, index, type.width);
            if (entry < 0 || entry >= values.length)
                return filler.refuse(element, row, "its index lies outside the dictionary");
            return put(*type.inner, values, values.offset + entry, filler, element, row);
        }
    }
}

ArrowTable::ArrowTable(const ArrowSchema& schema, const Descriptor& descriptor)
    : is_struct_(std::string_view(schema.format) == "+s") {
    if (!is_struct_) {
        columns_.emplace_back(0, ArrowColumn(schema, descriptor, 0, descriptor.places().size()));
        return;
    }
    std::vector<std::string> names;
    for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
        names.emplace_back(child->name != nullptr ? child->name : "");
    for (const auto& [column, element, width] : ColumnNames(std::move(names)).shares(descriptor))
        columns_.emplace_back(column, ArrowColumn(*schema.children[column], descriptor, element, width));
}

void ArrowTable::read(const ArrowArray& batch, const Filler& filler) const {
    if (!is_struct_) return columns_.front().second.read(batch, 0, filler);
    if (!may_have_nulls(batch)) return read_children(batch, 0, filler);
    // Anything may lie in the children of a null struct.
    for (std::size_t row = 0; row < filler.count(); ++row) {
        if (!is_null(batch, batch.offset + static_cast<std::int64_t>(row))) {
            read_children(batch, static_cast<std::int64_t>(row), filler.part(row, 1));
            continue;
        }
        for (std::size_t element = 0; element < filler.descriptor().places().size(); ++element)
            filler.put_null(element, row);
    }
}

void ArrowTable::read_children(const ArrowArray& batch, std::int64_t first, const Filler& filler) const {
    for (const auto& [child, column] : columns_)
        column.read(*batch.children[child], batch.offset + first, filler);
}

}  // namespace rabbet::stream
