// Hosts scalar kernels in DuckDB.
#include "kernel/scalar.hpp"

#include "duck/catalog.hpp"
#include "duck/vectors.hpp"
#include "duck/watched.hpp"
#include "os/threads.hpp"

namespace rabbet::duck {

namespace {

// One call in a query. The query keeps the kernel that it began with.
struct Binding {
    Binding(const Overload& overload, bool is_interruptible)
        : kernel(overload.current<ScalarKernel>()),
          watch(is_interruptible ? std::make_shared<InterruptWatch>() : nullptr) {}

    std::shared_ptr<const ScalarKernel> kernel;
    std::shared_ptr<InterruptWatch> watch;  // for a query of the main thread
};

// One call in a query, on one thread.
class Execution {
  public:
    Execution(Overload overload, Binding binding)
        : overload_(std::move(overload)),
          binding_(std::move(binding)),
          inputs_(binding_.kernel->parameters),
          output_(binding_.kernel->result) {
        context_.interruptible = binding_.watch != nullptr;
    }

    void run(DataChunk* chunk, Vector* result) {
        output_.begin(result, inputs_.view(chunk));
        watched(overload_, binding_.watch.get(), context_,
                [this] { return binding_.kernel->run(context_, inputs_.columns(), output_); });
        output_.finish();
    }

  private:
    Overload overload_;
    Binding binding_;
    ChunkInput inputs_;
    VectorOutput output_;
    Context context_;
};

void bind(BindInfo* info) try {
    const auto* overload = static_cast<Overload*>(api().scalar_function_bind_get_extra_info(info));
    api().scalar_function_set_bind_data(info, new Binding(*overload, os::is_main_thread()), destroy<Binding>);
    api().scalar_function_set_bind_data_copy(
        info, [](void* other) -> void* { return new Binding(*static_cast<Binding*>(other)); });
    if (os::is_main_thread()) watch_interrupts();
} catch (const std::exception& error) {
    api().scalar_function_bind_set_error(info, error.what());
}

void init(InitInfo* info) try {
    const auto* overload = static_cast<Overload*>(api().scalar_function_init_get_extra_info(info));
    Binding binding = *static_cast<Binding*>(api().scalar_function_init_get_bind_data(info));
    // A prepared statement binds a volatile function only once.
    if (binding.kernel->is_volatile) binding = Binding(*overload, binding.watch != nullptr);
    api().scalar_function_init_set_state(info, new Execution(*overload, binding), destroy<Execution>);
} catch (const std::exception& error) {
    api().scalar_function_init_set_error(info, error.what());
}

void execute(FunctionInfo* info, DataChunk* chunk, Vector* result) try {
    static_cast<Execution*>(api().scalar_function_get_state(info))->run(chunk, result);
} catch (const std::exception& error) {
    api().scalar_function_set_error(info, error.what());
}

}  // namespace

void add_scalar(const Session& session, const NewOverloads& overloads) {
    const char* name = overloads[0].second.name().c_str();
    const Owned<ScalarFunctionSet, &Api::destroy_scalar_function_set> set(
        api().create_scalar_function_set(name));
    for (const auto& [kernel, overload] : overloads) {
        const Owned<ScalarFunction, &Api::destroy_scalar_function> owned(api().create_scalar_function());
        ScalarFunction* function = owned.get();
        api().scalar_function_set_name(function, name);
        for (const Type& parameter : kernel->parameters) {
            api().scalar_function_add_parameter(function, logical_type(parameter).get());
        }
        api().scalar_function_set_return_type(function, logical_type(kernel->result).get());
        describe_to_planner(function, kernel->is_volatile);
        api().scalar_function_set_extra_info(function, new Overload(overload), destroy<Overload>);
        api().scalar_function_set_bind(function, bind);
        api().scalar_function_set_init(function, init);
        api().scalar_function_set_function(function, execute);
        api().add_scalar_function_to_set(set.get(), function);
    }
    if (api().register_scalar_function_set(session.connection, set.get()) != Outcome::success) {
        throw std::runtime_error("DuckDB refused to register " + std::string(name));
    }
}

}  // namespace rabbet::duck
