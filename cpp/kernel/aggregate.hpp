// Aggregate kernels: rows fold into states, states combine, and each state gives one result row.
#pragma once

#include <span>

#include "kernel/heap.hpp"
#include "kernel/kernel.hpp"

namespace rabbet {

// The start of Kernel::state_size bytes. The host keeps them where it likes and may move them with memcpy.
// Setting `owner` to zero makes a state that has seen no row.
struct State {
    std::uint64_t owner;
};
using States = std::span<State* const>;

// What the host provides to one thread while it builds states.
struct Workspace {
    Context context;
    Heap* heap = nullptr;     // for what states own; it must outlive them, and frees what is never destroyed
    std::uint64_t owner = 1;  // not zero; marks states at their first row, for the host to know them by
    std::vector<ValidityWord> active;
};

// Methods that need memory throw std::bad_alloc when there is none; states stay fit to destroy.
class AggregateKernel : public Kernel {
  public:
    explicit AggregateKernel(const Kernel& description) : Kernel(description) {}

    // Adds `count` rows, in order, each to its own state or all to a single one. A row with a NULL for a
    // parameter that is not optional is skipped.
    [[nodiscard]] Status update(Workspace& workspace, const Column* const* arguments, States states,
                                std::int64_t count) const;

    // Adds each source to its target, as later rows. The sources stay as they are, so other threads may
    // read them meanwhile, unless `may_consume`.
    [[nodiscard]] Status combine(Workspace& workspace, States sources, States targets,
                                 bool may_consume) const;

    // Fills `output`, which has just been reset. The states stay as they are.
    [[nodiscard]] virtual Status finalize(Context& context, States states, Output& output) const = 0;

    virtual void destroy(States states) const noexcept = 0;

  protected:
    // For the rows that are set in `workspace.active`.
    virtual Status add_rows(Workspace& workspace, const Column* const* arguments, States states,
                            std::int64_t count) const = 0;
    // Skips sources that have seen no row.
    virtual Status add_states(Workspace& workspace, States sources, States targets) const = 0;
};

// An aggregate whose methods are generated code.
class CompiledAggregate final : public AggregateKernel {
  public:
    // The entry's input. `result` is for finalize, and `count` is the number of rows or of states.
    struct Call {
        enum class Method : std::int64_t { update_each, update_one, combine, finalize, destroy } method;
        State* const* states;
        State* const* sources;
        const Column* const* arguments;
        const ValidityWord* active;
        std::uint64_t owner;
    };

    using AggregateKernel::AggregateKernel;

    [[nodiscard]] Status finalize(Context& context, States states, Output& output) const override;
    void destroy(States states) const noexcept override;

  protected:
    Status add_rows(Workspace& workspace, const Column* const* arguments, States states,
                    std::int64_t count) const override;
    Status add_states(Workspace& workspace, States sources, States targets) const override;

  private:
    Status build(Workspace& workspace, const Call& call, std::int64_t count) const;
};

}  // namespace rabbet
