// The rows of a FileQuery as an Arrow stream.
#pragma once

#include "duck/file_query.hpp"
#include "kernel/arrow.hpp"

namespace rabbet::duck {

// The rows as they are read, with no copy. Columns may be numbers, text, and decimals of more than 4 digits.
// Asked again after its end, the stream starts over. A batch must be released before the next is asked for.
ArrowArrayStream scan_file(const std::string& sql, int file);

}  // namespace rabbet::duck
