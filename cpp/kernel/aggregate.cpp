#include "kernel/aggregate.hpp"

#include <algorithm>
#include <cstring>

namespace rabbet {

namespace {

using Method = CompiledAggregate::Call::Method;

bool are_all_the_same(States states) {
    if (states.front() != states.back()) return false;
    std::uintptr_t difference = 0;
    for (const State* state : states) {
        difference |= reinterpret_cast<std::uintptr_t>(state) ^ reinterpret_cast<std::uintptr_t>(states[0]);
    }
    return difference == 0;
}

}  // namespace

Status AggregateKernel::update(Workspace& workspace, const Column* const* arguments, States states,
                               std::int64_t count) const {
    if (count == 0) return Status::ok;
    workspace.active.assign(word_count(count), all_valid);
    workspace.active.back() >>= (word_bits - count % word_bits) % word_bits;
    drop_null_rows(arguments, workspace.active);
    return add_rows(workspace, arguments, are_all_the_same(states) ? states.first(1) : states, count);
}

Status AggregateKernel::combine(Workspace& workspace, States sources, States targets,
                                bool may_consume) const {
    if (may_consume && owns_memory) {
        // Only a leading run moves, since a target may come again later and its rows must keep their order.
        std::size_t moved = 0;
        for (; moved < sources.size() && targets[moved]->owner == 0; ++moved) {
            std::memcpy(targets[moved], sources[moved], state_size);
            sources[moved]->owner = 0;
        }
        sources = sources.subspan(moved);
        targets = targets.subspan(moved);
    }
    return sources.empty() ? Status::ok : add_states(workspace, sources, targets);
}

Status CompiledAggregate::build(Workspace& workspace, const Call& call, std::int64_t count) const {
    const HeapScope scope(owns_memory ? workspace.heap : nullptr);
    return enter(workspace.context, &call, nullptr, count);
}

Status CompiledAggregate::add_rows(Workspace& workspace, const Column* const* arguments, States states,
                                   std::int64_t count) const {
    const Method method = states.size() == 1 ? Method::update_one : Method::update_each;
    return build(workspace,
                 {method, states.data(), nullptr, arguments, workspace.active.data(), workspace.owner},
                 count);
}

Status CompiledAggregate::add_states(Workspace& workspace, States sources, States targets) const {
    return build(workspace,
                 {Method::combine, targets.data(), sources.data(), nullptr, nullptr, workspace.owner},
                 std::ssize(sources));
}

Status CompiledAggregate::finalize(Context& context, States states, Output& output) const {
    const Call call{Method::finalize, states.data(), nullptr, nullptr, nullptr, 0};
    return enter(context, &call, &output, std::ssize(states));
}

void CompiledAggregate::destroy(States states) const noexcept {
    Context context;
    const Call call{Method::destroy, states.data(), nullptr, nullptr, nullptr, 0};
    entry(&context, &call, nullptr, std::ssize(states));
}

}  // namespace rabbet
