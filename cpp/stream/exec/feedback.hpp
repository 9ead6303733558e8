// Rules, and the nodes that lead back to them from the VARs which they set.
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
    Feedback(std::span<const Assignment> assignments, std::span<Node* const> looped, const Schedule& schedule)
        : assignments_(assignments),
          looped_(looped),
          schedule_(schedule),
          may_guess_(std::ranges::all_of(looped, &Node::may_guess)) {}

    // The nodes that depend on no VAR have reached `to`. Returns the slot that it came to, which is an
    // earlier one if the changes take long. After an exception it goes on from the last slot that it
    // finished.
    Instant run(Instant to, Workspace& workspace);

  private:
    void truncate(Instant slot) const;
    std::optional<Instant> first_change(Instant from, Instant to) const;
    void assign(Instant slot) const;

    std::span<const Assignment> assignments_;
    std::span<Node* const> looped_;
    const Schedule& schedule_;
    bool may_guess_;
    Instant done_;
    std::int64_t lead_ = 1;  // in ticks of the shortest interval
};

}  // namespace rabbet::stream::exec
