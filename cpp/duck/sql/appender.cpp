#include "duck/sql/appender.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "duck/sql/prepared.hpp"
#include "kernel/listed.hpp"

namespace rabbet::sql {

namespace {

// One of DuckDB's row groups, which it then adds to the table without copying.
constexpr std::int64_t batch_rows = 122'880;

enum Name : std::uint8_t { table_name, column_names, schema_name, catalog_name };

std::string quoted(const std::string& name) {
    std::string text = "\"";
    for (const char c : name) text.append(c == '"' ? 2 : 1, c);
    return text + '"';
}

std::string quoted_list(const std::vector<std::string>& names) { return listed(names, ", ", quoted); }

std::string qualified_name(const Arguments& names) {
    const std::string catalog = names.text(catalog_name);
    const std::string schema = names.text(schema_name);
    const std::string table = quoted(names.text(table_name));
    if (catalog.empty()) return schema.empty() ? table : quoted(schema) + "." + table;
    return quoted(catalog) + "." + quoted(schema.empty() ? "main" : schema) + "." + table;
}

std::vector<std::string> chosen_columns(const Column& list) {
    if (!list.is_valid(0)) return {};
    const auto [first, length] = list.at<ListEntry>(0);
    if (length == 0) throw SqlError("an appender needs at least one column");
    std::vector<std::string> names;
    for (std::int64_t i = first; i < first + length; ++i)
        names.emplace_back(list.children[0]->at<Text>(i).view());
    return names;
}

struct OpenAppenders {
    std::mutex mutex;
    std::list<std::weak_ptr<Appender>> all;
};

OpenAppenders& open_appenders() {
    static auto* appenders = new OpenAppenders;  // threads may outlive static objects
    return *appenders;
}

}  // namespace

// DuckDB would try to insert what it holds, and tell nobody if that failed.
void Appender::Clear::operator()(duck::Appender* appender) const {
    api().appender_clear(appender);
    api().appender_destroy(&appender);
}

std::shared_ptr<Appender> Appender::open(Connection& connection, const Arguments& names) {
    Turn turn(connection);
    auto appender = turn.adopt(std::make_unique<Appender>(turn, connection, names), true);
    const std::scoped_lock lock(open_appenders().mutex);
    open_appenders().all.remove_if([](const auto& each) { return each.expired(); });
    open_appenders().all.push_back(appender);
    return appender;
}

void Appender::close_all() noexcept {
    std::list<std::weak_ptr<Appender>> all;
    {
        const std::scoped_lock lock(open_appenders().mutex);
        all.swap(open_appenders().all);
    }
    for (const auto& each : all) {
        const auto appender = each.lock();
        if (!appender) continue;
        warn_on_failure([&] {
            appender->connection()->channel()->stop_other_threads();
            appender->close();
        });
    }
}

std::shared_ptr<Connection> Appender::with_waiting_rows(const void* owner) {
    std::unique_lock lock(open_appenders().mutex);
    const std::vector all(open_appenders().all.begin(), open_appenders().all.end());
    lock.unlock();  // an appender's last owner writes its rows
    for (const auto& each : all) {
        const std::shared_ptr<Appender> appender = each.lock();
        if (!appender || appender->connection()->channel()->owner() != owner) continue;
        const Lock rows_lock(appender->mutex_);
        if (appender->has_rows()) return appender->connection();
    }
    return nullptr;
}

Appender::Appender(Turn& turn, Connection& connection, const Arguments& names)
    : Resource(connection.shared_from_this()), table_name_(qualified_name(names)) {
    describe_columns(turn, names);
    std::vector<duck::Owned<duck::LogicalType, &duck::Api::destroy_logical_type>> owned_types;
    std::vector<duck::LogicalType*> types;
    types.reserve(stored_types_.size());
    for (const Type& type : staged_type_.children) {
        types.push_back(owned_types.emplace_back(duck::logical_type(type)).get());
    }
    // As a query, it casts to the table's types as an INSERT does: with the connection's time zone, say.
    const std::string insert = "INSERT INTO " + table_name_ + " (" + quoted_list(staged_type_.field_names) +
                               ") FROM rabbet_appended_rows";
    duck::Appender* handle = nullptr;
    const duck::Outcome outcome =
        api().appender_create_query(turn.free_connection(), c_text(insert), types.size(), types.data(),
                                    "rabbet_appended_rows", nullptr, &handle);
    handle_.reset(handle);
    if (outcome != duck::Outcome::success) turn.fail(api().appender_error(handle));
    chunk_.reset(api().create_data_chunk(types.data(), types.size()));
    if (!chunk_) throw std::bad_alloc();
    staged_ = std::make_unique<duck::VectorOutput>(staged_type_);
    staged_->begin(chunk_.get(), chunk_capacity_);

    const char* place =
        names.text(catalog_name).empty() ? "current_database() || '.' || current_schema() || " : "";
    identity_query_ = "SELECT " + (place + ("typeof((SELECT row(" + quoted_list(staged_type_.field_names))) +
                      ") FROM " + table_name_ + " LIMIT 0))";
    identity_ = identify(turn);
}

std::string Appender::identify(Turn& turn) const {
    Result result(turn);
    result.check(turn, api().query(turn.free_connection(), identity_query_.c_str(), result.handle()));
    const Chunk chunk = result.fetch(turn);
    if (!chunk) turn.fail(nullptr);
    return std::string(
        static_cast<Text*>(api().vector_get_data(api().data_chunk_get_vector(chunk.get(), 0)))->view());
}

void Appender::describe_columns(Turn& turn, const Arguments& names) {
    const std::vector<std::string> chosen = chosen_columns(*names.columns[column_names]);
    const std::string query =
        "SELECT " + (chosen.empty() ? "*" : quoted_list(chosen)) + " FROM " + table_name_ + " LIMIT 0";

    // DuckDB's appender for the table knows whether it can be written, and which columns are not generated.
    duck::Appender* handle = nullptr;
    const duck::Outcome outcome =
        api().appender_create_ext(turn.free_connection(), c_text(names.text(catalog_name)),
                                  c_text(names.text(schema_name)), c_text(names.text(table_name)), &handle);
    const Handle table(handle);
    if (outcome != duck::Outcome::success) turn.fail(api().appender_error(handle));

    Result result(turn);
    result.check(turn, api().query(turn.free_connection(), c_text(query), result.handle()));
    const std::vector<std::string> found = result.names();
    staged_type_.kind = Kind::record;
    for (std::size_t i = 0; i < found.size(); ++i) {
        if (api().appender_add_column(handle, found[i].c_str()) != duck::Outcome::success) {
            if (chosen.empty()) continue;
            turn.fail(api().appender_error(handle), ": " + quoted(chosen[i]));
        }
        staged_type_.field_names.push_back(found[i]);
        staged_type_.children.push_back(stored_types_.emplace_back(result.type(i)).nearest());
    }
}

void Appender::check_count(const Arguments& arguments) const {
    if (arguments.size() == stored_types_.size()) return;
    throw SqlError("the appender for " + table_name_ + " takes " + counted(stored_types_.size(), "column") +
                   " (" + quoted_list(staged_type_.field_names) + "), not " +
                   std::to_string(arguments.size()));
}

void Appender::stage(std::size_t column, const Rows& rows, Output& target, std::int64_t at) const try {
    convert(rows, target, at, &stored_types_[column]);
} catch (const Mismatch& mismatch) {
    throw SqlError("column " + quoted(staged_type_.field_names[column]) + " of " + table_name_ + " " +
                   mismatch.what());
}

void Appender::rehearse(std::size_t column, const Rows& rows) const {
    const Type& staged = staged_type_.children[column];
    if (staged.kind <= Kind::bytes && rows.type.is(staged.kind) && stored_types_[column].is(staged.kind))
        return;
    OwnedColumn scratch(staged);
    for (std::int64_t done = 0; done < rows.count; done += chunk_capacity_) {
        const std::int64_t count = std::min(chunk_capacity_, rows.count - done);
        scratch.reset(count);
        stage(column, {rows.type, rows.column, rows.begin + done, count}, scratch, 0);
    }
}

template <class Fill>
void Appender::with_room(Fill fill) {
    while (true) {
        {
            const Lock lock(mutex_);
            if (!staged_) {
                connection()->check_open();
                throw SqlError("the appender is closed");
            }
            if (staged_rows_ == chunk_capacity_) submit_chunk();
            if (submitted_rows_ < batch_rows) {
                fill(*staged_);
                return;
            }
        }
        flush();
    }
}

void Appender::add_row(const Arguments& values) {
    check_count(values);
    const auto value = [&](std::size_t i) { return Rows{values.sql_types[i], *values.columns[i], 0, 1}; };
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (!stored_types_[i].children.empty()) rehearse(i, value(i));  // half a list could not be taken back
    }
    with_room([&](Output& staged) {
        try {
            for (std::size_t i = 0; i < values.size(); ++i) {
                const Column& source = *values.columns[i];
                Output& target = staged.child(i);
                const bool is_plain =
                    values.sql_types[i].id == stored_types_[i].id && target.type().kind <= Kind::float64;
                if (is_plain && source.is_valid(0)) {
                    with_number_type(target.type().kind,
                                     [&]<class T>(T) { target.at<T>(staged_rows_) = source.at<T>(0); });
                } else {
                    stage(i, value(i), target, staged_rows_);
                }
            }
        } catch (const std::exception&) {
            const ValidityWord bit = ValidityWord{1} << (staged_rows_ % word_bits);
            for (std::size_t i = 0; i < values.size(); ++i)
                staged.child(i).validity[staged_rows_ / word_bits] |= bit;
            throw;
        }
        ++staged_rows_;
    });
}

void Appender::add_columns(const Arguments& lists) {
    check_count(lists);
    std::vector<Rows> columns;
    for (std::size_t i = 0; i < lists.size(); ++i) {
        const auto [first, length] = lists.columns[i]->at<ListEntry>(0);
        columns.push_back({lists.sql_types[i].children[0], *lists.columns[i]->children[0], first, length});
        if (length == columns[0].count) continue;
        throw SqlError("the columns differ in length: " + quoted(staged_type_.field_names[0]) + " has " +
                       counted(columns[0].count, "row") + ", and " + quoted(staged_type_.field_names[i]) +
                       " has " + std::to_string(length));
    }
    const std::int64_t total = columns[0].count;
    std::optional<Detached> detached;
    if (total > chunk_capacity_) detached.emplace();
    for (std::size_t i = 0; i < columns.size(); ++i) rehearse(i, columns[i]);
    if (needs_flush(total)) Turn(*connection()).free_connection();  // while nothing has been added
    std::int64_t done = 0;
    try {
        add_pieces(columns, done);
    } catch (const SqlError& error) {
        if (done == 0) throw;
        throw SqlError(error.what() + (", nor the remaining " + counted(total - done, "row")) +
                       " of this call");
    }
}

bool Appender::needs_flush(std::int64_t more_rows) {
    const Lock lock(mutex_);
    return staged_rows_ + submitted_rows_ + more_rows > batch_rows;
}

void Appender::add_pieces(const std::vector<Rows>& columns, std::int64_t& done) {
    const std::int64_t total = columns[0].count;
    do {
        with_room([&](Output& staged) {
            const std::int64_t count = std::min(total - done, chunk_capacity_ - staged_rows_);
            for (std::size_t i = 0; i < columns.size(); ++i) {
                const Rows& all = columns[i];
                stage(i, {all.type, all.column, all.begin + done, count}, staged.child(i), staged_rows_);
            }
            staged_rows_ += count;
            done += count;
        });
    } while (done < total);
}

void Appender::submit_chunk() {
    staged_->finish();
    api().data_chunk_set_size(chunk_.get(), staged_rows_);
    const duck::Outcome outcome = api().append_data_chunk(handle_.get(), chunk_.get());
    const std::int64_t count = std::exchange(staged_rows_, 0);
    api().data_chunk_reset(chunk_.get());
    staged_->begin(chunk_.get(), chunk_capacity_);
    if (outcome != duck::Outcome::success) throw SqlError(api().appender_error(handle_.get()) + loss(count));
    submitted_rows_ += count;
}

std::string Appender::loss(std::int64_t rows) const {
    return ". The last " + counted(rows, "row") + " for " + table_name_ + " could not be appended";
}

void Appender::flush() {
    Turn turn(*connection());
    if (!handle_) throw SqlError("the appender is closed");
    flush(turn);
}

void Appender::flush(Turn& turn) {
    const Lock lock(mutex_);
    insert(turn);
}

void Appender::insert(Turn& turn) {
    if (!staged_ || !has_rows()) return;
    turn.free_connection();
    if (staged_rows_ != 0) submit_chunk();
    const std::int64_t count = std::exchange(submitted_rows_, 0);
    std::string error = "the table's types or the current schema have changed since the appender was opened";
    try {
        if (identify(turn) == identity_) {
            if (api().appender_flush(handle_.get()) == duck::Outcome::success) return;
            error = api().appender_error(handle_.get());
        }
    } catch (const std::exception& failure) {
        error = failure.what();
    }
    api().appender_clear(handle_.get());
    turn.fail(error.c_str(), loss(count));
}

void Appender::close() {
    Turn turn(connection()->channel());
    if (const Lock lock(mutex_); has_rows()) turn.free_connection();  // while that can still be tried again
    release(turn);
}

void Appender::release(Turn& turn) {
    const Lock lock(mutex_);
    const auto end = [this] {
        staged_.reset();
        chunk_.reset();
        handle_.reset();
        staged_rows_ = submitted_rows_ = 0;
    };
    try {
        insert(turn);
    } catch (const std::exception& error) {
        const std::int64_t waiting = staged_rows_ + submitted_rows_;
        end();
        if (waiting == 0) throw;
        throw SqlError(error.what() + loss(waiting));
    }
    end();
}

}  // namespace rabbet::sql
