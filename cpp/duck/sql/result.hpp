// The result of one query, and its chunks in the types that the caller has asked for.
#pragma once

#include "duck/sql/connection.hpp"
#include "duck/sql/signature.hpp"

namespace rabbet::sql {

using Chunk = duck::Owned<duck::DataChunk, &duck::Api::destroy_data_chunk>;

// Rows that have been checked and converted. They depend on nothing else, not even on their database.
struct Batch {
    std::int64_t rows = 0;
    std::vector<const Column*> columns;

    Chunk chunk;
    std::vector<VectorView> views;
    std::vector<std::unique_ptr<OwnedColumn>> converted;
};

// Made, used and destroyed during turns.
class Result {
  public:
    explicit Result(Turn& turn) : channel_(turn.channel()) {}
    Result(const Result&) = delete;
    Result& operator=(const Result&) = delete;
    // Stops the query, if it is still running.
    ~Result();

    [[nodiscard]] duck::Result* handle() { return &handle_; }
    // Throws where the call that filled the handle has failed.
    void check(const Turn& turn, duck::Outcome outcome);

    // For a result that is not streamed. DuckDB 2.0 gives that of a prepared statement the type EXECUTE.
    [[nodiscard]] std::int64_t changed_rows(int statement_type);
    [[nodiscard]] std::vector<std::string> names();
    [[nodiscard]] SqlType type(std::size_t column);

    // Null at the end.
    Chunk fetch(const Turn& turn);

  private:
    Channel& channel_;
    duck::Result handle_{};
    bool has_ended_ = false;
};

// Matches a result's columns to a signature's. Throws SqlError, which names the column, where it cannot.
class Reader {
  public:
    Reader(Result& result, const Signature& signature);

    // At most the first `limit` rows.
    [[nodiscard]] std::shared_ptr<Batch> read(Chunk chunk, std::int64_t limit = INT64_MAX) const;
    // Copies all rows to the fields of `record`, from row `at` on.
    void copy(duck::DataChunk* chunk, Output& record, std::int64_t at) const;

    [[nodiscard]] const std::string& name(std::size_t column) const { return sources_[column].name; }

  private:
    struct Source {
        std::size_t position;
        std::string name;
        SqlType type;
    };

    const Type& row_;
    std::vector<Source> sources_;
    bool can_keep_chunks_;
};

}  // namespace rabbet::sql
