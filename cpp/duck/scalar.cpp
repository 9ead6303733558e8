#include "duck/scalar.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "duck/vectors.hpp"
#include "kernel/process.hpp"

namespace rabbet::duck {

namespace {

// What DuckDB's planner knows of a kernel; any kernel that agrees on it can stand in.
std::string contract(const ScalarKernel& kernel) {
    return kernel.sql_signature() + (kernel.is_volatile ? ", volatile" : "");
}

// The current definition of one name in one database.
class Slot {
  public:
    Overloads get() const {
        const std::scoped_lock lock(mutex_);
        return overloads_;
    }
    void set(Overloads overloads) {
        const std::scoped_lock lock(mutex_);
        overloads_.swap(overloads);
    }

  private:
    mutable std::mutex mutex_;
    Overloads overloads_;
};

// The catalog's entries own the slots, so a slot ends before its database's address can be used again.
// Only registering reads this, and callers take turns at that.
std::weak_ptr<Slot>& slot_for(const Session& session, const std::string& key) {
    static std::map<std::pair<const void*, std::string>, std::weak_ptr<Slot>> slots;
    std::erase_if(slots, [](const auto& entry) { return entry.second.expired(); });
    return slots[{session.database, key}];
}

// One overload in the catalog.
struct Overload {
    std::shared_ptr<Slot> slot;
    std::string name;
    std::string promised;

    [[nodiscard]] std::shared_ptr<const ScalarKernel> current_kernel() const {
        for (const auto& kernel : slot->get()) {
            if (contract(*kernel) == promised) return kernel;
        }
        throw std::runtime_error(name + promised +
                                 " was registered again with other types. End the open transaction or "
                                 "prepare the statement again to use the new definition");
    }
};

// One call in a query. The query keeps the kernel that it began with.
struct Binding {
    std::shared_ptr<const ScalarKernel> kernel;
    std::shared_ptr<InterruptWatch> watch;  // for a query of the main thread
};

// One call in a query, on one thread.
class Execution {
  public:
    Execution(std::string name, const Binding& binding)
        : name_(std::move(name)), kernel_(binding.kernel), watch_(binding.watch), output_(kernel_->result) {
        context_.interruptible = watch_ != nullptr;
        for (const Type& type : kernel_->parameters) {
            arguments_.push_back(inputs_.emplace_back(std::make_unique<VectorInput>(type)).get());
        }
    }

    void run(DataChunk* chunk, Vector* result) {
        // After Ctrl-C, DuckDB lets its workers finish their share of the query, however long that takes.
        if (watch_ && watch_->must_stop()) throw std::runtime_error(name_ + " raised KeyboardInterrupt");
        const Index count = api().data_chunk_get_size(chunk);
        for (std::size_t i = 0; i < inputs_.size(); ++i) {
            inputs_[i]->view(api().data_chunk_get_vector(chunk, i), count);
        }
        output_.begin(result, static_cast<std::int64_t>(count));
        const Status status = kernel_->run(context_, arguments_.data(), output_);
        if (watch_) watch_->note_progress();
        if (status != Status::ok) {
            throw std::runtime_error(name_ + " raised " + context_.error.text());
        }
        output_.finish();
    }

  private:
    std::string name_;
    std::shared_ptr<const ScalarKernel> kernel_;
    std::shared_ptr<InterruptWatch> watch_;
    std::vector<std::unique_ptr<VectorInput>> inputs_;
    std::vector<const Column*> arguments_;
    VectorOutput output_;
    Context context_;
};

template <class T>
void destroy(void* object) {
    delete static_cast<T*>(object);
}

void bind(BindInfo* info) try {
    const auto* overload = static_cast<Overload*>(api().scalar_function_bind_get_extra_info(info));
    auto* binding = new Binding{overload->current_kernel(),
                                is_main_thread() ? std::make_shared<InterruptWatch>() : nullptr};
    api().scalar_function_set_bind_data(info, binding, destroy<Binding>);
    api().scalar_function_set_bind_data_copy(
        info, [](void* other) -> void* { return new Binding(*static_cast<Binding*>(other)); });
    if (binding->watch) watch_interrupts();
} catch (const std::exception& error) {
    api().scalar_function_bind_set_error(info, error.what());
}

void init(InitInfo* info) try {
    const auto* overload = static_cast<Overload*>(api().scalar_function_init_get_extra_info(info));
    Binding binding = *static_cast<Binding*>(api().scalar_function_init_get_bind_data(info));
    // A prepared statement binds a volatile function only once.
    if (binding.kernel->is_volatile) {
        binding = {overload->current_kernel(), binding.watch ? std::make_shared<InterruptWatch>() : nullptr};
    }
    api().scalar_function_init_set_state(info, new Execution(overload->name, binding), destroy<Execution>);
} catch (const std::exception& error) {
    api().scalar_function_init_set_error(info, error.what());
}

void execute(FunctionInfo* info, DataChunk* chunk, Vector* result) try {
    static_cast<Execution*>(api().scalar_function_get_state(info))->run(chunk, result);
} catch (const std::exception& error) {
    api().scalar_function_set_error(info, error.what());
}

void add_overload(ScalarFunctionSet* set, const ScalarKernel& kernel, Overload overload) {
    const Owned<ScalarFunction, &Api::destroy_scalar_function> owned(api().create_scalar_function());
    ScalarFunction* function = owned.get();
    api().scalar_function_set_name(function, overload.name.c_str());
    for (const Type& parameter : kernel.parameters) {
        api().scalar_function_add_parameter(function, logical_type(parameter).get());
    }
    api().scalar_function_set_return_type(function, logical_type(kernel.result).get());
    describe_to_planner(function, kernel.is_volatile);
    api().scalar_function_set_extra_info(function, new Overload(std::move(overload)), destroy<Overload>);
    api().scalar_function_set_bind(function, bind);
    api().scalar_function_set_init(function, init);
    api().scalar_function_set_function(function, execute);
    api().add_scalar_function_to_set(set, function);
}

}  // namespace

Standing standing(const Session& session, const std::string& key, const Overloads& overloads) {
    const std::shared_ptr<Slot> slot = slot_for(session, key).lock();
    if (!slot) return Standing::not_ours;
    const auto signature = [](const auto& kernel) { return kernel->sql_signature(); };
    return std::ranges::equal(slot->get(), overloads, {}, signature, signature) ? Standing::same_signatures
                                                                                : Standing::other_signatures;
}

void register_scalar(const Session& session, const std::string& name, const std::string& key,
                     const Overloads& overloads) {
    std::weak_ptr<Slot>& known = slot_for(session, key);
    std::shared_ptr<Slot> slot = known.lock();
    if (!slot) known = slot = std::make_shared<Slot>();

    const Owned<ScalarFunctionSet, &Api::destroy_scalar_function_set> set(
        api().create_scalar_function_set(name.c_str()));
    for (const auto& kernel : overloads) add_overload(set.get(), *kernel, {slot, name, contract(*kernel)});
    // The slot goes first: another thread may bind the new overloads as soon as they are there.
    const Overloads previous = slot->get();
    slot->set(overloads);
    if (api().register_scalar_function_set(session.connection, set.get()) != State::success) {
        slot->set(previous);
        throw std::runtime_error("DuckDB refused to register " + name);
    }
}

}  // namespace rabbet::duck
