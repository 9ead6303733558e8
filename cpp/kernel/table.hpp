// Table kernels: one row of arguments gives any number of result rows, a piece at a time.
#pragma once

#include <optional>

#include "kernel/heap.hpp"
#include "kernel/kernel.hpp"

namespace rabbet {

struct TableKernel final : Kernel {
    // The entry's input. `next` writes up to `count` rows, and fewer only at the end or on failure.
    struct Call {
        enum class Method : std::int64_t { open, next, close } method;
        void* state;
        const Column* const* arguments;
        std::int64_t* produced;
    };

    explicit TableKernel(const Kernel& description) : Kernel(description) {}
};

// One run of a table kernel, for one thread at a time. It may be dropped at any point.
class Scan {
  public:
    // Row 0 of `arguments` must stay valid. A NULL for a parameter that is not optional gives no rows.
    Scan(std::shared_ptr<const TableKernel> kernel, const Column* const* arguments);
    Scan(const Scan&) = delete;
    Scan& operator=(const Scan&) = delete;
    ~Scan();

    // Fills `output`, which has just been reset, and returns the number of rows: 0 at the end, none on
    // failure. The rows before a failure come first.
    std::optional<std::int64_t> next(Output& output);

    Context context;

  private:
    Status call(TableKernel::Call::Method method, Output* output, std::int64_t& produced);

    enum class Stage : std::uint8_t { unopened, running, ended, failed } stage_ = Stage::unopened;
    std::shared_ptr<const TableKernel> kernel_;
    const Column* const* arguments_;
    Heap heap_;
    std::vector<std::uint64_t> state_;
};

}  // namespace rabbet
