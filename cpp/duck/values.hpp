// Single values in DuckDB's own form.
#pragma once

#include "duck/api.hpp"
#include "kernel/column.hpp"
#include "kernel/type.hpp"

namespace rabbet::duck {

using OwnedValue = Owned<Value, &Api::destroy_value>;

// Null if DuckDB refuses it.
OwnedValue value_at(const Type& type, const Column& column, std::int64_t row);

}  // namespace rabbet::duck
