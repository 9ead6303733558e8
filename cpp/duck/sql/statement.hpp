// Statements that a user runs.
#pragma once

#include "duck/sql/stream.hpp"

namespace rabbet::sql {

// Without parameters, `sql` may hold several statements. Returns the number of rows that the last one has
// changed. The connection's appenders write their rows first.
std::int64_t execute(const Connection& connection, const std::string& sql, const Arguments& parameters);

// Has the connection's appenders write their rows, for a statement that someone else is about to run.
void flush_before(const Connection& connection, const std::string& sql);

class Statement final : public Resource {
  public:
    static std::shared_ptr<Statement> prepare(Connection& connection, const std::string& sql);

    Statement(Turn& turn, Connection& connection, const std::string& sql);

    std::int64_t execute(const Arguments& parameters);
    // Throws SqlError unless there is exactly one row.
    std::shared_ptr<const Batch> one(const Arguments& parameters, const Signature& columns);
    // Null where there is no row.
    std::shared_ptr<const Batch> first(const Arguments& parameters, const Signature& columns);
    std::shared_ptr<Cursor> stream(const Arguments& parameters, const Signature& columns);

    void release(Turn& /*turn*/) override { prepared_.reset(); }

  private:
    Prepared& prepared();
    std::shared_ptr<const Batch> first_row(const Arguments& parameters, const Signature& columns,
                                           bool must_be_alone);

    bool is_rollback_;
    std::optional<Prepared> prepared_;
};

}  // namespace rabbet::sql
