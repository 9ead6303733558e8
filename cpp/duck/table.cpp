// Hosts table kernels in DuckDB.
#include "kernel/table.hpp"

#include <algorithm>

#include "duck/catalog.hpp"
#include "duck/values.hpp"
#include "duck/vectors.hpp"
#include "duck/watched.hpp"
#include "os/threads.hpp"

namespace rabbet::duck {

namespace {

// One call in a query.
struct Binding {
    std::vector<SingleValue> arguments;
    bool is_interruptible = false;
};

// One scan. It starts with few rows, so that a LIMIT does not wait for a whole chunk of slow ones.
class Execution {
  public:
    Execution(const Overload& overload, std::shared_ptr<const Binding> binding)
        : overload_(overload),
          binding_(std::move(binding)),
          kernel_(overload.current<TableKernel>()),
          inputs_(kernel_->parameters),
          output_(kernel_->result),
          scan_(kernel_, view_arguments()) {
        scan_.context.interruptible = binding_->is_interruptible;
    }

    void run(DataChunk* chunk) {
        output_.begin(chunk, rows_);
        rows_ = std::min(4 * rows_, static_cast<std::int64_t>(api().vector_size()));
        std::int64_t count = 0;
        watched(overload_, binding_->is_interruptible ? &watch_ : nullptr, scan_.context, [&] {
            const std::optional<std::int64_t> produced = scan_.next(output_);
            count = produced.value_or(0);
            return produced ? Status::ok : Status::failed;
        });
        output_.finish();
        api().data_chunk_set_size(chunk, count);
    }

  private:
    const Column* const* view_arguments() {
        for (std::size_t i = 0; i < binding_->arguments.size(); ++i) {
            inputs_.view(i, binding_->arguments[i].vector(), 1);
        }
        return inputs_.columns();
    }

    Overload overload_;
    std::shared_ptr<const Binding> binding_;
    std::shared_ptr<const TableKernel> kernel_;
    ChunkInput inputs_;
    VectorOutput output_;
    Scan scan_;
    InterruptWatch watch_;
    std::int64_t rows_ = 8;
};

using SharedBinding = std::shared_ptr<const Binding>;

void bind(BindInfo* info) try {
    const auto& overload = *static_cast<Overload*>(api().bind_get_extra_info(info));
    const auto kernel = overload.current<TableKernel>();
    auto binding = std::make_shared<Binding>();
    for (const Type& type : kernel->parameters) {
        const OwnedValue value(api().bind_get_parameter(info, binding->arguments.size()));
        binding->arguments.emplace_back(value.get(), type);
    }
    binding->is_interruptible = os::is_main_thread();
    if (binding->is_interruptible) watch_interrupts();

    const Type& row = kernel->result;
    if (row.kind != Kind::record)
        api().bind_add_result_column(info, overload.name().c_str(), logical_type(row).get());
    for (std::size_t i = 0; i < row.field_names.size(); ++i) {
        api().bind_add_result_column(info, row.field_names[i].c_str(), logical_type(row.children[i]).get());
    }
    api().bind_set_bind_data(info, new SharedBinding(std::move(binding)), destroy<SharedBinding>);
} catch (const std::exception& error) {
    api().bind_set_error(info, error.what());
}

void init(InitInfo* info) try {
    auto* execution = new Execution(*static_cast<Overload*>(api().init_get_extra_info(info)),
                                    *static_cast<SharedBinding*>(api().init_get_bind_data(info)));
    api().init_set_init_data(info, execution, destroy<Execution>);
    api().init_set_max_threads(info, 1);
} catch (const std::exception& error) {
    api().init_set_error(info, error.what());
}

void execute(FunctionInfo* info, DataChunk* chunk) try {
    static_cast<Execution*>(api().function_get_init_data(info))->run(chunk);
} catch (const std::exception& error) {
    api().function_set_error(info, error.what());
}

}  // namespace

void add_table_function(const Session& session, const NewOverloads& overloads) {
    for (const auto& [kernel, overload] : overloads) {
        const Owned<TableFunction, &Api::destroy_table_function> owned(api().create_table_function());
        TableFunction* function = owned.get();
        api().table_function_set_name(function, overload.name().c_str());
        for (const Type& parameter : kernel->parameters) {
            api().table_function_add_parameter(function, logical_type(parameter).get());
        }
        api().table_function_set_extra_info(function, new Overload(overload), destroy<Overload>);
        api().table_function_set_bind(function, bind);
        api().table_function_set_init(function, init);
        api().table_function_set_function(function, execute);
        if (kernel->is_volatile) forbid_copies(function);
        create_function(session, function,
                        kernel == overloads[0].first ? OnConflict::replace : OnConflict::add_overload);
    }
}

}  // namespace rabbet::duck
