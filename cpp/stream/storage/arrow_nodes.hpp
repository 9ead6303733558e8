// Arrow's schemas and arrays, put together from parts that they then own.
#pragma once

#include <string>
#include <vector>

#include "kernel/tables.hpp"
#include "os/memory.hpp"

namespace rabbet::stream {

using ArrowType = Exported<ArrowSchema>;
using ArrowValues = Exported<ArrowArray>;

template <class Part, class... Rest>
std::vector<Part> parts(Part first, Rest... rest) {
    std::vector<Part> all;
    all.push_back(std::move(first));
    (all.push_back(std::move(rest)), ...);
    return all;
}

ArrowType arrow_type(std::string format, std::string name, std::vector<ArrowType> children = {});

// `buffers` are those after the validity bitmap. No value is NULL.
ArrowValues arrow_values(std::size_t length, std::vector<os::Pages> buffers,
                         std::vector<ArrowValues> children = {});

// `nulls` has a byte for each value, 1 for NULL, and zeros up to a multiple of 8.
void set_nulls(ArrowValues& values, const std::vector<std::uint8_t>& nulls);

}  // namespace rabbet::stream
