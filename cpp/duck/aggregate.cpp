// Hosts aggregate kernels in DuckDB. The states lie in DuckDB's own rows; what they own lies in a Run's
// heaps, because DuckDB leaves many states undestroyed, as after LIMIT or with EXCLUDE.
#include "kernel/aggregate.hpp"

#include <algorithm>
#include <list>
#include <map>

#include "duck/catalog.hpp"
#include "duck/steps.hpp"
#include "duck/vectors.hpp"
#include "kernel/process.hpp"

namespace rabbet::duck {

namespace {

// An Overload that also knows whether the main thread has planned a query with it since the last Run began.
struct Entry {
    explicit Entry(Overload overload) : overload(std::move(overload)) {}

    Overload overload;
    std::atomic<bool> is_awaited_by_main_thread{false};
};

// One call in one execution of a query. It lasts as long as any arena that DuckDB has passed with it, since
// DuckDB's own aggregates keep their states' memory in those.
class Run {
  public:
    static std::shared_ptr<Run> of_call(const void* call, Entry& entry) {
        std::shared_ptr<Run> run;  // if it is the last owner, it must go after the lock
        const std::scoped_lock lock(index().mutex);
        std::weak_ptr<Run>& known = index().by_call[call];
        run = known.lock();
        if (!run) {
            known = run = std::make_shared<Run>(call, entry, ++index().last_number);
            index().by_number[run->number] = run;
        }
        return run;
    }

    // Null if no state has seen a row, or if the run is over and their memory gone.
    static std::shared_ptr<Run> of_states(States states) {
        const auto started =
            std::ranges::find_if(states, [](const State* state) { return state->owner != 0; });
        if (started == states.end()) return nullptr;
        const std::scoped_lock lock(index().mutex);
        const auto found = index().by_number.find((*started)->owner);
        return found == index().by_number.end() ? nullptr : found->second.lock();
    }

    Run(const void* call, Entry& entry, std::uint64_t number)
        : number(number),
          kernel(entry.overload.current<AggregateKernel>()),
          is_interruptible(entry.is_awaited_by_main_thread.exchange(false)),
          call_(call) {}
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() {
        const std::scoped_lock lock(index().mutex);
        index().by_number.erase(number);
        const auto found = index().by_call.find(call_);
        if (found != index().by_call.end() && found->second.expired()) index().by_call.erase(found);
    }

    // Each arena gets its own, so that threads seldom meet at a lock.
    Heap& new_heap() {
        const std::scoped_lock lock(mutex_);
        return heaps_.emplace_back(true);
    }

    const std::uint64_t number;
    const std::shared_ptr<const AggregateKernel> kernel;
    const bool is_interruptible;
    InterruptWatch watch;

  private:
    struct Index {
        std::mutex mutex;
        std::map<const void*, std::weak_ptr<Run>> by_call;
        std::map<std::uint64_t, std::weak_ptr<Run>> by_number;
        std::uint64_t last_number = 0;
    };
    static Index& index() {
        static auto* index = new Index;  // never destroyed: a database may outlive static objects
        return *index;
    }

    const void* call_;
    std::mutex mutex_;
    std::list<Heap> heaps_;
};

// One call's work with one arena.
struct Worker final : Guest {
    explicit Worker(std::shared_ptr<Run> of) : run(std::move(of)), inputs(run->kernel->parameters) {
        workspace.heap = &run->new_heap();
        workspace.owner = run->number;
        workspace.context.interruptible = run->is_interruptible;
    }

    std::shared_ptr<Run> run;
    ChunkInput inputs;
    Workspace workspace;
};

Entry& entry_of(FunctionInfo* info) {
    return *static_cast<Entry*>(api().aggregate_function_get_extra_info(info));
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
void watched(const Entry& entry, Run* run, const Context& context, Work work) {
    const bool is_watched = run != nullptr && run->is_interruptible;
    if (is_watched && run->watch.must_stop()) throw entry.overload.failure(Error::interrupted());
    const Status status = work();
    if (is_watched) run->watch.note_progress();
    if (status != Status::ok) throw entry.overload.failure(context.error);
}

template <class Work>
void with_worker(FunctionInfo* info, Work work) {
    reporting(info, [&] {
        Entry& entry = entry_of(info);
        const Step& step = current_step();
        const Visit visit(step, [&] { return std::make_unique<Worker>(Run::of_call(step.call, entry)); });
        auto& worker = static_cast<Worker&>(visit.guest());
        watched(entry, worker.run.get(), worker.workspace.context, [&] { return work(step, worker); });
    });
}

Index state_size(FunctionInfo* info) {
    // Planning is the one time that DuckDB is sure to call on the thread that asked for the query.
    if (is_main_thread()) {
        entry_of(info).is_awaited_by_main_thread = true;
        watch_interrupts();
    }
    return entry_of(info).overload.state_size();
}

void initialize(FunctionInfo* /*info*/, void* state) { static_cast<State*>(state)->owner = 0; }

States as_states(void** states, Index count) { return {reinterpret_cast<State* const*>(states), count}; }

void update(FunctionInfo* info, DataChunk* chunk, void** states) {
    with_worker(info, [&](const Step& step, Worker& worker) {
        const auto count = static_cast<std::int64_t>(step.count);
        for (std::size_t i = 0; i < worker.run->kernel->parameters.size(); ++i) {
            worker.inputs.view(i, api().data_chunk_get_vector(chunk, i), step.count);
        }
        return worker.run->kernel->update(worker.workspace, worker.inputs.columns(),
                                          as_states(states, step.has_one_state ? 1 : step.count), count);
    });
}

void combine(FunctionInfo* info, void** sources, void** targets, Index count) {
    with_worker(info, [&](const Step& step, Worker& worker) {
        return worker.run->kernel->combine(worker.workspace, as_states(sources, count),
                                           as_states(targets, count), step.may_consume);
    });
}

void finalize(FunctionInfo* info, void** states, Vector* result, Index count, Index offset) {
    reporting(info, [&] {
        const Entry& entry = entry_of(info);
        const States all = as_states(states, count);
        const std::shared_ptr<Run> run = Run::of_states(all);
        const auto kernel = run ? run->kernel : entry.overload.current<AggregateKernel>();
        if (!run && kernel->owns_memory && std::ranges::any_of(all, &State::owner)) {
            throw std::runtime_error(entry.overload.name() + " cannot use a state from another query");
        }
        Context context{.error = {}, .interruptible = run && run->is_interruptible};
        VectorOutput output(kernel->result);
        output.begin(result, std::ssize(all), static_cast<std::int64_t>(offset));
        watched(entry, run.get(), context, [&] { return kernel->finalize(context, all, output); });
        output.finish();
    });
}

void destroy_states(void** states, Index count) {
    const States all = as_states(states, count);
    const std::shared_ptr<Run> run = Run::of_states(all);
    if (run && run->kernel->owns_memory) run->kernel->destroy(all);
}

}  // namespace

bool add_aggregate(const Session& session, const NewOverloads& overloads) {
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
        if (kernel->owns_memory) api().aggregate_function_set_destructor(function, destroy_states);
        observe_steps(function);
        api().add_aggregate_function_to_set(set.get(), function);
    }
    create_or_replace(session, set.get());
    return true;
}

}  // namespace rabbet::duck
