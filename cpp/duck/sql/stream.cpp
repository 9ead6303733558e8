#include "duck/sql/stream.hpp"

namespace rabbet::sql {

namespace {

// An estimate. A vector takes the room of a full one, however few its rows.
std::size_t bytes_of(const Batch& batch, const Type& row) {
    std::size_t bytes = 0;
    for (const auto& column : batch.converted) bytes += column->memory();
    if (!batch.chunk) return bytes;
    for (std::size_t i = 0; i < batch.columns.size(); ++i) {
        const Kind kind = row.children[i].kind;
        const Column& column = *batch.columns[i];
        bytes += api().vector_size() * traits(kind).width;
        if (kind != Kind::text && kind != Kind::bytes) continue;
        for (std::int64_t at = 0; at < batch.rows; ++at) {
            if (column.is_valid(at)) bytes += column.at<Text>(at).view().size();
        }
    }
    return bytes;
}

// The failure has probably aborted the transaction, and COMMIT would then roll it back without a word.
[[noreturn]] void refuse_after(const std::exception_ptr& failure) try {
    std::rethrow_exception(failure);
} catch (const std::exception& error) {
    throw SqlError(std::string("an open rows() or chunks() of this transaction has failed: ") + error.what());
}

}  // namespace

void Stream::start(Turn& turn, Prepared& statement, const Arguments& parameters, const Signature& columns) {
    try {
        statement.start(turn, parameters, result_.emplace(turn));
        reader_.emplace(*result_, columns);
    } catch (const std::exception&) {
        end_query(turn);
        throw;
    }
    row_ = &columns.row;
    if (api().result_is_streaming(*result_->handle())) turn.begin_reading(*this);
}

void Stream::end_query(Turn& turn) {
    turn.end_reading(*this);
    result_.reset();
}

std::shared_ptr<const Batch> Stream::fetch(Turn& turn) {
    if (!result_ || !reader_) return nullptr;
    try {
        if (Chunk chunk = result_->fetch(turn)) return reader_->read(std::move(chunk));
    } catch (const Interrupted&) {
        failure_ = std::make_exception_ptr(SqlError("the query was interrupted"));
        end_query(turn);
        throw;
    } catch (const std::exception&) {
        failure_ = std::current_exception();
    }
    end_query(turn);
    return nullptr;
}

Rest Stream::next() {
    Turn turn(*connection());
    if (is_closed_) throw SqlError("the result is closed");
    {
        const std::scoped_lock lock(waiting_mutex_);
        if (!waiting_.empty()) {
            Rest rest = std::move(waiting_.front());
            waiting_.pop_front();
            waiting_bytes_ -= std::min(waiting_bytes_, bytes_of(*rest.batch, *row_));
            return rest;
        }
    }
    Rest rest{fetch(turn)};
    if (failure_) std::rethrow_exception(failure_);
    return rest;
}

void Stream::take_back(Rest rest) {
    const std::scoped_lock lock(waiting_mutex_);
    waiting_.push_front(std::move(rest));
}

void Stream::stand_aside(Turn& turn) {
    while (waiting_bytes_ <= max_waiting_bytes) {
        check_interrupt();
        std::shared_ptr<const Batch> batch = fetch(turn);
        if (!batch) {
            if (failure_ && turn.loan().is_in_transaction()) refuse_after(failure_);
            return;
        }
        waiting_bytes_ += bytes_of(*batch, *row_);
        const std::scoped_lock lock(waiting_mutex_);
        waiting_.push_back({std::move(batch)});
    }
    throw SqlError(
        "rows() or chunks() on this connection has more than 1 GiB left to read. Finish or close it first, "
        "or use a connection from cursor()");
}

void Stream::release(Turn& turn) {
    is_closed_ = true;
    {
        const std::scoped_lock lock(waiting_mutex_);
        waiting_.clear();
    }
    end_query(turn);
}

void Cursor::move_to(Rest rest) {
    if (stream_ && position < end) stream_->take_back({std::move(batch_), position});
    batch_ = std::move(rest.batch);
    position = rest.position;
    end = batch_ ? batch_->rows : 0;
    columns = batch_ ? batch_->columns.data() : nullptr;
}

void Cursor::close() {
    move_to({});
    stream_->close();
}

std::shared_ptr<Cursor> Cursor::fork() {
    move_to({});
    return std::make_shared<Cursor>(stream_);
}

}  // namespace rabbet::sql
