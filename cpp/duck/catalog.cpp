#include "duck/catalog.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "duck/tables.hpp"
#include "kernel/aggregate.hpp"
#include "kernel/table.hpp"

namespace rabbet::duck {

namespace {

bool is_aggregate(const Kernel& kernel) { return dynamic_cast<const AggregateKernel*>(&kernel) != nullptr; }
bool is_table_set(const Kernel& kernel) { return dynamic_cast<const TableSet*>(&kernel) != nullptr; }
bool is_table(const Kernel& kernel) {
    return dynamic_cast<const TableKernel*>(&kernel) != nullptr || is_table_set(kernel);
}

std::string shape(const Kernel& kernel) {
    if (is_table_set(kernel)) return "(VARCHAR), a set of tables,";
    return kernel.sql_signature() + (is_aggregate(kernel) ? ", an aggregate," : "");
}

// What DuckDB's planner knows of a kernel.
std::string contract(const Kernel& kernel) {
    return shape(kernel) + (kernel.is_volatile ? ", volatile," : "");
}

// The catalog's entries own the slots, so a slot ends before its database's address can be used again.
// Table functions have names of their own.
std::weak_ptr<Slot>& slot_for(const Session& session, const std::string& key, const Overloads& overloads) {
    static std::map<std::tuple<const void*, bool, std::string>, std::weak_ptr<Slot>> slots;
    std::erase_if(slots, [](const auto& entry) { return entry.second.expired(); });
    return slots[{session.database, is_table(*overloads.at(0)), key}];
}

}  // namespace

Overloads Slot::get() const {
    const std::scoped_lock lock(mutex_);
    return overloads_;
}

Overloads Slot::exchange(Overloads overloads) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(overloads_, std::move(overloads));
}

Overload::Overload(std::shared_ptr<Slot> slot, std::string name, const Kernel& kernel)
    : slot_(std::move(slot)),
      name_(std::move(name)),
      contract_(contract(kernel)),
      state_size_(kernel.state_size) {}

std::shared_ptr<const Kernel> Overload::find() const {
    for (const auto& kernel : slot_->get()) {
        const bool fits = !is_aggregate(*kernel) || kernel->state_size <= state_size_;
        if (fits && contract(*kernel) == contract_) return kernel;
    }
    throw std::runtime_error(
        name_ + contract_ +
        " was registered again with other types. To use the new definition, run the query "
        "anew: outside any open transaction, and not as a prepared statement from before");
}

std::runtime_error Overload::failure(const Error& error) const {
    return std::runtime_error(name_ + " raised " + error.text());
}

Standing standing(const Session& session, const std::string& key, const Overloads& overloads) {
    const std::shared_ptr<Slot> slot = slot_for(session, key, overloads).lock();
    if (!slot) return Standing::not_ours;
    if (is_aggregate(*slot->get().at(0))) return Standing::aggregate;
    const auto shape_of = [](const auto& kernel) { return shape(*kernel); };
    return std::ranges::equal(slot->get(), overloads, {}, shape_of, shape_of) ? Standing::same_signatures
                                                                              : Standing::other_signatures;
}

void register_overloads(const Session& session, const std::string& name, const std::string& key,
                        const Overloads& overloads) {
    std::weak_ptr<Slot>& known = slot_for(session, key, overloads);
    std::shared_ptr<Slot> slot = known.lock();
    if (!slot) known = slot = std::make_shared<Slot>();
    NewOverloads entries;
    for (const auto& kernel : overloads) entries.emplace_back(kernel.get(), Overload(slot, name, *kernel));

    auto* add = is_table(*overloads[0]) ? add_table_function : add_scalar;
    if (is_aggregate(*overloads[0])) add = add_aggregate;
    if (is_table_set(*overloads[0])) add = add_table_set;
    // The slot goes first: another thread may bind the new overloads as soon as they are there.
    const Overloads previous = slot->exchange(overloads);
    try {
        add(session, entries);
    } catch (const std::exception&) {
        slot->exchange(previous);
        throw;
    }
}

}  // namespace rabbet::duck
