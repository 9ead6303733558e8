#include "duck/sql/result.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "duck/sql/conversion.hpp"
#include "kernel/listed.hpp"

namespace rabbet::sql {

namespace {

// Fields go by name where the query has all their names, and else by position where no name contradicts it.
std::vector<std::size_t> positions_of(const std::vector<std::string>& fields,
                                      const std::vector<std::string>& columns) {
    if (fields.size() != columns.size()) {
        throw SqlError("the query gives " + counted(columns.size(), "column") + " (" + listed(columns) +
                       "), and " + std::to_string(fields.size()) + " must be read");
    }
    std::vector<std::size_t> in_order(fields.size());
    std::iota(in_order.begin(), in_order.end(), 0);
    std::vector<std::size_t> by_name = in_order;
    std::vector<std::string> free_names = columns;
    bool has_all_names = true;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (fields[i].empty()) {
            free_names[i].clear();
        } else if (!find_name({free_names[i]}, fields[i])) {
            const auto found = find_name(free_names, fields[i]);
            has_all_names &= found.has_value();
            by_name[i] = found.value_or(i);
        }
    }
    if (!has_all_names && by_name != in_order) {
        std::vector<std::string> named = fields;
        std::erase(named, "");
        throw SqlError("the query's columns (" + listed(columns) + ") match the fields (" + listed(named) +
                       ") neither by name nor by position");
    }
    return by_name;
}

template <class Work>
void in_column(const std::string& name, Work work) try {
    work();
} catch (const Mismatch& mismatch) {
    throw SqlError("column \"" + name + "\" " + mismatch.what());
}

}  // namespace

Result::~Result() {
    const bool is_running = !has_ended_ && api().result_is_streaming(handle_);
    api().destroy_result(&handle_);
    if (is_running) channel_.end_abandoned_query();
}

void Result::check(const Turn& turn, duck::Outcome outcome) {
    if (outcome != duck::Outcome::success) turn.fail(api().result_error(&handle_));
}

std::int64_t Result::changed_rows(int statement_type) {
    constexpr int query_result = 3;
    constexpr std::array changing{2, 3, 5, 30};  // INSERT, UPDATE, DELETE and MERGE INTO
    const bool has_returning = api().result_return_type(handle_) == query_result &&
                               std::ranges::count(changing, statement_type) != 0;
    return static_cast<std::int64_t>(has_returning ? api().row_count(&handle_)
                                                   : api().rows_changed(&handle_));
}

std::vector<std::string> Result::names() {
    std::vector<std::string> names(api().column_count(&handle_));
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = api().column_name(&handle_, i);
    return names;
}

SqlType Result::type(std::size_t column) { return SqlType::of(api().column_logical_type(&handle_, column)); }

Chunk Result::fetch(const Turn& turn) {
    if (has_ended_) return nullptr;
    turn.loan().await_chunk(handle_);
    Chunk chunk(api().result_error(&handle_) == nullptr ? api().fetch_chunk(handle_) : nullptr);
    if (chunk) return chunk;
    has_ended_ = true;
    const char* error = api().result_error(&handle_);
    if (error == nullptr) return nullptr;
    const bool was_cut =
        std::string_view(error).find("closed pending query result") != std::string_view::npos;
    turn.fail(was_cut ? "another query on the DuckDB connection has ended this one. Use cursor() for it"
                      : error);
}

Reader::Reader(Result& result, const Signature& signature)
    : row_(signature.row),
      // The chunks of other results are in memory that belongs to the database.
      can_keep_chunks_(api().result_is_streaming(*result.handle())) {
    const std::vector<std::string> names = result.names();
    sources_.reserve(names.size());
    for (const std::size_t position : positions_of(row_.field_names, names)) {
        sources_.push_back({position, names[position], result.type(position)});
    }
}

std::shared_ptr<Batch> Reader::read(Chunk chunk, std::int64_t limit) const {
    auto batch = std::make_shared<Batch>();
    batch->rows = std::min(limit, static_cast<std::int64_t>(api().data_chunk_get_size(chunk.get())));
    batch->views.reserve(sources_.size());
    for (std::size_t i = 0; i < sources_.size(); ++i) {
        const Source& source = sources_[i];
        const Type& target = row_.children[i];
        const Column& view =
            batch->views.emplace_back(source.type, api().data_chunk_get_vector(chunk.get(), source.position));
        const Rows rows{source.type, view, 0, batch->rows};
        in_column(source.name, [&] {
            if (can_keep_chunks_ && can_stay_as_they_are(source.type, target)) {
                check_as_they_are(rows, target);
                batch->columns.push_back(&view);
            } else {
                OwnedColumn& copy = *batch->converted.emplace_back(std::make_unique<OwnedColumn>(target));
                copy.reset(rows.count);
                convert(rows, copy, 0);
                batch->columns.push_back(&copy);
            }
        });
    }
    if (batch->converted.size() < sources_.size()) batch->chunk = std::move(chunk);
    return batch;
}

void Reader::copy(duck::DataChunk* chunk, Output& record, std::int64_t at) const {
    const auto count = static_cast<std::int64_t>(api().data_chunk_get_size(chunk));
    for (std::size_t i = 0; i < sources_.size(); ++i) {
        const Source& source = sources_[i];
        const VectorView view(source.type, api().data_chunk_get_vector(chunk, source.position));
        in_column(source.name, [&] { convert({source.type, view, 0, count}, record.child(i), at); });
    }
}

}  // namespace rabbet::sql
