// Scalar kernels: one result row for each argument row.
#pragma once

#include "kernel/kernel.hpp"

namespace rabbet {

// The entry's input is the arguments, a `const Column* const*`. It computes the rows that are valid in
// `result`, and marks NULL those that give no value. It may read the first `count` entries of any column,
// but runs the function on no other row.
struct ScalarKernel final : Kernel {
    explicit ScalarKernel(const Kernel& description) : Kernel(description) {}

    // Computes all rows of `output`, which has just been reset.
    [[nodiscard]] Status run(Context& context, const Column* const* arguments, Output& output) const {
        drop_null_rows(arguments, {output.validity, word_count(output.rows())});
        return enter(context, static_cast<const void*>(arguments), &output, output.rows());
    }
};

}  // namespace rabbet
