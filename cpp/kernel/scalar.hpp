// Scalar kernels: one result row for each argument row.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernel/context.hpp"
#include "kernel/output.hpp"

namespace rabbet {

struct ScalarKernel {
    // Computes the rows that are valid in `result` on entry, and marks NULL those that give no value.
    // It may read the first `count` entries of any column, but runs the function on no other row.
    // `result` is an Output. Any number of threads may call it at once.
    using Entry = Status (*)(Context* context, const Column* const* arguments, Column* result,
                             std::int64_t count);

    std::string name;
    std::vector<Type> parameters;
    Type result;
    Entry entry = nullptr;
    bool is_volatile = false;    // must run for every row, even on equal arguments
    bool may_run_long = false;   // one row can take any time; such a kernel watches for Ctrl-C
    std::shared_ptr<void> code;  // keeps `entry` loaded; released on any thread

    // Computes all rows of `output`, which has just been reset. A NULL in a parameter that is not optional
    // gives NULL.
    [[nodiscard]] Status run(Context& context, const Column* const* arguments, Output& output) const;

    // Such as "(DOUBLE, BIGINT) -> DOUBLE".
    [[nodiscard]] std::string sql_signature() const;
};

using Overloads = std::vector<std::shared_ptr<const ScalarKernel>>;

}  // namespace rabbet
