#include "duck/sql/host.hpp"

#include <unistd.h>
#include <unwind.h>

#include <ctime>
#include <utility>

#include "duck/api.hpp"
#include "kernel/process.hpp"

namespace rabbet::sql {

namespace {

constexpr int slices_per_second = 20;

bool lock_within_slice(pthread_mutex_t& mutex) {
    constexpr long second = 1'000'000'000;
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    const long nanoseconds = deadline.tv_nsec + second / slices_per_second;
    deadline = {deadline.tv_sec + nanoseconds / second, nanoseconds % second};
    return pthread_mutex_timedlock(&mutex, &deadline) == 0;
}

}  // namespace

void check_interrupt() {
    static std::int32_t seen = 0;
    if (!is_main_thread()) return;
    const std::int32_t count = interrupt_count.load(std::memory_order_relaxed);
    if (std::exchange(seen, count) != count && host.take_interrupt()) throw Interrupted();
}

bool is_inside_query() {
    const auto visit = [](_Unwind_Context* frame, void* found) {
        static const void* const duckdb = binary_of(reinterpret_cast<void*>(duck::api().library_version));
        if (binary_of(reinterpret_cast<void*>(_Unwind_GetIP(frame))) != duckdb) return _URC_NO_REASON;
        *static_cast<bool*>(found) = true;
        return _URC_END_OF_STACK;
    };
    bool found = false;
    _Unwind_Backtrace(visit, &found);
    return found;
}

void refuse_reentry() {
    throw SqlError(
        "a function that a query calls cannot use a connection that is busy with that query or with a long "
        "one. Give the function a connection of its own, from cursor()");
}

void Lock::wait(bool may_wait) {
    // A worker of DuckDB cannot tell whether the holder waits for it, so it gives the holder a second.
    constexpr int patience = slices_per_second;
    if (!may_wait) throw SqlError("the connection is busy");
    if (mutex_.__data.__owner == gettid()) refuse_reentry();
    const Detached detached;
    for (int slices = 1; !lock_within_slice(mutex_); ++slices) {
        check_interrupt();
        if (slices == patience && is_inside_query()) refuse_reentry();
    }
}

std::string counted(std::size_t count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace rabbet::sql
