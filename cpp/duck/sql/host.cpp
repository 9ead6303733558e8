#include "duck/sql/host.hpp"

#include <utility>

#include "duck/api.hpp"
#include "kernel/interrupts.hpp"
#include "os/binaries.hpp"
#include "os/threads.hpp"

namespace rabbet::sql {

void check_interrupt() {
    static std::int32_t seen = 0;
    if (!os::is_main_thread()) return;
    const std::int32_t count = interrupt_count.load(std::memory_order_relaxed);
    if (std::exchange(seen, count) != count && host.take_interrupt()) throw Interrupted();
}

bool is_inside_query() {
    static const void* const duckdb = os::binary_of(reinterpret_cast<void*>(duck::api().library_version));
    return os::is_called_from(duckdb);
}

void refuse_reentry() {
    throw SqlError(
        "a function that a query calls cannot use a connection that is busy with that query or with a long "
        "one. Give the function a connection of its own, from cursor()");
}

void Lock::wait(bool may_wait) {
    // A worker of DuckDB cannot tell whether the holder waits for it, so it gives the holder a second.
    constexpr int slice_milliseconds = 50;
    constexpr int patience = 1000 / slice_milliseconds;
    if (!may_wait) throw SqlError("the connection is busy");
    if (mutex_.is_mine()) refuse_reentry();
    const Detached detached;
    for (int slices = 1; !mutex_.try_lock_for(slice_milliseconds); ++slices) {
        check_interrupt();
        if (slices == patience && is_inside_query()) refuse_reentry();
    }
}

std::string counted(std::size_t count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace rabbet::sql
