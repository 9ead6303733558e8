// What scalar, aggregate and table kernels have in common.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernel/context.hpp"
#include "kernel/output.hpp"

namespace rabbet {

// Any number of threads may use a kernel at once.
struct Kernel {
    // Generated code. Each kind of kernel says what `input` points to; `result` is an Output.
    using Entry = Status (*)(Context* context, const void* input, Column* result, std::int64_t count);

    Kernel() = default;
    Kernel(const Kernel&) = default;
    Kernel& operator=(const Kernel&) = default;
    virtual ~Kernel() = default;

    std::string name;
    std::vector<Type> parameters;
    Type result;
    Entry entry = nullptr;
    std::size_t state_size = 0;  // of an aggregate or a scan; aligned to 8 bytes
    bool owns_memory = false;    // an aggregate's states do, and so need to be destroyed
    bool is_volatile = false;    // must run for every row, even on equal arguments
    bool may_run_long = false;   // one row can take any time; such a kernel watches for Ctrl-C
    std::shared_ptr<void> code;  // keeps `entry` loaded; released on any thread

    // Such as "(DOUBLE, BIGINT) -> DOUBLE".
    [[nodiscard]] std::string sql_signature() const;

    // Clears in `words` the rows that have a NULL for a parameter that is not optional.
    void drop_null_rows(const Column* const* arguments, std::span<ValidityWord> words) const;

    // These two are virtual for hosts in another binary. That has a copy of interrupts.hpp's state, whereas
    // generated code sees the one in the binary that made the kernel.
    [[nodiscard]] virtual Status enter(Context& context, const void* input, Column* output,
                                       std::int64_t count) const;
    // Lets Ctrl-C end the calls that this thread is about to make, if it is the main one.
    virtual void heed_interrupts(Context& context) const;
};

using Overloads = std::vector<std::shared_ptr<const Kernel>>;

}  // namespace rabbet
