// Hosts scalar kernels in DuckDB.
#pragma once

#include <string>

#include "duck/layout.hpp"
#include "kernel/scalar.hpp"

namespace rabbet::duck {

// How a name's entry in the catalog relates to some overloads.
enum class Standing : std::uint8_t { not_ours, same_signatures, other_signatures };

// `key` is the name as DuckDB compares it.
Standing standing(const Session& session, const std::string& key, const Overloads& overloads);

// Adds the overloads to the catalog, which then keeps the kernels alive. Overloads of this name that are
// left over, in the catalog or in the view of an open transaction, run the new kernels or fail.
// Throws std::runtime_error and changes nothing if DuckDB refuses.
void register_scalar(const Session& session, const std::string& name, const std::string& key,
                     const Overloads& overloads);

}  // namespace rabbet::duck
