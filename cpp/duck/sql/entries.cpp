#include "duck/sql/entries.hpp"

#include <algorithm>
#include <utility>

#include "duck/sql/appender.hpp"
#include "duck/sql/index.hpp"
#include "duck/sql/statement.hpp"
#include "duck/values.hpp"

namespace rabbet::sql {

namespace {

enum class Failure : std::int32_t { none, sql_error, key_error, no_memory, interrupted };

// The content of a Numba object that owns one of ours. It starts with that object's address.
using Handle = std::shared_ptr<void>;

struct LastFailure {
    Failure kind = Failure::none;
    std::string message;
    Text entry;
    Column column{.data = &entry};
};

thread_local LastFailure last_failure;

Failure note(Failure kind, std::string message = "") {
    // DuckDB may quote bytes that are not text, which a value refuses.
    if (!duck::OwnedValue(api().create_varchar_length(message.data(), message.size()))) {
        std::ranges::replace_if(message, [](char c) { return (c & 0x80) != 0; }, '?');
    }
    last_failure.message = std::move(message);
    last_failure.entry = Text(last_failure.message);
    return last_failure.kind = kind;
}

template <class Work>
Failure guarded(Work work) noexcept try {
    work();
    return Failure::none;
} catch (const Interrupted&) {
    return note(Failure::interrupted);
} catch (const std::bad_alloc&) {
    return note(Failure::no_memory);
} catch (const std::exception& error) {
    return note(Failure::sql_error, error.what());
}

// What a method gets besides its object. It sets at most one of the last two.
struct Call {
    Arguments arguments;
    const Signature* columns;
    Handle* made;
    std::int64_t* count;
};

// Gives every method the same C signature.
template <class T, void (*method)(T*, const Call&)>
Failure entry(T* self, Frame* frame, const Signature* columns, void* result) noexcept {
    const Frame::Use use(*frame);
    const Call call{use.arguments(), columns, static_cast<Handle*>(result),
                    static_cast<std::int64_t*>(result)};
    return guarded([&] { method(self, call); });
}

void connect(void* /*nothing*/, const Call& call) {
    *call.made = host.open(call.arguments.text(0), call.arguments.columns[1]->at<bool>(0));
}
void cursor(Connection* self, const Call& call) { *call.made = self->cursor(); }
void execute_sql(Connection* self, const Call& call) {
    *call.count = execute(*self, call.arguments.text(0), call.arguments.after(1));
}
void prepare(Connection* self, const Call& call) {
    *call.made = Statement::prepare(*self, call.arguments.text(0));
}
void appender(Connection* self, const Call& call) { *call.made = Appender::open(*self, call.arguments); }
void index(Connection* self, const Call& call) {
    *call.made =
        std::make_shared<Index>(*self, call.arguments.text(0), call.arguments.after(1), *call.columns);
}

void execute_statement(Statement* self, const Call& call) { *call.count = self->execute(call.arguments); }
void one(Statement* self, const Call& call) {
    *call.made = std::make_shared<Cursor>(self->one(call.arguments, *call.columns));
}
void first(Statement* self, const Call& call) {
    *call.made = std::make_shared<Cursor>(self->first(call.arguments, *call.columns));
}
void stream(Statement* self, const Call& call) { *call.made = self->stream(call.arguments, *call.columns); }

void add_row(Appender* self, const Call& call) { self->add_row(call.arguments); }
void add_columns(Appender* self, const Call& call) { self->add_columns(call.arguments); }
void flush(Appender* self, const Call& /*call*/) { self->flush(); }

template <class T>
void close(T* self, const Call& /*call*/) {
    self->close();
}

// `place` is the calling code's own, and keeps the answer.
const Signature* signature(std::atomic<const Signature*>* place, const char* description) noexcept {
    if (place->load(std::memory_order_acquire) == nullptr)
        guarded([&] { *place = &Signature::named(description); });
    return place->load(std::memory_order_relaxed);
}

// Null without memory.
Frame* blank_frame(const Signature* signature, Column** record) noexcept {
    Frame* frame = nullptr;
    if (signature != nullptr) guarded([&] { frame = &Frame::blank(*signature); });
    if (frame != nullptr) *record = &frame->record();
    return frame;
}

void lend(Column* list, const void* data, std::int64_t length) noexcept {
    Frame::lend(*list, data, nullptr, length);
}

Failure advance(Cursor* cursor) noexcept {
    return guarded([cursor] { cursor->move_to(cursor->stream().next()); });
}

void share_batch(const Cursor* cursor, Handle* handle) noexcept {
    *handle = std::const_pointer_cast<Batch>(cursor->batch());
}

std::int64_t find(const Index* index, const Column* key) noexcept { return index->find(*key); }

Failure miss(const Index* index, const Column* key) noexcept {
    const Failure failure = guarded([&] { note(Failure::key_error, index->key_text(*key, 0)); });
    return failure == Failure::none ? Failure::key_error : failure;
}

void release(Handle* handle, std::size_t /*size*/, void* /*argument*/) noexcept { handle->reset(); }

const Column* failure_message() noexcept { return &last_failure.column; }

bool was_interrupted() noexcept {
    return std::exchange(last_failure.kind, Failure::none) == Failure::interrupted;
}

}  // namespace

std::vector<Symbol> entry_symbols() {
    return {
        {"rabbet_sql_connect", entry<void, connect>},
        {"rabbet_sql_connection_cursor", entry<Connection, cursor>},
        {"rabbet_sql_connection_execute", entry<Connection, execute_sql>},
        {"rabbet_sql_connection_prepare", entry<Connection, prepare>},
        {"rabbet_sql_connection_appender", entry<Connection, appender>},
        {"rabbet_sql_connection_index", entry<Connection, index>},
        {"rabbet_sql_connection_close", entry<Connection, close>},
        {"rabbet_sql_statement_execute", entry<Statement, execute_statement>},
        {"rabbet_sql_statement_one", entry<Statement, one>},
        {"rabbet_sql_statement_first", entry<Statement, first>},
        {"rabbet_sql_statement_stream", entry<Statement, stream>},
        {"rabbet_sql_statement_close", entry<Statement, close>},
        {"rabbet_sql_appender_row", entry<Appender, add_row>},
        {"rabbet_sql_appender_columns", entry<Appender, add_columns>},
        {"rabbet_sql_appender_flush", entry<Appender, flush>},
        {"rabbet_sql_appender_close", entry<Appender, close>},
        {"rabbet_sql_cursor_close", entry<Cursor, close>},
        {"rabbet_sql_signature", signature},
        {"rabbet_sql_blank_frame", blank_frame},
        {"rabbet_sql_lend", lend},
        {"rabbet_sql_advance", advance},
        {"rabbet_sql_share_batch", share_batch},
        {"rabbet_sql_find", find},
        {"rabbet_sql_miss", miss},
        {"rabbet_sql_release", release},
        {"rabbet_sql_failure_message", failure_message},
        {"rabbet_sql_was_interrupted", was_interrupted},
    };
}

}  // namespace rabbet::sql
