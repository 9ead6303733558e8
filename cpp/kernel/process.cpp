#include "kernel/process.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <utility>

namespace rabbet {

std::atomic<std::int32_t> interrupt_count{0};

namespace {

using Handler = void (*)(int);
std::atomic<Handler> wrapped_handler{nullptr};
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

// Milliseconds by a clock that ticks only every few, and is cheap to read.
std::int64_t coarse_time() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

std::uintptr_t stack_floor() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
    void* lowest = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    // An unlimited stack would let runaway recursion take all memory.
    const std::size_t usable = std::min(size - size / 8, std::size_t{256} << 20);
    return reinterpret_cast<std::uintptr_t>(lowest) + size - usable;
}

}  // namespace

const void* binary_of(const void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

void set_interrupt_owner(const void* address, bool (*stops_work)()) {
    owner_base = binary_of(address);
    owner_stops_work = stops_work;
}

void watch_interrupts() {
    // One system call per tick keeps single calls cheap.
    static std::int64_t checked = 0;
    const std::int64_t now = coarse_time();
    if (std::exchange(checked, now) == now) return;

    struct sigaction action{};
    if (sigaction(SIGINT, nullptr, &action) != 0 || (action.sa_flags & SA_SIGINFO) != 0) return;
    const Handler current = action.sa_handler;
    if (current == count_interrupt || current == SIG_DFL || current == SIG_IGN) return;
    if (current != wrapped_handler && binary_of(reinterpret_cast<void*>(current)) != owner_base) return;
    if (!owner_stops_work()) return;
    wrapped_handler = current;
    action.sa_handler = count_interrupt;
    sigaction(SIGINT, &action, nullptr);
}

bool is_main_thread() {
    thread_local const bool is_main = gettid() == getpid();
    return is_main;
}

bool is_interruptible() { return thread_is_interruptible; }

InterruptScope::InterruptScope(bool interruptible)
    : outer_(std::exchange(thread_is_interruptible, interruptible)) {}

InterruptScope::~InterruptScope() { thread_is_interruptible = outer_; }

bool InterruptWatch::must_stop() {
    constexpr std::int64_t pause_milliseconds = 1000;
    const std::int32_t count = interrupt_count.load(std::memory_order_relaxed);
    if (count == seen_) return false;
    if (coarse_time() - last_progress_ < pause_milliseconds) return true;
    seen_ = count;
    return false;
}

void InterruptWatch::note_progress() {
    const std::int64_t now = coarse_time();
    if (last_progress_ != now) last_progress_ = now;
}

InterruptAction::InterruptAction(void (*stop)(void*), void* argument)
    : stop_(stop), argument_(argument), outer_(innermost_action) {
    innermost_action = this;
}

InterruptAction::~InterruptAction() {
    innermost_action = outer_;
    while (running_handlers != 0) sched_yield();  // a handler runs on any thread
}

void InterruptAction::run() const {
    stop_(argument_);
    if (outer_ != nullptr) outer_->run();
}

bool is_stack_low() {
    thread_local const std::uintptr_t floor = stack_floor();
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < floor;
}

}  // namespace rabbet
