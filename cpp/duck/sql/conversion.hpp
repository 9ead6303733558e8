// Copies rows into a column of another type, and refuses to change a value. Results come out of DuckDB this
// way, and an appender's rows go in.
#pragma once

#include <stdexcept>

#include "duck/sql/sql_type.hpp"
#include "kernel/output.hpp"

namespace rabbet::sql {

// Its message continues a sentence about the column, as in "has the value 1.5, which...".
struct Mismatch : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Some rows of a column.
struct Rows {
    const SqlType& type;
    const Column& column;
    std::int64_t begin;
    std::int64_t count;
};

// Fills the target's rows from `at` on, which must all be valid so far. `stored` is the type of the table
// column that they are bound for, if any, and the target's is then its nearest(). Throws Mismatch.
void convert(const Rows& rows, Output& target, std::int64_t at, const SqlType* stored = nullptr);

// Whether such rows need no conversion, but only check_as_they_are.
bool can_stay_as_they_are(const SqlType& type, const Type& target);
void check_as_they_are(const Rows& rows, const Type& target);

}  // namespace rabbet::sql
