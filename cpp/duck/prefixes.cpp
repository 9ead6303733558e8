#include "duck/prefixes.hpp"

#include <cstring>
#include <utility>

namespace rabbet::duck {

namespace {

// A chain is cut short, by a link that sums it up, once it has a link for so many bytes of the last such sum.
// So memory is linear in the number of links, and a state of bounded size has chains of bounded length.
constexpr std::int64_t bytes_per_link = 64;

// Precedes a state.
struct alignas(16) Link {
    Link* earlier;
    std::int64_t links_until_sum;

    State* state() { return reinterpret_cast<State*>(this + 1); }
};

struct Prefix : State {
    Link* chain;
};

Link*& chain_of(State* prefix) { return static_cast<Prefix*>(prefix)->chain; }

Link* blank_link(const AggregateKernel& kernel, Heap& heap) {
    void* memory = heap.allocate(sizeof(Link) + kernel.state_size);
    if (memory == nullptr) throw std::bad_alloc();
    auto* link = new (memory) Link{};
    link->state()->owner = 0;
    return link;
}

void destroy_link(const AggregateKernel& kernel, Link* link) noexcept {
    State* state = link->state();
    kernel.destroy({&state, 1});
    Heap::release(link);
}

void move_into_link(const AggregateKernel& kernel, Heap& heap, State* state, Link* earlier) {
    Link* link = blank_link(kernel, heap);
    link->earlier = earlier;
    link->links_until_sum = earlier != nullptr ? earlier->links_until_sum - 1 : 0;
    std::memcpy(link->state(), state, kernel.state_size);
    state->owner |= prefix_flag | owns_link_flag;
    chain_of(state) = link;
}

Status sum_up(const AggregateKernel& kernel, Workspace& workspace, State* prefix) {
    Heap& heap = *workspace.heap;
    Link* sum = blank_link(kernel, heap);
    State* total = sum->state();
    const std::int64_t used_before = heap.used_bytes();
    const Status status = combine_prefixes(kernel, workspace, {&prefix, 1}, {&total, 1});
    sum->links_until_sum = (heap.used_bytes() - used_before) / bytes_per_link;
    destroy_link(kernel, std::exchange(chain_of(prefix), sum));
    return status;
}

}  // namespace

Status extend_prefixes(const AggregateKernel& kernel, Workspace& workspace, States sources, States targets) {
    for (std::size_t pair = 0; pair < sources.size(); ++pair) {
        State* source = sources[pair];
        State* target = targets[pair];
        if (source->owner == 0) continue;
        if (!is_prefix(source)) move_into_link(kernel, *workspace.heap, source, nullptr);
        if (target->owner == 0) {
            target->owner = source->owner & ~owns_link_flag;
            chain_of(target) = chain_of(source);
            continue;
        }
        move_into_link(kernel, *workspace.heap, target, chain_of(source));
        if (chain_of(target)->links_until_sum < 0 && sum_up(kernel, workspace, target) != Status::ok) {
            return Status::failed;
        }
    }
    return Status::ok;
}

Status combine_prefixes(const AggregateKernel& kernel, Workspace& workspace, States sources, States targets) {
    std::vector<State*> parts;
    std::vector<State*> totals;
    for (std::size_t pair = 0; pair < sources.size(); ++pair) {
        parts.clear();
        if (is_prefix(sources[pair])) {
            for (Link* link = chain_of(sources[pair]); link != nullptr; link = link->earlier) {
                parts.push_back(link->state());
            }
        } else {
            parts.push_back(sources[pair]);
        }
        totals.assign(parts.size(), targets[pair]);
        if (kernel.combine(workspace, parts, totals, false) != Status::ok) return Status::failed;
    }
    return Status::ok;
}

void destroy_prefix(const AggregateKernel& kernel, State& prefix) noexcept {
    if ((std::exchange(prefix.owner, 0) & owns_link_flag) != 0) destroy_link(kernel, chain_of(&prefix));
}

}  // namespace rabbet::duck
