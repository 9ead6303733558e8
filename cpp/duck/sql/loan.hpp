// The use of a duckdb.DuckDBPyConnection's own connection, which DuckDB offers no interface for. Like
// layout.hpp, this rests on private layouts, checked against DuckDB 1.5.0, 1.5.6 and 2.0.1.
#pragma once

#include <memory>

#include "duck/layout.hpp"
#include "os/threads.hpp"

namespace rabbet::sql {

// Hears when Python closes the connection.
struct Borrower {
    Borrower() = default;
    Borrower(const Borrower&) = delete;
    Borrower& operator=(const Borrower&) = delete;
    virtual ~Borrower() = default;
    virtual void on_close() noexcept = 0;
};

// The connection's one borrower, which the caller may set. Needs the GIL.
std::weak_ptr<Borrower>& borrower_of(const duck::Session& session);

// Keeps the connection and its database usable until `end`, even if Python closes them. The Python object
// must outlive it.
class Loan {
  public:
    // `idle` is any connection that nothing else uses.
    Loan(const duck::Session& session, const duck::Session& idle);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() = default;

    [[nodiscard]] duck::Connection* connection() { return reinterpret_cast<duck::Connection*>(&copy_); }
    [[nodiscard]] bool has_ended() const { return copy_.context == nullptr; }
    [[nodiscard]] bool is_recalled() const;
    [[nodiscard]] bool is_in_transaction();
    void end();

    // A recursive mutex, which the Python object also holds in `execute` and `close` where it can.
    [[nodiscard]] os::Mutex& gate() const { return *gate_; }
    // What DuckDB holds while it works on a query.
    [[nodiscard]] os::Mutex& query_mutex() const;

    // With a buffer of 1 MiB unless the user has set one. DuckDB 2.0's default of 10 MiB makes reading two to
    // three times slower, since its allocator keeps handing that memory back to the system.
    duck::Outcome start_streaming(duck::PreparedStatement* statement, duck::Result* result);
    // For before a fetch, in which DuckDB 1.5 would report a worker's error as an interrupt.
    void await_chunk(const duck::Result& result);

    // Ends the query that the connection is in, unless someone can still read rows from it. Returns whether
    // the connection is free now. Throws SqlError inside that query, unless the caller knows that it is
    // outside.
    [[nodiscard]] bool end_spent_query(bool is_outside = false);

  private:
    [[nodiscard]] void* const& active_query() const;

    struct {
        std::shared_ptr<void> context;
        std::uint64_t id;
    } copy_;  // of the duckdb::Connection
    std::shared_ptr<void> database_;
    const void* holder_;
    os::Mutex own_gate_{os::Mutex::Kind::recursive};
    os::Mutex* gate_ = &own_gate_;
};

}  // namespace rabbet::sql
