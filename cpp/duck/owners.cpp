#include "duck/owners.hpp"

#include <algorithm>
#include <map>

#include "duck/prefixes.hpp"

namespace rabbet::duck {

namespace {

struct Directory {
    std::mutex mutex;
    std::map<std::uint64_t, std::weak_ptr<Owner>> owners;
    std::atomic<std::uint64_t> last_number{0};
};

Directory& directory() {
    static auto* directory = new Directory;  // never destroyed: a database may outlive static objects
    return *directory;
}

}  // namespace

std::shared_ptr<Owner> Owner::create(std::shared_ptr<const AggregateKernel> kernel,
                                     std::shared_ptr<InterruptWatch> watch) {
    std::shared_ptr<Owner> owner(new Owner(++directory().last_number, std::move(kernel), std::move(watch)));
    const std::scoped_lock lock(directory().mutex);
    directory().owners[owner->number] = owner;
    return owner;
}

std::shared_ptr<Owner> Owner::of_failure(std::string message) {
    std::shared_ptr<Owner> owner = create(nullptr, nullptr);
    owner->failure = std::move(message);
    return owner;
}

Owner::~Owner() {
    const std::scoped_lock lock(directory().mutex);
    directory().owners.erase(number);
}

void Owner::keep_heap_of(const Owner& other) {
    const std::scoped_lock lock(mutex_);
    kept_.insert(other.heap);
}

std::shared_ptr<Owner> find_owner(std::uint64_t number) {
    const std::scoped_lock lock(directory().mutex);
    const auto found = directory().owners.find(number);
    return found == directory().owners.end() ? nullptr : found->second.lock();
}

std::vector<std::uint64_t> owners_among(States states, std::uint64_t known) {
    std::vector<std::uint64_t> numbers;
    for (const State* state : states) {
        const std::uint64_t number = owner_of(*state);
        if (number == 0 || number == known) continue;
        if (std::ranges::find(numbers, number) == numbers.end()) numbers.push_back(number);
    }
    return numbers;
}

}  // namespace rabbet::duck
