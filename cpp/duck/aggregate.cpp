// Hosts aggregate kernels in DuckDB. The states lie in DuckDB's own rows, and what they own in an Owner's
// heap.
#include <algorithm>

#include "duck/catalog.hpp"
#include "duck/owners.hpp"
#include "duck/steps.hpp"
#include "duck/vectors.hpp"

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

// One entry's work with one arena.
struct Worker final : Guest {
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

Entry& entry_of(FunctionInfo* info) {
    return *static_cast<Entry*>(api().aggregate_function_get_extra_info(info));
}

// Throws unless the owner exists, and its states are those of `kernel`, if one is given.
std::shared_ptr<Owner> usable_owner(const Entry& entry, std::uint64_t number, const Kernel* kernel) {
    std::shared_ptr<Owner> owner = find_owner(number);
    if (!owner) throw std::runtime_error(entry.overload.name() + " cannot use a state from another query");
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

// Turns each kind of failure into the query's.
template <class Work>
void reporting(FunctionInfo* info, Work work) try {
    work();
} catch (const std::bad_alloc&) {
    api().aggregate_function_set_error(info, entry_of(info).overload.failure(Error::out_of_memory()).what());
} catch (const std::exception& error) {
    api().aggregate_function_set_error(info, error.what());
}

template <class Work>
void watched(const Entry& entry, InterruptWatch* watch, const Context& context, Work work) {
    if (watch != nullptr && watch->must_stop()) throw entry.overload.failure(Error::interrupted());
    const Status status = work();
    if (watch != nullptr) watch->note_progress();
    if (status != Status::ok) throw entry.overload.failure(context.error);
}

template <class Work>
void with_worker(FunctionInfo* info, Work work) {
    reporting(info, [&] {
        Entry& entry = entry_of(info);
        const Visit visit(current_step().arena, &entry, [&] { return std::make_unique<Worker>(entry); });
        auto& worker = static_cast<Worker&>(visit.guest());
        watched(entry, worker.owner->watch.get(), worker.workspace.context,
                [&] { return work(entry, worker); });
    });
}

Index state_size(FunctionInfo* info) {
    // Planning is the one time that DuckDB is sure to call on the thread that asked for the query.
    if (is_main_thread()) {
        reporting(info, [info] { entry_of(info).expect_main_thread(); });
        watch_interrupts();
    }
    return entry_of(info).overload.state_size();
}

void initialize(FunctionInfo* /*info*/, void* state) { static_cast<State*>(state)->owner = 0; }

States as_states(void** states, Index count) { return {reinterpret_cast<State* const*>(states), count}; }

void update(FunctionInfo* info, DataChunk* chunk, void** given) {
    with_worker(info, [&](const Entry& entry, Worker& worker) {
        const AggregateKernel& kernel = *worker.owner->kernel;
        const Index count = current_step().count;
        const States states = as_states(given, current_step().has_one_state ? 1 : count);
        if (kernel.owns_memory) prepare_targets(entry, *worker.owner, states);
        for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
            worker.inputs.view(i, api().data_chunk_get_vector(chunk, i), count);
        }
        return kernel.update(worker.workspace, worker.inputs.columns(), states,
                             static_cast<std::int64_t>(count));
    });
}

void combine(FunctionInfo* info, void** given_sources, void** given_targets, Index count) {
    with_worker(info, [&](const Entry& entry, Worker& worker) {
        const Owner& owner = *worker.owner;
        const States sources = as_states(given_sources, count);
        const States targets = as_states(given_targets, count);
        const bool may_consume = current_step().may_consume;
        for (const std::uint64_t number : owners_among(sources, owner.number)) {
            const std::shared_ptr<Owner> other = usable_owner(entry, number, owner.kernel.get());
            if (may_consume) other->keep_heap_of(owner);  // its states may become targets
        }
        prepare_targets(entry, owner, targets);
        return owner.kernel->combine(worker.workspace, sources, targets, may_consume);
    });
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
        output.begin(result, std::ssize(states), static_cast<std::int64_t>(offset));
        watched(entry, watch, context, [&] { return kernel->finalize(context, states, output); });
        output.finish();
    });
}

// Only returns memory early. It needs none itself, as it also runs when there is none left.
void destroy_states(void** given, Index count) {
    for (States states = as_states(given, count); !states.empty();) {
        const std::uint64_t number = states[0]->owner;
        const auto end =
            std::ranges::find_if(states, [number](const State* state) { return state->owner != number; });
        const auto alike = static_cast<std::size_t>(end - states.begin());
        if (const auto owner = number == 0 ? nullptr : find_owner(number))
            owner->kernel->destroy(states.first(alike));
        states = states.subspan(alike);
    }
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
    create_function(session, set.get());
}

}  // namespace rabbet::duck
