// A stream's numbers as a dense array of one type.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/memory.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {

enum class DenseType : std::uint8_t { float32, float64, int32, int64 };

// Row-major. Floats show NULL as NaN. Integers are truncated toward zero, and a value that they cannot hold
// is a std::invalid_argument.
struct Dense {
    os::Pages memory;
    std::vector<std::size_t> shape;
};

// The fields to take, in order; by default all.
using FieldNames = std::optional<std::vector<std::string>>;

// Shaped (count, values). The records must be readable.
Dense dense_records(const Descriptor& descriptor, Records& records, const FieldNames& fields, DenseType type,
                    std::int64_t first, std::size_t count);

// Shaped (windows, size, values), over all retained records. Size and stride are at least 1.
Dense dense_windows(const Descriptor& descriptor, Records& records, const FieldNames& fields, DenseType type,
                    std::size_t size, std::size_t stride);

}  // namespace rabbet::stream
