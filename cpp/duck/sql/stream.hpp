// Rows that are read while their query runs.
#pragma once

#include <deque>

#include "duck/sql/prepared.hpp"

namespace rabbet::sql {

// The rows of a batch from `position` on.
struct Rest {
    std::shared_ptr<const Batch> batch;
    std::int64_t position = 0;
};

class Stream final : public Resource {
  public:
    // So much of a result may wait in memory, to let another query use its connection.
    static constexpr std::size_t max_waiting_bytes = std::size_t{1} << 30;

    using Resource::Resource;
    void start(Turn& turn, Prepared& statement, const Arguments& parameters, const Signature& columns);

    // Without a batch at the end.
    Rest next();
    // `next` will give these rows again.
    void take_back(Rest rest);

    void release(Turn& turn) override;
    void stand_aside(Turn& turn) override;

  private:
    std::shared_ptr<const Batch> fetch(Turn& turn);
    void end_query(Turn& turn);

    std::optional<Result> result_;  // while the query runs
    std::optional<Reader> reader_;
    const Type* row_ = nullptr;
    std::exception_ptr failure_;  // which comes after the waiting rows
    std::size_t waiting_bytes_ = 0;
    bool is_closed_ = false;

    std::mutex waiting_mutex_;
    std::deque<Rest> waiting_;
};

// One thread's place in a stream. Generated code reads and advances `position` itself.
struct CursorPlace {
    std::int64_t position = 0;
    std::int64_t end = 0;
    const Column* const* columns = nullptr;
};

class Cursor : public CursorPlace {
  public:
    explicit Cursor(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}
    // Over one batch, or with null over no rows.
    explicit Cursor(std::shared_ptr<const Batch> batch) { move_to({std::move(batch)}); }
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor() { move_to({}); }

    [[nodiscard]] Stream& stream() const { return *stream_; }
    [[nodiscard]] const std::shared_ptr<const Batch>& batch() const { return batch_; }

    // Leaves the rows that it has not read to the stream.
    void move_to(Rest rest);
    // A cursor that goes on from here, so that each side of a call has its own.
    std::shared_ptr<Cursor> fork();
    void close();

  private:
    std::shared_ptr<Stream> stream_;
    std::shared_ptr<const Batch> batch_;
};

}  // namespace rabbet::sql
