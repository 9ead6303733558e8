// For DISTINCT over a moving frame, DuckDB keeps a state for each prefix of a run of rows, and builds each by
// adding the one before it. States that grow would take quadratic memory, so such a state becomes a prefix: a
// link to a chain of the states that were to be added to it.
#pragma once

#include "kernel/aggregate.hpp"

namespace rabbet::duck {

// In State::owner, above any owner's number.
inline constexpr std::uint64_t prefix_flag = std::uint64_t{1} << 63;
inline constexpr std::uint64_t owns_link_flag = std::uint64_t{1} << 62;

inline std::uint64_t owner_of(const State& state) { return state.owner & ~(prefix_flag | owns_link_flag); }
inline bool is_prefix(const State* state) { return (state->owner & prefix_flag) != 0; }

// Stands for combine. Each source is the state before its target, and becomes a prefix as the target does.
// DuckDB then uses prefixes only as sources. The kernel's states must own memory.
[[nodiscard]] Status extend_prefixes(const AggregateKernel& kernel, Workspace& workspace, States sources,
                                     States targets);

// Like combine, where sources may be prefixes.
[[nodiscard]] Status combine_prefixes(const AggregateKernel& kernel, Workspace& workspace, States sources,
                                      States targets);

// A run's prefixes share their chain, and so must be destroyed together.
void destroy_prefix(const AggregateKernel& kernel, State& prefix) noexcept;

}  // namespace rabbet::duck
