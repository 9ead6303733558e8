// Gathers rows for a table, and inserts them in batches.
#pragma once

#include "duck/sql/conversion.hpp"
#include "duck/sql/result.hpp"
#include "duck/vectors.hpp"

namespace rabbet::sql {

class Appender final : public Resource {
  public:
    // `names` are the table's, a list of its columns', its schema's and its catalog's. All but the first may
    // be NULL.
    static std::shared_ptr<Appender> open(Connection& connection, const Arguments& names);
    // For the end of the process, which does not destroy every object.
    static void close_all() noexcept;
    // The connection of an appender that holds rows back from `owner`, a Channel's; null if there is none.
    static std::shared_ptr<Connection> with_waiting_rows(const void* owner);

    Appender(Turn& turn, Connection& connection, const Arguments& names);

    // A value that does not convert adds nothing, and leaves the earlier rows as they are.
    void add_row(const Arguments& values);
    void add_columns(const Arguments& lists);
    void flush();
    void close() override;

    void flush(Turn& turn) override;
    void release(Turn& turn) override;

  private:
    struct Clear {
        void operator()(duck::Appender* appender) const;
    };
    using Handle = std::unique_ptr<duck::Appender, Clear>;

    void describe_columns(Turn& turn, const Arguments& names);
    // What the table's name stands for now: its place and its types.
    [[nodiscard]] std::string identify(Turn& turn) const;
    [[nodiscard]] bool needs_flush(std::int64_t more_rows);
    void add_pieces(const std::vector<Rows>& columns, std::int64_t& done);
    void check_count(const Arguments& arguments) const;
    void stage(std::size_t column, const Rows& rows, Output& target, std::int64_t at) const;
    // Throws what `stage` would.
    void rehearse(std::size_t column, const Rows& rows) const;
    // Calls `fill` with the lock held, and with room in the chunk.
    template <class Fill>
    void with_room(Fill fill);
    [[nodiscard]] std::string loss(std::int64_t rows) const;

    // These need the lock.
    [[nodiscard]] bool has_rows() const { return staged_rows_ + submitted_rows_ != 0; }
    void submit_chunk();
    void insert(Turn& turn);

    std::string table_name_;
    std::string identity_query_;
    std::string identity_;
    Type staged_type_;  // a record of the types that DuckDB is given
    std::vector<SqlType> stored_types_;
    std::int64_t chunk_capacity_ = static_cast<std::int64_t>(api().vector_size());

    // This is never held while waiting for a turn.
    os::Mutex mutex_;
    Handle handle_;  // null once closed
    Chunk chunk_;
    std::unique_ptr<duck::VectorOutput> staged_;
    std::int64_t staged_rows_ = 0;     // in the chunk
    std::int64_t submitted_rows_ = 0;  // with DuckDB, and not yet inserted
};

}  // namespace rabbet::sql
