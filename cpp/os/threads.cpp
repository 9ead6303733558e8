#include "os/threads.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace rabbet::os {
namespace {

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

// glibc has gettid() only from 2.30 on, which is later than manylinux_2_28.
long thread_id() { return syscall(SYS_gettid); }

bool& main_thread_flag() {
    thread_local bool is_main = thread_id() == getpid();
    return is_main;
}

// How many forks lie between the first process and this one. Unlike getpid(), reading it is no system call.
int generation = 0;

void note_fork() {
    ++generation;
    main_thread_flag() = true;
}

[[maybe_unused]] const int follows_forks = pthread_atfork(nullptr, nullptr, note_fork);

}  // namespace

bool is_main_thread() { return main_thread_flag(); }

void yield() { sched_yield(); }

bool is_stack_low() {
    thread_local const std::uintptr_t floor = stack_floor();
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < floor;
}

Creator::Creator() : process_(generation) {}

bool Creator::is_this_process() const { return process_ == generation; }

bool Mutex::try_lock_for(int milliseconds) {
    constexpr long second = 1'000'000'000;
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    const long nanoseconds = deadline.tv_nsec + milliseconds * (second / 1000);
    deadline = {deadline.tv_sec + nanoseconds / second, nanoseconds % second};
    return pthread_mutex_timedlock(&mutex_, &deadline) == 0;
}

bool Mutex::is_mine() const { return mutex_.__data.__owner == thread_id(); }

}  // namespace rabbet::os
