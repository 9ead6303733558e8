// A query over one file, in a database of rabbet's own that knows nothing of Python and has no threads.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernel/arrow.hpp"

namespace rabbet::duck {

// DuckDB cannot read the file. The message has none of DuckDB's advice on options, which users cannot set.
struct ScanError : std::runtime_error {
    using runtime_error::runtime_error;
};

// In both, the query's one parameter is the path, and `file` is an open descriptor, which is duplicated. No
// name of the file reaches DuckDB, which would take it for a pattern or a URL.

// The rows as they are read, with no copy. Columns may be numbers, text, and decimals of more than 4 digits.
// Asked again after its end, the stream starts over. A batch must be released before the next is asked for.
ArrowArrayStream scan_file(const std::string& sql, int file);

// All rows of a query whose columns are VARCHAR.
std::vector<std::vector<std::optional<std::string>>> query_file(const std::string& sql, int file);

}  // namespace rabbet::duck
