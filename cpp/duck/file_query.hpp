// A query over one file, in a database of rabbet's own that knows nothing of Python and has no threads.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "duck/api.hpp"
#include "os/files.hpp"

namespace rabbet::duck {

// DuckDB cannot read the file. The message has none of DuckDB's advice on options, which users cannot set.
struct ScanError : std::runtime_error {
    using runtime_error::runtime_error;
};

class FileQuery {
  public:
    using Chunk = Owned<DataChunk, &Api::destroy_data_chunk>;

    // The query's one parameter is the path, and `file` is an open descriptor, which is duplicated. No name
    // of the file reaches DuckDB, which would take it for a pattern or a URL.
    FileQuery(std::string sql, int file);

    Index column_count() { return api().column_count(result_.get()); }
    Owned<LogicalType, &Api::destroy_logical_type> type(Index column);
    // Null at the end, after which it starts over.
    Chunk fetch();

  private:
    struct DestroyResult {
        void operator()(Result* result) const;
    };

    void start();
    [[noreturn]] void fail(const char* error) const;

    std::string sql_;
    os::Handle file_;
    Owned<Connection, &Api::disconnect> connection_;
    Owned<PreparedStatement, &Api::destroy_prepare> statement_;
    std::unique_ptr<Result, DestroyResult> result_;
    bool has_ended_ = false;
};

// All rows of such a query, whose columns are VARCHAR.
std::vector<std::vector<std::optional<std::string>>> query_file(const std::string& sql, int file);

}  // namespace rabbet::duck
