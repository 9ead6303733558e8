#include "stream/storage/dense.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "stream/storage/conversion.hpp"

namespace rabbet::stream {
namespace {

// What is read at once stays in the second-level cache while it is converted.
constexpr std::size_t chunk_bytes = std::size_t{128} << 10;

Dense allocate(const Conversion& conversion, std::vector<std::size_t> shape) {
    // NumPy wants the size to fit also where one dimension is 0.
    auto bytes = static_cast<std::ptrdiff_t>(conversion.value_bytes());
    for (const std::size_t extent : shape) {
        if (__builtin_mul_overflow(bytes, std::max<std::size_t>(extent, 1), &bytes)) {
            throw std::invalid_argument("the array would be too large");
        }
    }
    return {os::Pages(shape.front() == 0 ? 0 : bytes), std::move(shape)};
}

// Windows that do not overlap, of which the first starts at record `first`.
struct Pattern {
    std::int64_t first;
    std::size_t windows;
    std::size_t size;
    std::size_t stride;
};

void fill(const Descriptor& descriptor, Records& records, const Conversion& conversion, Pattern pattern,
          std::byte* output) {
    if (pattern.windows == 0) return;
    const std::size_t end = (pattern.windows - 1) * pattern.stride + pattern.size;
    const std::size_t chunk = records_within(descriptor, chunk_bytes);
    RowBuffer buffer;
    std::size_t next = 0;
    std::size_t window_end = pattern.size;
    while (next < end) {
        const std::size_t start = next;
        const Rows rows = records.read(pattern.first + static_cast<std::int64_t>(start),
                                       std::min(chunk, end - start), buffer);
        while (next < start + rows.count) {
            const std::size_t count = std::min(window_end, start + rows.count) - next;
            const std::uint8_t* masks =
                rows.masks ? rows.masks + (next - start) * descriptor.mask_bytes() : nullptr;
            conversion({rows.values + (next - start) * descriptor.size_bytes(), masks, count}, output);
            output += count * conversion.row_bytes();
            next += count;
            if (next < window_end) continue;
            next += pattern.stride - pattern.size;
            window_end += pattern.stride;
        }
    }
}

}  // namespace

Dense dense_records(const Descriptor& descriptor, Records& records, const FieldNames& fields, DenseType type,
                    std::int64_t first, std::size_t count) {
    const Conversion conversion(descriptor, fields, type);
    Dense dense = allocate(conversion, {count, conversion.value_count()});
    fill(descriptor, records, conversion, {first, 1, count, count}, dense.memory.data());
    return dense;
}

Dense dense_windows(const Descriptor& descriptor, Records& records, const FieldNames& fields, DenseType type,
                    std::size_t size, std::size_t stride) {
    const Conversion conversion(descriptor, fields, type);
    const std::int64_t first = records.retained_from();
    const auto retained = static_cast<std::size_t>(records.count() - first);
    const std::size_t windows = retained < size ? 0 : 1 + (retained - size) / stride;
    Dense dense = allocate(conversion, {windows, size, conversion.value_count()});
    std::byte* output = dense.memory.data();
    if (stride > size) {
        fill(descriptor, records, conversion, {first, windows, size, stride}, output);
        return dense;
    }
    if (windows == 0) return dense;

    const std::size_t row_bytes = conversion.row_bytes();
    const std::size_t window_bytes = size * row_bytes;
    if (stride == size) {
        fill(descriptor, records, conversion, {first, 1, windows * size, windows * size}, output);
        return dense;
    }
    // Overlapping windows go in groups: a group's records are converted once, and copied into each window.
    const std::size_t group =
        std::min(windows, std::max(chunk_bytes, 4 * window_bytes) / (stride * row_bytes));
    const os::Pages converted(((group - 1) * stride + size) * row_bytes);
    for (std::size_t done = 0; done < windows; done += group) {
        const std::size_t count = std::min(group, windows - done);
        const std::size_t span = (count - 1) * stride + size;
        fill(descriptor, records, conversion,
             {first + static_cast<std::int64_t>(done * stride), 1, span, span}, converted.data());
        for (std::size_t i = 0; i < count; ++i) {
            std::memcpy(output + (done + i) * window_bytes, converted.data() + i * stride * row_bytes,
                        window_bytes);
        }
    }
    return dense;
}

}  // namespace rabbet::stream
