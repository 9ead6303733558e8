// Rules, and the nodes that depend on the VARs which they set.
#pragma once

#include <optional>
#include <span>

#include "stream/exec/lowering.hpp"
#include "stream/exec/schedule.hpp"

namespace rabbet::stream::exec {

// Runs ahead as if no VAR changed, then takes back what came after the first slot that changes one. How far
// it runs ahead follows how often that happens, down to a single slot.
class Feedback {
  public:
    // All three must outlive it.
    Feedback(std::span<const Assignment> assignments, std::span<Node* const> dependent,
             const Schedule& schedule)
        : assignments_(assignments), dependent_(dependent), schedule_(schedule) {}

    // The other nodes have reached `to`.
    void run(Instant from, Instant to, Workspace& workspace);

  private:
    std::optional<Instant> first_change(Instant from, Instant to) const;
    void assign(Instant slot) const;

    std::span<const Assignment> assignments_;
    std::span<Node* const> dependent_;
    const Schedule& schedule_;
    std::int64_t lead_ = 1;  // in ticks of the shortest interval
};

}  // namespace rabbet::stream::exec
