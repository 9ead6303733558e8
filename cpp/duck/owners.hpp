// Who owns the memory of an aggregate's states. DuckDB leaves many states undestroyed, as after LIMIT or with
// EXCLUDE, so that memory goes with its Owner, which lasts as long as one of DuckDB's arenas: DuckDB's own
// aggregates keep their states' memory in those.
#pragma once

#include <mutex>
#include <set>

#include "kernel/aggregate.hpp"
#include "kernel/interrupts.hpp"

namespace rabbet::duck {

class Owner {
  public:
    // `watch` is null unless the main thread waits for the query.
    static std::shared_ptr<Owner> create(std::shared_ptr<const AggregateKernel> kernel,
                                         std::shared_ptr<InterruptWatch> watch);
    // For states that stand for an error, and hold nothing.
    static std::shared_ptr<Owner> of_failure(std::string message);
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner();

    // Before `other` adds to one of this owner's states, which may then point into its heap.
    void keep_heap_of(const Owner& other);

    const std::uint64_t number;  // State::owner
    const std::shared_ptr<const AggregateKernel> kernel;
    const std::shared_ptr<InterruptWatch> watch;
    std::string failure;  // where there is no kernel
    const std::shared_ptr<Heap> heap = std::make_shared<Heap>(true);

  private:
    Owner(std::uint64_t number, std::shared_ptr<const AggregateKernel> kernel,
          std::shared_ptr<InterruptWatch> watch)
        : number(number), kernel(std::move(kernel)), watch(std::move(watch)) {}

    std::mutex mutex_;
    std::set<std::shared_ptr<Heap>> kept_;
};

// Null if it is gone, and its states' memory with it.
std::shared_ptr<Owner> find_owner(std::uint64_t number);

// The different owners' numbers among the states that have seen a row, except for `known`.
std::vector<std::uint64_t> owners_among(States states, std::uint64_t known = 0);

}  // namespace rabbet::duck
