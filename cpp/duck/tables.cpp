#include "duck/tables.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "duck/arrow.hpp"
#include "duck/vectors.hpp"

namespace rabbet::duck {

namespace {

// What a thread takes at once: as much as a row group of DuckDB's own tables.
constexpr std::int64_t morsel_rows = 122'880;

// One call in a query. It holds no records, since a prepared statement keeps it from run to run.
struct Binding {
    std::string table;
    Type row;
};

// One run of that call, which its threads share.
struct SharedScan {
    std::unique_ptr<TableSnapshot> snapshot;
    std::int64_t rows = 0;
    std::vector<std::size_t> columns;
    Type projected;
    std::atomic<std::int64_t> next_morsel = 0;
};

class ThreadScan {
  public:
    explicit ThreadScan(std::shared_ptr<SharedScan> shared)
        : shared_(std::move(shared)),
          reader_(shared_->snapshot->reader(shared_->columns)),
          output_(shared_->projected) {}

    void run(DataChunk* chunk) {
        if (copied_ == batch_.length && !read_batch()) return;
        const auto rows = std::min(batch_.length - copied_, static_cast<std::int64_t>(api().vector_size()));
        output_.begin(chunk, rows);
        copy_rows(batch_, copied_, output_);
        output_.finish();
        api().data_chunk_set_size(chunk, rows);
        copied_ += rows;
    }

  private:
    bool read_batch() {
        if (next_ >= morsel_end_) {
            next_ = shared_->next_morsel.fetch_add(morsel_rows);
            morsel_end_ = std::min(next_ + morsel_rows, shared_->rows);
            if (next_ >= morsel_end_) return false;
        }
        batch_ = {};  // first, so that the next one gets its memory, which is in the cache
        copied_ = 0;
        batch_ = reader_->read(next_, morsel_end_ - next_);
        next_ += batch_.length;
        return true;
    }

    std::shared_ptr<SharedScan> shared_;
    std::unique_ptr<BatchReader> reader_;
    VectorOutput output_;
    Exported<ArrowArray> batch_;
    std::int64_t copied_ = 0;
    std::int64_t next_ = 0;
    std::int64_t morsel_end_ = 0;
};

std::string table_named(BindInfo* info, const Overload& overload) {
    const Owned<Value, &Api::destroy_value> value(api().bind_get_parameter(info, 0));
    Type text;
    text.kind = Kind::text;
    const SingleValue argument(value.get(), text);
    VectorInput input(text);
    input.view(argument.vector(), 1);
    if (!input.is_valid(0)) throw std::invalid_argument(overload.name() + " takes a name, not NULL");
    return std::string(input.at<Text>(0).view());
}

void bind(BindInfo* info) try {
    const auto& overload = *static_cast<Overload*>(api().bind_get_extra_info(info));
    std::string table = table_named(info, overload);
    const TableShape shape = overload.current<TableSet>()->tables->shape(table);
    Type row = type_of(shape.schema);
    for (std::size_t i = 0; i < row.children.size(); ++i) {
        api().bind_add_result_column(info, row.field_names[i].c_str(), logical_type(row.children[i]).get());
    }
    api().bind_set_cardinality(info, shape.rows, /*is_exact=*/false);
    api().bind_set_bind_data(info, new Binding{std::move(table), std::move(row)}, destroy<Binding>);
} catch (const std::exception& error) {
    api().bind_set_error(info, error.what());
}

void init(InitInfo* info) try {
    const auto& overload = *static_cast<Overload*>(api().init_get_extra_info(info));
    const auto& [table, row] = *static_cast<Binding*>(api().init_get_bind_data(info));
    auto scan = std::make_shared<SharedScan>();
    scan->snapshot = overload.current<TableSet>()->tables->snapshot(table);
    const TableShape shape = scan->snapshot->shape();
    if (type_of(shape.schema).sql() != row.sql()) {
        throw std::runtime_error("the columns of " + overload.name() + "('" + table +
                                 "') have changed since this statement was prepared; prepare it again");
    }
    scan->rows = shape.rows;
    scan->projected.kind = Kind::record;
    for (Index i = 0; i < api().init_get_column_count(info); ++i) {
        const std::size_t column = scan->columns.emplace_back(api().init_get_column_index(info, i));
        scan->projected.children.push_back(row.children.at(column));
    }
    api().init_set_max_threads(info, 1 + (shape.rows - 1) / morsel_rows);
    api().init_set_init_data(info, new std::shared_ptr(scan), destroy<std::shared_ptr<SharedScan>>);
} catch (const std::exception& error) {
    api().init_set_error(info, error.what());
}

// The C API shows a thread the shared state only once it runs.
using ThreadState = std::optional<ThreadScan>;

void init_thread(InitInfo* info) try {
    api().init_set_init_data(info, new ThreadState, destroy<ThreadState>);
} catch (const std::exception& error) {
    api().init_set_error(info, error.what());
}

void execute(FunctionInfo* info, DataChunk* chunk) try {
    auto& scan = *static_cast<ThreadState*>(api().function_get_local_init_data(info));
    if (!scan) scan.emplace(*static_cast<std::shared_ptr<SharedScan>*>(api().function_get_init_data(info)));
    scan->run(chunk);
} catch (const std::exception& error) {
    api().function_set_error(info, error.what());
}

}  // namespace

void add_table_set(const Session& session, const NewOverloads& overloads) {
    const auto& [kernel, overload] = overloads.at(0);
    const Owned<TableFunction, &Api::destroy_table_function> owned(api().create_table_function());
    TableFunction* function = owned.get();
    api().table_function_set_name(function, overload.name().c_str());
    api().table_function_add_parameter(function, logical_type(kernel->parameters[0]).get());
    api().table_function_set_extra_info(function, new Overload(overload), destroy<Overload>);
    api().table_function_supports_projection_pushdown(function, true);
    api().table_function_set_bind(function, bind);
    api().table_function_set_init(function, init);
    api().table_function_set_local_init(function, init_thread);
    api().table_function_set_function(function, execute);
    create_function(session, function, OnConflict::replace);
}

}  // namespace rabbet::duck
