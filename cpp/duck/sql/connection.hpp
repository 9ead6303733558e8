// Connections, and the taking of turns on them.
//
// A Channel stands for one DuckDB connection and keeps its Python object alive. A Connection is a user's
// handle to a channel. A Resource, such as a statement, keeps its Connection alive, and gives up its DuckDB
// handles when either of the two closes.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "duck/sql/host.hpp"
#include "duck/sql/loan.hpp"
#include "kernel/interrupts.hpp"

namespace rabbet::sql {

using duck::api;

class Turn;

class Resource {
  public:
    explicit Resource(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;
    virtual ~Resource() = default;

    [[nodiscard]] const std::shared_ptr<Connection>& connection() const { return connection_; }

    virtual void close();

    // Frees the DuckDB handles, even if it throws. It may be called again.
    virtual void release(Turn& turn) = 0;
    // Writes the rows that it holds back.
    virtual void flush(Turn& /*turn*/) {}
    // Takes the rest of its query's rows into memory.
    virtual void stand_aside(Turn& /*turn*/) {}

  private:
    std::shared_ptr<Connection> connection_;
};

class Channel final : public Borrower, public std::enable_shared_from_this<Channel> {
  public:
    // The one channel of a connection. `owner` holds its Python object; for `idle`, see Loan. Needs the GIL.
    static std::shared_ptr<Channel> of(std::shared_ptr<void> owner, const duck::Session& session,
                                       const duck::Session& idle);

    Channel(std::shared_ptr<void> owner, const duck::Session& session, const duck::Session& idle)
        : owner_(std::move(owner)), loan_(session, idle) {}

    [[nodiscard]] void* owner() const { return owner_.get(); }
    [[nodiscard]] bool is_closed() const { return is_closed_ || loan_.is_recalled(); }
    void on_close() noexcept override;

    // Releases and deletes it: now, or if another thread has its turn and this must not wait, after that.
    void retire(Resource* resource, bool may_wait) noexcept;
    // For the end of the process: interrupts a daemon thread's query that takes more than a second.
    void stop_other_threads();
    // Stops the query of a result that was destroyed before its end. Needs a turn.
    void end_abandoned_query() noexcept;

  private:
    friend class Turn;

    std::shared_ptr<void> owner_;
    Loan loan_;
    std::atomic<bool> is_closed_{false};

    std::mutex retired_mutex_;
    std::vector<std::unique_ptr<Resource>> retired_;

    // These need a turn.
    bool is_busy_ = false;
    std::vector<Resource*> resources_;  // oldest first, as a foreign key needs its appenders
    Resource* reader_ = nullptr;        // of the query that the connection is in
    std::thread::id reader_thread_;
};

class Connection : public std::enable_shared_from_this<Connection> {
  public:
    // Closing a borrowed one leaves the DuckDB connection open.
    Connection(std::shared_ptr<Channel> channel, bool is_borrowed)
        : channel_(std::move(channel)), is_borrowed_(is_borrowed) {}

    [[nodiscard]] const std::shared_ptr<Channel>& channel() const { return channel_; }
    [[nodiscard]] std::shared_ptr<Connection> cursor() const;
    void check_open() const;
    void close();

  private:
    std::shared_ptr<Channel> channel_;
    bool is_borrowed_;
    std::atomic<bool> is_closed_{false};
};

// Sole use of a channel, without the GIL. On the main thread, Ctrl-C stops the queries that it runs.
class Turn {
  public:
    // Throws SqlError if the connection is closed.
    explicit Turn(const Connection& connection);
    // For cleaning up, whether or not it is closed.
    explicit Turn(std::shared_ptr<Channel> channel, bool may_wait = true);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    [[nodiscard]] Channel& channel() const { return *channel_; }
    [[nodiscard]] Loan& loan() const { return channel_->loan_; }
    // The connection, free for a new query. Throws SqlError rather than cut an open result short.
    duck::Connection* free_connection();

    // Throws DuckDB's message as SqlError, or Interrupted if Ctrl-C is the cause.
    [[noreturn]] void fail(const char* message, const std::string& consequence = "") const;

    // Until end_reading, another query first has `reader` stand aside.
    void begin_reading(Resource& reader);
    void end_reading(const Resource& reader);

    // With `is_for_rollback`, rows that cannot be written are dropped without an error.
    void flush_all(bool is_for_rollback);
    // Those of one connection, or with null all. Throws the first failure, after it has released the rest.
    void release_resources(const Connection* connection);

    // The last owner of the result retires it.
    template <class T>
    std::shared_ptr<T> adopt(std::unique_ptr<T> resource, bool must_end_promptly = false) {
        channel_->resources_.push_back(resource.get());
        return {resource.release(), [must_end_promptly](T* ended) {
                    ended->connection()->channel()->retire(ended, must_end_promptly);
                }};
    }

  private:
    void delete_retired() noexcept;

    Detached detached_;
    std::shared_ptr<Channel> channel_;
    Lock gate_;
    std::optional<InterruptAction> interrupt_action_;
    std::int32_t interrupts_before_ = interrupt_count;
};

}  // namespace rabbet::sql
