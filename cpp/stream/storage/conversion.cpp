#include "stream/storage/conversion.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <unordered_map>

#include "stream/record/rational.hpp"

namespace rabbet::stream {
namespace {

// Sets `bad` to 1 where the value has no counterpart. Has no branches, so that loops over it vectorize.
template <class To, class From>
To convert_value(From value, int& bad) {
    if constexpr (std::is_same_v<From, Rational>) {
        bad |= value.denominator <= 0;
        return static_cast<To>(static_cast<double>(value.numerator) / std::max(value.denominator, 1));
    } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
        constexpr auto least = static_cast<double>(std::numeric_limits<To>::min());
        const bool fits = (static_cast<double>(value) - least > -1) & (value < -least);
        bad |= !fits;
        return static_cast<To>(fits ? value : 0);
    } else {
        if constexpr (std::is_same_v<To, std::int32_t> && std::is_same_v<From, std::uint32_t>)
            bad |= value > INT32_MAX;
        return static_cast<To>(value);
    }
}

struct Strides {
    std::size_t input_bytes;
    std::size_t output_values;
};

template <class From, class To>
bool convert_values(const std::byte* input, To* output, Strides strides, std::size_t count) {
    int bad = 0;
    if (strides.input_bytes == sizeof(From) && strides.output_values == 1) {
        for (std::size_t i = 0; i < count; ++i)
            output[i] = convert_value<To>(load<From>(input + i * sizeof(From)), bad);
    } else {
        for (std::size_t i = 0; i < count; ++i) {
            output[i * strides.output_values] =
                convert_value<To>(load<From>(input + i * strides.input_bytes), bad);
        }
    }
    return bad == 0;
}

template <class To>
bool convert_column(FieldType type, const std::byte* input, To* output, Strides strides, std::size_t count) {
    switch (type) {
        case FieldType::byte:
            return convert_values<std::uint8_t>(input, output, strides, count);
        case FieldType::integer:
            return convert_values<std::int32_t>(input, output, strides, count);
        case FieldType::uint:
            return convert_values<std::uint32_t>(input, output, strides, count);
        case FieldType::rational:
            return convert_values<Rational>(input, output, strides, count);
        case FieldType::float32:
            return convert_values<float>(input, output, strides, count);
        default:
            return convert_values<double>(input, output, strides, count);
    }
}

std::vector<Place> places_of(const Descriptor& descriptor, const std::vector<std::string>& fields) {
    std::unordered_map<std::string_view, std::size_t> indices;
    for (std::size_t index = 0; index < descriptor.entries().size(); ++index) {
        if (descriptor.entries()[index].is_data()) indices.emplace(descriptor.entries()[index].name, index);
    }
    std::vector<Place> places;
    for (const std::string& name : fields) {
        const auto found = indices.find(name);
        if (found == indices.end()) throw UnknownField(name, descriptor);
        const auto range = std::ranges::equal_range(descriptor.places(), found->second, {}, &Place::entry);
        places.insert(places.end(), range.begin(), range.end());
    }
    return places;
}

}  // namespace

Conversion::Conversion(const Descriptor& descriptor, const FieldNames& fields, DenseType type)
    : descriptor_(descriptor),
      type_(type),
      places_(fields ? places_of(descriptor, *fields) : descriptor.places()) {
    if (places_.empty()) throw std::invalid_argument("fields must name at least one field");
    std::size_t offset = 0;
    for (const Place& place : places_) {
        if (place.type == FieldType::string) {
            throw std::invalid_argument("field '" + descriptor.entries()[place.entry].name +
                                        "' is a STRING; choose numeric fields with fields=[...]");
        }
        flat_ = flat_ && place.offset == offset && place.type == places_.front().type;
        offset += place.width;
    }
    flat_ = flat_ && offset == descriptor.size_bytes();
}

void Conversion::operator()(Rows rows, std::byte* output) const {
    switch (type_) {
        case DenseType::float32:
            convert(rows, reinterpret_cast<float*>(output));
            break;
        case DenseType::float64:
            convert(rows, reinterpret_cast<double*>(output));
            break;
        case DenseType::int32:
            convert(rows, reinterpret_cast<std::int32_t*>(output));
            break;
        case DenseType::int64:
            convert(rows, reinterpret_cast<std::int64_t*>(output));
            break;
    }
}

template <class To>
void Conversion::convert(Rows rows, To* output) const {
    const std::size_t width = places_.size();
    const Place& front = places_.front();
    const bool done =
        flat_ && convert_column(front.type, rows.values, output, {front.width, 1}, rows.count * width);
    for (std::size_t column = 0; column < width && !done; ++column) {
        const Place& place = places_[column];
        const Strides strides{descriptor_.size_bytes(), width};
        if (convert_column(place.type, rows.values + place.offset, output + column, strides, rows.count))
            continue;
        if (place.type == FieldType::rational)
            throw StorageError("a stored RATIONAL has a denominator below 1");
        refuse(place, "NaN, infinity or a value out of range");
    }
    if (rows.masks == nullptr) return;
    const std::size_t mask_bytes = descriptor_.mask_bytes();
    for (std::size_t column = 0; column < width; ++column) {
        const std::size_t entry = places_[column].entry;
        for (std::size_t i = 0; i < rows.count; ++i) {
            const bool null = is_null(rows.masks + i * mask_bytes, entry);
            if constexpr (std::is_floating_point_v<To>) {
                const To choices[]{output[i * width + column], std::numeric_limits<To>::quiet_NaN()};
                output[i * width + column] = choices[null];
            } else if (null) {
                refuse(places_[column], "NULL");
            }
        }
    }
}

void Conversion::refuse(const Place& place, const char* content) const {
    throw std::invalid_argument("field '" + descriptor_.entries()[place.entry].name + "' holds " + content +
                                ", which " + (type_ == DenseType::int32 ? "int32" : "int64") +
                                " cannot represent; use dtype float32 or float64");
}

}  // namespace rabbet::stream
