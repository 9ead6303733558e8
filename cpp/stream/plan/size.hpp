// Refusals of plans that are too large. Each is a CompileError.
#pragma once

#include <cstddef>

#include "stream/record/declaration.hpp"

namespace rabbet::stream {

void check_stream_count(std::size_t streams, Location where);
void check_operation_count(std::size_t operations, Location where);
void check_element_count(std::size_t elements, Location where);
void check_elements_read(std::size_t elements, Location where);
void check_interval_count(std::size_t intervals, Location where);
void check_record_size(const Declaration& declaration);

}  // namespace rabbet::stream
