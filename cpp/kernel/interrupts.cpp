#include "kernel/interrupts.hpp"

#include <utility>

#include "os/binaries.hpp"
#include "os/signals.hpp"
#include "os/threads.hpp"

namespace rabbet {

std::atomic<std::int32_t> interrupt_count{0};

namespace {

std::atomic<os::SignalHandler> wrapped_handler{nullptr};
const void* owner_base = nullptr;
bool (*owner_stops_work)() = nullptr;
thread_local bool thread_is_interruptible = false;
std::atomic<const InterruptAction*> innermost_action{nullptr};
std::atomic<int> running_handlers{0};

void count_interrupt(int signal) {
    ++running_handlers;
    interrupt_count.fetch_add(1, std::memory_order_relaxed);
    wrapped_handler.load()(signal);
    if (const InterruptAction* action = innermost_action) action->run();
    --running_handlers;
}

}  // namespace

void set_interrupt_owner(const void* address, bool (*stops_work)()) {
    owner_base = os::binary_of(address);
    owner_stops_work = stops_work;
}

void watch_interrupts() {
    // One system call per tick keeps single calls cheap.
    static std::int64_t checked = 0;
    const std::int64_t now = os::coarse_milliseconds();
    if (std::exchange(checked, now) == now) return;

    const os::SignalHandler current = os::interrupt_handler();
    if (current == nullptr || current == count_interrupt) return;
    if (current != wrapped_handler && os::binary_of(reinterpret_cast<void*>(current)) != owner_base) return;
    if (!owner_stops_work()) return;
    wrapped_handler = current;
    os::replace_interrupt_handler(count_interrupt);
}

bool is_interruptible() { return thread_is_interruptible; }

InterruptScope::InterruptScope(bool interruptible)
    : outer_(std::exchange(thread_is_interruptible, interruptible)) {}

InterruptScope::~InterruptScope() { thread_is_interruptible = outer_; }

bool InterruptWatch::must_stop() {
    constexpr std::int64_t pause_milliseconds = 1000;
    const std::int32_t count = interrupt_count.load(std::memory_order_relaxed);
    if (count == seen_) return false;
    if (os::coarse_milliseconds() - last_progress_ < pause_milliseconds) return true;
    seen_ = count;
    return false;
}

void InterruptWatch::note_progress() {
    const std::int64_t now = os::coarse_milliseconds();
    if (last_progress_ != now) last_progress_ = now;
}

InterruptAction::InterruptAction(void (*stop)(void*), void* argument)
    : stop_(stop), argument_(argument), outer_(innermost_action) {
    innermost_action = this;
}

InterruptAction::~InterruptAction() {
    innermost_action = outer_;
    while (running_handlers != 0) os::yield();  // a handler runs on any thread
}

void InterruptAction::run() const {
    stop_(argument_);
    if (outer_ != nullptr) outer_->run();
}

}  // namespace rabbet
