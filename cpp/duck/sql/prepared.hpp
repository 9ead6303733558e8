// A prepared statement of DuckDB, and the binding of its parameters. All of it happens during turns.
#pragma once

#include "duck/sql/result.hpp"

namespace rabbet::sql {

// Throws SqlError for a NUL character, at which DuckDB would stop reading.
const char* c_text(const std::string& sql);

class Prepared {
  public:
    Prepared(Turn& turn, const std::string& sql);

    [[nodiscard]] std::size_t parameter_count() const { return api().nparams(handle_.get()); }

    void plan_at_each_run() { duck::plan_at_each_run(handle_.get()); }

    // Runs it to its end, and returns the number of rows that it has changed.
    std::int64_t execute(Turn& turn, const Arguments& parameters);
    // Starts it. `result` then streams its rows.
    void start(Turn& turn, const Arguments& parameters, Result& result);

  private:
    void run(Turn& turn, const Arguments& parameters, Result& result, bool is_streamed);

    duck::Owned<duck::PreparedStatement, &duck::Api::destroy_prepare> handle_;
};

}  // namespace rabbet::sql
