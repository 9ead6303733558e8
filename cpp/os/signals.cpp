#include "os/signals.hpp"

#include <csignal>
#include <ctime>

namespace rabbet::os {

SignalHandler interrupt_handler() {
    struct sigaction action{};
    if (sigaction(SIGINT, nullptr, &action) != 0 || (action.sa_flags & SA_SIGINFO) != 0) return nullptr;
    return action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ? nullptr : action.sa_handler;
}

void replace_interrupt_handler(SignalHandler handler) {
    struct sigaction action{};
    sigaction(SIGINT, nullptr, &action);
    action.sa_handler = handler;
    sigaction(SIGINT, &action, nullptr);
}

std::int64_t coarse_milliseconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace rabbet::os
