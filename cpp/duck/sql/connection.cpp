#include "duck/sql/connection.hpp"

#include "os/threads.hpp"

namespace rabbet::sql {

namespace {

// Another turn then does what was asked for, when it ends.
void try_turn(const std::shared_ptr<Channel>& channel, bool may_wait) noexcept try {
    const Turn turn(channel, may_wait);
} catch (const std::exception&) {
    return;
}

}  // namespace

void Resource::close() {
    Turn turn(connection_->channel());
    release(turn);
}

std::shared_ptr<Channel> Channel::of(std::shared_ptr<void> owner, const duck::Session& session,
                                     const duck::Session& idle) {
    std::weak_ptr<Borrower>& borrower = borrower_of(session);
    auto channel = std::static_pointer_cast<Channel>(borrower.lock());
    if (!channel) borrower = channel = std::make_shared<Channel>(std::move(owner), session, idle);
    return channel;
}

void Channel::on_close() noexcept {
    is_closed_ = true;
    try_turn(weak_from_this().lock(), true);
}

void Channel::retire(Resource* resource, bool may_wait) noexcept {
    const auto self = weak_from_this().lock();  // the resource may be the last owner
    {
        const std::scoped_lock lock(retired_mutex_);
        retired_.emplace_back(resource);
    }
    try_turn(self, may_wait);
}

void Channel::stop_other_threads() {
    constexpr int patience_milliseconds = 1000;
    const Detached detached;
    while (!loan_.gate().try_lock_for(patience_milliseconds)) {
        if (is_closed() || loan_.gate().is_mine()) return;
        api().interrupt(loan_.connection());
    }
    loan_.gate().unlock();
}

void Channel::end_abandoned_query() noexcept {
    if (duck::is_version_1()) warn_on_failure([this] { std::ignore = loan_.end_spent_query(true); });
}

void Connection::check_open() const {
    if (is_closed_ || channel_->is_closed()) throw SqlError("the connection is closed");
}

std::shared_ptr<Connection> Connection::cursor() const {
    check_open();
    return host.open_cursor(channel_->owner());
}

void Connection::close() {
    std::exception_ptr failure;
    {
        Turn turn(channel_);
        if (is_closed_.exchange(true)) return;
        try {
            turn.release_resources(this);
        } catch (const std::exception&) {
            failure = std::current_exception();
        }
    }
    if (!is_borrowed_) host.close(channel_->owner());
    if (failure) std::rethrow_exception(failure);
}

Turn::Turn(std::shared_ptr<Channel> channel, bool may_wait)
    : channel_(std::move(channel)), gate_(channel_->loan_.gate(), may_wait) {
    Channel& shared = *channel_;
    if (shared.is_busy_) refuse_reentry();
    if (shared.reader_ != nullptr && shared.reader_thread_ != std::this_thread::get_id()) {
        if (is_inside_query()) refuse_reentry();  // DuckDB's workers run ahead of the reader
        shared.reader_thread_ = std::this_thread::get_id();
    }
    if (!shared.loan_.has_ended()) {
        const Lock is_idle(shared.loan_.query_mutex(), may_wait);
        if (os::is_main_thread()) {
            const auto stop = [](void* connection) {
                api().interrupt(static_cast<duck::Connection*>(connection));
            };
            interrupt_action_.emplace(stop, shared.loan_.connection());
        }
    }
    shared.is_busy_ = true;
}

Turn::Turn(const Connection& connection) : Turn(connection.channel()) {
    connection.check_open();
    if (os::is_main_thread()) watch_interrupts();
    check_interrupt();
    delete_retired();
}

Turn::~Turn() {
    delete_retired();
    interrupt_action_.reset();
    if (channel_->is_closed() && !channel_->loan_.has_ended()) {
        warn_on_failure([this] { release_resources(nullptr); });
        channel_->loan_.end();
    }
    channel_->is_busy_ = false;
}

void Turn::delete_retired() noexcept {
    while (true) {
        std::unique_ptr<Resource> resource;
        {
            const std::scoped_lock lock(channel_->retired_mutex_);
            if (channel_->retired_.empty()) return;
            resource = std::move(channel_->retired_.back());
            channel_->retired_.pop_back();
        }
        std::erase(channel_->resources_, resource.get());
        warn_on_failure([&] { resource->release(*this); });
    }
}

duck::Connection* Turn::free_connection() {
    if (channel_->reader_ != nullptr) channel_->reader_->stand_aside(*this);
    if (!channel_->loan_.end_spent_query()) {
        throw SqlError(
            "the DuckDB connection has a result with unread rows, which another query would drop. Fetch "
            "them first, or use a connection from cursor()");
    }
    return channel_->loan_.connection();
}

void Turn::fail(const char* message, const std::string& consequence) const {
    if (os::is_main_thread() && interrupt_count != interrupts_before_) {
        host.take_interrupt();  // unless a Python function in the query has
        if (!consequence.empty()) host.warn("a query was interrupted" + consequence);
        throw Interrupted();
    }
    throw SqlError((message != nullptr ? message : "another thread has ended the query") + consequence);
}

void Turn::begin_reading(Resource& reader) {
    channel_->reader_ = &reader;
    channel_->reader_thread_ = std::this_thread::get_id();
}

void Turn::end_reading(const Resource& reader) {
    if (channel_->reader_ == &reader) channel_->reader_ = nullptr;
}

void Turn::flush_all(bool is_for_rollback) {
    const auto attempt = [is_for_rollback](auto work) {
        try {
            work();
        } catch (const SqlError&) {
            if (!is_for_rollback) throw;
        }
    };
    attempt([this] { free_connection(); });
    free_connection();
    for (Resource* resource : channel_->resources_) attempt([&] { resource->flush(*this); });
}

void Turn::release_resources(const Connection* connection) {
    std::exception_ptr first_failure;
    const auto release = [&](Resource* resource) {
        if (connection != nullptr && resource->connection().get() != connection) return;
        try {
            resource->release(*this);
        } catch (const std::exception& error) {
            if (first_failure) host.warn(error.what());
            if (!first_failure) first_failure = std::current_exception();
        }
    };
    if (channel_->reader_ != nullptr) release(channel_->reader_);  // or an appender would have it read on
    for (Resource* resource : channel_->resources_) release(resource);
    if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace rabbet::sql
