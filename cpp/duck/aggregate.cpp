// Hosts aggregate kernels in DuckDB. The states lie in DuckDB's own rows, and what they own in an Owner's
// heap.
#include <algorithm>
#include <optional>

#include "duck/catalog.hpp"
#include "duck/owners.hpp"
#include "duck/prefixes.hpp"
#include "duck/steps.hpp"
#include "duck/subqueries.hpp"
#include "duck/vectors.hpp"
#include "duck/watched.hpp"
#include "os/threads.hpp"

namespace rabbet::duck {

namespace {

// An Overload that also knows whether Ctrl-C is meant for it: from when the main thread plans a query with
// it, for as long as any of its states last.
class Entry {
  public:
    explicit Entry(Overload overload) : overload(std::move(overload)) {}

    void expect_main_thread() {
        const std::scoped_lock lock(mutex_);
        if (current_.expired()) current_ = pending_ = std::make_shared<InterruptWatch>();
    }
    std::shared_ptr<InterruptWatch> take_watch() {
        const std::scoped_lock lock(mutex_);
        return pending_ ? std::move(pending_) : current_.lock();
    }

    const Overload overload;

  private:
    std::mutex mutex_;
    std::shared_ptr<InterruptWatch> pending_;
    std::weak_ptr<InterruptWatch> current_;
};

struct Worker {
    explicit Worker(Entry& entry)
        : owner(Owner::create(entry.overload.current<AggregateKernel>(), entry.take_watch())),
          inputs(owner->kernel->parameters) {
        workspace.heap = owner->heap.get();
        workspace.owner = owner->number;
        workspace.context.interruptible = owner->watch != nullptr;
    }

    std::shared_ptr<Owner> owner;
    ChunkInput inputs;
    Workspace workspace;
};

// One entry's work with one arena.
struct Job final : Guest {
    std::unique_ptr<Worker> worker;
    std::shared_ptr<Owner> failure;  // takes over all later targets, so that finalize reports it
};

Entry& entry_of(FunctionInfo* info) {
    return *static_cast<Entry*>(api().aggregate_function_get_extra_info(info));
}

// Throws unless the owner exists, and its states are those of `kernel`, if one is given.
std::shared_ptr<Owner> usable_owner(const Entry& entry, std::uint64_t number, const Kernel* kernel) {
    std::shared_ptr<Owner> owner = find_owner(number);
    if (!owner) throw std::runtime_error(entry.overload.name() + " cannot use a state from another query");
    if (!owner->kernel) throw std::runtime_error(owner->failure);
    if (kernel != nullptr && owner->kernel.get() != kernel) {
        throw std::runtime_error(entry.overload.name() +
                                 " was registered again while this query ran. Run it anew");
    }
    return owner;
}

void prepare_targets(const Entry& entry, const Owner& worker, States targets) {
    for (const std::uint64_t number : owners_among(targets, worker.number)) {
        usable_owner(entry, number, worker.kernel.get())->keep_heap_of(worker);
    }
}

// The text for the query, or none if `work` throws nothing.
template <class Work>
std::optional<std::string> failure_of(const Entry& entry, Work work) try {
    work();
    return std::nullopt;
} catch (const std::bad_alloc&) {
    return entry.overload.failure(Error::out_of_memory()).what();
} catch (const std::exception& error) {
    return error.what();
}

template <class Work>
void reporting(FunctionInfo* info, Work work) {
    if (const auto failure = failure_of(entry_of(info), work))
        api().aggregate_function_set_error(info, failure->c_str());
}

template <class Work>
void with_worker(FunctionInfo* info, States targets, Work work) {
    reporting(info, [&] {
        Entry& entry = entry_of(info);
        const Visit visit(current_step().arena, &entry, [] { return std::make_unique<Job>(); });
        auto& job = static_cast<Job&>(visit.guest());
        if (!job.failure) {
            const std::optional<std::string> failure = failure_of(entry, [&] {
                if (!job.worker) job.worker = std::make_unique<Worker>(entry);
                Worker& worker = *job.worker;
                watched(entry.overload, worker.owner->watch.get(), worker.workspace.context,
                        [&] { return work(entry, worker); });
            });
            if (!failure) return;
            if (may_fail_now()) throw std::runtime_error(*failure);
            job.failure = Owner::of_failure(*failure);
        }
        for (State* state : targets) state->owner = job.failure->number;
    });
}

thread_local const Entry* last_measured = nullptr;

Index state_size(FunctionInfo* info) {
    last_measured = &entry_of(info);
    // Planning is the one time that DuckDB is sure to call on the thread that asked for the query.
    if (os::is_main_thread()) {
        reporting(info, [info] { entry_of(info).expect_main_thread(); });
        watch_interrupts();
    }
    return entry_of(info).overload.state_size();
}

void initialize(FunctionInfo* /*info*/, void* state) { static_cast<State*>(state)->owner = 0; }

States as_states(void** states, Index count) { return {reinterpret_cast<State* const*>(states), count}; }

void update(FunctionInfo* info, DataChunk* chunk, void** given) {
    const Index count = current_step().count;
    const States states = as_states(given, current_step().has_one_state ? 1 : count);
    with_worker(info, states, [&](const Entry& entry, Worker& worker) {
        const AggregateKernel& kernel = *worker.owner->kernel;
        if (kernel.owns_memory) prepare_targets(entry, *worker.owner, states);
        for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
            worker.inputs.view(i, api().data_chunk_get_vector(chunk, i), count);
        }
        return kernel.update(worker.workspace, worker.inputs.columns(), states,
                             static_cast<std::int64_t>(count));
    });
}

void combine(FunctionInfo* info, void** given_sources, void** given_targets, Index count) {
    const States sources = as_states(given_sources, count);
    const States targets = as_states(given_targets, count);
    with_worker(info, targets, [&](const Entry& entry, Worker& worker) {
        const Owner& owner = *worker.owner;
        const bool may_consume = current_step().may_consume;
        for (const std::uint64_t number : owners_among(sources, owner.number)) {
            const std::shared_ptr<Owner> other = usable_owner(entry, number, owner.kernel.get());
            if (may_consume) other->keep_heap_of(owner);  // its states may become targets
        }
        prepare_targets(entry, owner, targets);
        const AggregateKernel& kernel = *owner.kernel;
        if (kernel.owns_memory) {
            if (is_building_prefixes()) return extend_prefixes(kernel, worker.workspace, sources, targets);
            if (std::ranges::any_of(sources, is_prefix)) {
                return combine_prefixes(kernel, worker.workspace, sources, targets);
            }
        }
        return kernel.combine(worker.workspace, sources, targets, may_consume);
    });
}

Status finalize_states(const AggregateKernel& kernel, Context& context, States states, Output& output) {
    const Status status = kernel.finalize(context, states, output);
    if (status != Status::ok && !std::ranges::all_of(states, &State::owner)) {
        context.error.message += " (DuckDB also asks for the result of no rows: does it handle that?)";
    }
    return status;
}

void finalize(FunctionInfo* info, void** given, Vector* result, Index count, Index offset) {
    reporting(info, [&] {
        const Entry& entry = entry_of(info);
        const States states = as_states(given, count);
        std::shared_ptr<Owner> owner;
        for (const std::uint64_t number : owners_among(states)) {
            owner = usable_owner(entry, number, owner ? owner->kernel.get() : nullptr);
        }
        const auto kernel = owner ? owner->kernel : entry.overload.current<AggregateKernel>();
        InterruptWatch* watch = owner ? owner->watch.get() : nullptr;
        Context context{.error = {}, .interruptible = watch != nullptr};
        VectorOutput output(kernel->result);
        output.begin_within(result, std::ssize(states), static_cast<std::int64_t>(offset));
        watched(entry.overload, watch, context,
                [&] { return finalize_states(*kernel, context, states, output); });
        output.finish();
    });
}

// Only returns memory early. It needs none itself, as it also runs when there is none left.
void destroy_states(void** given, Index count) {
    for (States states = as_states(given, count); !states.empty();) {
        const std::uint64_t mark = states[0]->owner;
        const auto end =
            std::ranges::find_if(states, [mark](const State* state) { return state->owner != mark; });
        const States alike(states.begin(), end);
        states = states.subspan(alike.size());
        const std::shared_ptr<Owner> owner = mark == 0 ? nullptr : find_owner(owner_of(*alike[0]));
        if (!owner || !owner->kernel) continue;
        if (is_prefix(alike[0])) {
            for (State* prefix : alike) destroy_prefix(*owner->kernel, *prefix);
        } else {
            owner->kernel->destroy(alike);
        }
    }
}

// Only DuckDB knows where a function keeps its entry, and tells that to the callbacks.
const Entry& entry_of(AggregateFunction* function) {
    ask_state_size(function);
    return *last_measured;
}

EmptyResult result_of_no_rows(AggregateFunction* function) {
    if (!is_observed(function)) return {};
    const Overload& overload = entry_of(function).overload;
    const auto kernel = overload.current<AggregateKernel>();
    std::vector<State> blank(kernel->state_size / sizeof(State) + 1);
    State* state = blank.data();
    OwnedColumn result(kernel->result);
    result.reset(1);
    Context context;
    watched(overload, nullptr, context,
            [&] { return finalize_states(*kernel, context, {&state, 1}, result); });
    if (!result.is_valid(0)) return {};
    EmptyResult empty{.value = value_at(kernel->result, result, 0), .type = logical_type(kernel->result)};
    if (kernel->result.optional || !empty.value) {
        throw std::runtime_error(
            "in a correlated subquery, DuckDB 1.5 cannot tell a NULL of " + overload.name() +
            " from its result for no rows. Return None for no rows, annotate the result without "
            "`| None`, or use DuckDB 2.0");
    }
    return empty;
}

}  // namespace

void add_aggregate(const Session& session, const NewOverloads& overloads) {
    const char* name = overloads[0].second.name().c_str();
    const Owned<AggregateFunctionSet, &Api::destroy_aggregate_function_set> set(
        api().create_aggregate_function_set(name));
    for (const auto& [kernel, overload] : overloads) {
        const Owned<AggregateFunction, &Api::destroy_aggregate_function> owned(
            api().create_aggregate_function());
        AggregateFunction* function = owned.get();
        api().aggregate_function_set_name(function, name);
        for (const Type& parameter : kernel->parameters) {
            api().aggregate_function_add_parameter(function, logical_type(parameter).get());
        }
        api().aggregate_function_set_return_type(function, logical_type(kernel->result).get());
        api().aggregate_function_set_special_handling(function);
        api().aggregate_function_set_extra_info(function, new Entry(overload), destroy<Entry>);
        api().aggregate_function_set_functions(function, state_size, initialize, update, combine, finalize);
        // Without a destructor DuckDB would stream running windows, and through the C API it then passes each
        // chunk's first row in the place of all its rows.
        api().aggregate_function_set_destructor(
            function, kernel->owns_memory ? destroy_states : +[](void**, Index) {});
        observe_steps(function);
        api().add_aggregate_function_to_set(set.get(), function);
    }
    if (is_version_1()) fill_empty_subqueries(session, result_of_no_rows);
    create_function(session, set.get());
}

}  // namespace rabbet::duck
