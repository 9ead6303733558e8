// What DuckDB knows of an aggregate's update or combine, and its C API does not pass on. Like layout.hpp,
// this rests on private layouts, checked against DuckDB 1.5.0, 1.5.6 and 2.0.1.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "duck/api.hpp"

namespace rabbet::duck {

struct Step {
    void* arena;
    Index count;
    bool has_one_state;  // for all `count` rows; 1.5 passes it as if it were `count` states
    const void* caller;  // an address in DuckDB's code
    bool may_consume;    // the sources of a combine are not needed again
};

// Makes current_step() available in the update and combine callbacks of `function`. Throws Unsupported.
void observe_steps(AggregateFunction* function);

// Whether any aggregate of DuckDB's is one of those, or a copy of one.
bool is_observed(const AggregateFunction* function);

// For DuckDB 1.5: has it call the state_size callback of such an aggregate.
void ask_state_size(AggregateFunction* function);

const Step& current_step();

// Whether an error may end the current step. In 1.5, one while a window builds its tree leaves the other
// threads waiting for good, and one in list_aggregate has states destroyed that were never made.
bool may_fail_now();

// Whether the current step is part of building the states for DISTINCT over a moving frame.
bool is_building_prefixes();

// Lives in an arena, one for each key, until DuckDB destroys that arena.
struct Guest {
    Guest() = default;
    Guest(const Guest&) = delete;
    Guest& operator=(const Guest&) = delete;
    virtual ~Guest() = default;
};

// Sole use of the guest for a step's arena and a key, which `make` provides the first time.
class Visit {
  public:
    Visit(void* arena, const void* key, const std::function<std::unique_ptr<Guest>()>& make);
    [[nodiscard]] Guest& guest() const { return *guest_; }

  private:
    std::unique_lock<std::mutex> lock_;
    Guest* guest_;
};

}  // namespace rabbet::duck
