#include "duck/sql/loan.hpp"

#include "duck/sql/host.hpp"
#include "os/memory.hpp"

namespace rabbet::sql {

namespace {

using duck::call_private;
using duck::member;
using duck::read;
using Shared = std::shared_ptr<void>;  // as DuckDB's shared pointers are laid out

// Takes over a Connection's reference to its ClientContext, and so runs when that Connection is destroyed.
struct Recall {
    void operator()(void* /*context*/) {
        if (const auto current = borrower.lock()) current->on_close();
        context.reset();
    }

    Shared context;
    std::weak_ptr<Borrower> borrower;
};

Recall& recall_of(const duck::Session& session) {
    auto& context = member<Shared>(session.connection, 0);
    if (std::get_deleter<Recall>(context) == nullptr) context = Shared(context.get(), Recall{context, {}});
    return *std::get_deleter<Recall>(context);
}

// Where a ClientContext has its mutex. The address of its active query comes next.
std::ptrdiff_t mutex_offset = 0;

std::ptrdiff_t find_mutex(void* context) {
    struct ContextLock {
        os::Mutex* mutex;
    };
    const auto lock =
        call_private<std::unique_ptr<ContextLock>>("_ZN6duckdb13ClientContext11LockContextEv", context);
    lock->mutex->unlock();
    const std::ptrdiff_t offset = reinterpret_cast<char*>(lock->mutex) - static_cast<char*>(context);
    if (read(context, offset + std::ptrdiff_t{sizeof(os::Mutex)}) != nullptr) {
        duck::refuse_layout("the client context");
    }
    return offset;
}

// Where a ClientContext of DuckDB 2.0 has the size of a streaming result's buffer; zero if unknown.
std::ptrdiff_t buffer_size_offset = 0;
constexpr std::uint64_t default_buffer_size = 10 << 20;

std::ptrdiff_t find_buffer_size(const void* context) {
    std::ptrdiff_t found = 0;
    for (std::ptrdiff_t at = 8; at < mutex_offset; at += 8) {
        if (read<std::uint64_t>(context, at) != default_buffer_size) continue;
        if (found != 0) return 0;
        found = at;
    }
    return found;
}

// A QueryResult, whose table has the deleting destructor second.
struct DeleteResult {
    void operator()(void* result) const { read<void (*)(void*)>(read(result, 0), 8)(result); }
};

// From here to end_spent_query_1, all is DuckDB 1.5's.
enum class StreamProgress : std::uint8_t { ready, not_ready, failed, cancelled, blocked, no_tasks, finished };
constexpr std::ptrdiff_t executor_offset = 48;  // in the active query

StreamProgress execute_task(void* result) {
    static void* const function = duck::private_symbol("_ZN6duckdb17StreamQueryResult11ExecuteTaskEv");
    return reinterpret_cast<StreamProgress (*)(void*)>(function)(result);
}

bool has_failed(void* executor) { return call_private<bool>("_ZN6duckdb8Executor8HasErrorEv", executor); }

// DuckDB 1.5 neither ends a query when its result is destroyed, nor forgets that result's address. So this
// makes a twin of the result, which ends with the context and the buffer that they share. Null if the query
// has no buffer, or if nobody reads it.
const void* buffer_with_reader(void* executor, const Shared& context) {
    if (!call_private<bool>("_ZN6duckdb8Executor27HasStreamingResultCollectorEv", executor)) return nullptr;
    const auto twin =
        call_private<std::unique_ptr<void, DeleteResult>>("_ZN6duckdb8Executor9GetResultEv", executor);
    constexpr std::ptrdiff_t size = sizeof(Shared);
    const auto end = static_cast<std::ptrdiff_t>(os::usable_size(twin.get()));
    for (std::ptrdiff_t at = 0; at + 2 * size <= end; at += 8) {
        if (read(twin.get(), at) != context.get() || read(twin.get(), at + 8) != read(&context, 8)) continue;
        const auto& buffer = member<Shared>(twin.get(), at + size);
        return buffer.use_count() > 2 ? buffer.get() : nullptr;  // the plan and the twin hold it
    }
    duck::refuse_layout("the streaming result");
}

bool holds_rows(const void* buffer) {
    const auto* simple = static_cast<char*>(duck::private_symbol("_ZTVN6duckdb18SimpleBufferedDataE")) + 16;
    if (read(buffer, 0) != simple) {
        return !call_private<bool>("_ZN6duckdb19BatchedBufferedData13BufferIsEmptyEv", buffer);
    }
    // The bytes that it holds come before a second copy of its capacity.
    if (read(buffer, 248) != read(buffer, 32)) duck::refuse_layout("the result buffer");
    return read<std::uint64_t>(buffer, 240) != 0;
}

bool end_spent_query_1(const Shared& context, os::Mutex& mutex, void* const& query, bool is_outside) {
    using Progress = StreamProgress;
    const void* buffer = nullptr;
    void* result = nullptr;
    {
        const Lock lock(mutex);
        if (query == nullptr) return true;
        if (void* executor = read<void*>(query, executor_offset)) {
            const bool is_over = call_private<bool>("_ZN6duckdb8Executor19ExecutionIsFinishedEv", executor) &&
                                 !has_failed(executor);
            if (!is_over && !is_outside && is_inside_query()) refuse_reentry();
            buffer = buffer_with_reader(executor, context);
        }
        result = read<void*>(query, 64);
    }
    if (buffer == nullptr) {
        call_private<void>("_ZN6duckdb13ClientContext17CancelTransactionEv", context.get());  // of the query
        return true;
    }
    for (auto progress = Progress::not_ready; !holds_rows(buffer);) {
        if (progress == Progress::finished) {
            call_private<duck::Owned<duck::DataChunk, &duck::Api::destroy_data_chunk>>(
                "_ZN6duckdb11QueryResult5FetchEv", result);
            return true;
        }
        progress = execute_task(result);
        if (progress == Progress::failed || progress == Progress::cancelled) break;
    }
    return false;
}

// Keeps the Python package of DuckDB 2.0 from working on the connection.
class Claim {
  public:
    explicit Claim(void* context) {
        try {
            call_private<void>("_ZN6duckdb6engine15ConnectionClaimC1ERNS_13ClientContextE", &state_, context);
        } catch (const std::exception&) {
            if (is_inside_query()) refuse_reentry();
            throw SqlError("another thread is running a query on the DuckDB connection. Use cursor()");
        }
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { call_private<void>("_ZN6duckdb6engine15ConnectionClaimD1Ev", &state_); }

  private:
    void* state_ = nullptr;
};

bool end_spent_query_2(const Shared& context, os::Mutex& mutex, void* const& query) {
    enum class Progress : std::uint8_t { ready, not_ready, blocked, no_tasks, finished, failed };
    const Claim claim(context.get());
    struct {
        void* table = nullptr;
        void* result = nullptr;
    } stream;  // a ResultStreamBase that only views its result
    {
        const Lock lock(mutex);
        if (query == nullptr || read<bool>(query, 64)) return true;  // DuckDB ends a collected one itself
        stream.result = read<void*>(query, 112);
        if (stream.result == nullptr) return true;
        constexpr const char* is_active =
            "_ZN6duckdb13ClientContext14IsActiveResultERNS_17ClientContextLockERNS_15BaseQueryResultE";
        if (!call_private<bool>(is_active, context.get(), &lock, stream.result)) {
            duck::refuse_layout("the active query");
        }
    }
    auto progress = call_private<Progress>("_ZN6duckdb16ResultStreamBase4PollEv", &stream);
    while (progress != Progress::ready && progress < Progress::finished) {
        progress = call_private<Progress>("_ZN6duckdb16ResultStreamBase11ExecuteTaskEv", &stream);
    }
    if (progress == Progress::finished) {
        call_private<std::unique_ptr<void, DeleteResult>>("_ZN6duckdb16ResultStreamBase9FetchUnitEv",
                                                          &stream);
    }
    return progress != Progress::ready;  // a failure stays with its result
}

}  // namespace

std::weak_ptr<Borrower>& borrower_of(const duck::Session& session) { return recall_of(session).borrower; }

Loan::Loan(const duck::Session& session, const duck::Session& idle)
    : copy_{recall_of(session).context, read<std::uint64_t>(session.connection, sizeof(Shared))},
      database_(member<Shared>(session.holder, 16)),
      holder_(session.holder) {
    if (mutex_offset == 0) {
        mutex_offset = find_mutex(read<void*>(idle.connection, 0));
        if (!duck::is_version_1()) buffer_size_offset = find_buffer_size(read(idle.connection, 0));
    }
    // Early releases of 1.5 have a plain mutex there, which they hold for less.
    auto& python_gate = member<os::Mutex>(holder_, duck::is_version_1() ? 112 : 144);
    if (python_gate.is(os::Mutex::Kind::recursive)) gate_ = &python_gate;
    // In 1.5, con.execute() inside a function would wait for its own thread. Now it raises.
    if (duck::is_version_1()) query_mutex().become(os::Mutex::Kind::checked);
}

bool Loan::is_recalled() const { return read(holder_, duck::connection_offset) == nullptr; }

void Loan::end() {
    copy_.context.reset();
    database_.reset();
}

os::Mutex& Loan::query_mutex() const { return member<os::Mutex>(copy_.context.get(), mutex_offset); }

void* const& Loan::active_query() const { return member<void*>(&query_mutex(), sizeof(os::Mutex)); }

duck::Outcome Loan::start_streaming(duck::PreparedStatement* statement, duck::Result* result) {
    std::uint64_t elsewhere = 0;
    auto& size =
        buffer_size_offset != 0 ? member<std::uint64_t>(copy_.context.get(), buffer_size_offset) : elsewhere;
    const bool is_default = size == default_buffer_size;
    if (is_default) size = 1 << 20;
    const duck::Outcome outcome = duck::api().execute_prepared_streaming(statement, result);
    if (is_default) size = default_buffer_size;
    return outcome;
}

void Loan::await_chunk(const duck::Result& result) {
    if (!duck::is_version_1() || !duck::api().result_is_streaming(result)) return;
    void* stream = read<void*>(result.members[5], 0);
    try {
        for (auto progress = execute_task(stream);; progress = execute_task(stream)) {
            if (progress == StreamProgress::blocked) {
                call_private<void>("_ZN6duckdb17StreamQueryResult11WaitForTaskEv", stream);
            } else if (progress != StreamProgress::not_ready && progress != StreamProgress::no_tasks) {
                return;
            }
        }
    } catch (const std::exception&) {
        // Whatever else it is, the fetch meets it again.
        const Lock lock(query_mutex());
        void* executor = active_query() != nullptr ? read<void*>(active_query(), executor_offset) : nullptr;
        if (executor != nullptr && has_failed(executor)) {
            call_private<void>("_ZN6duckdb13ClientContext14ClearInterruptEv", copy_.context.get());
        }
    }
}

bool Loan::end_spent_query(bool is_outside) {
    void* const& query = active_query();
    if (const Lock lock(query_mutex()); query == nullptr) return true;
    return duck::is_version_1() ? end_spent_query_1(copy_.context, query_mutex(), query, is_outside)
                                : end_spent_query_2(copy_.context, query_mutex(), query);
}

bool Loan::is_in_transaction() {
    return !call_private<bool>("_ZN6duckdb10Connection12IsAutoCommitEv", connection());
}

}  // namespace rabbet::sql
