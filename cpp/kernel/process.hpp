// What running kernels need from the operating system: Ctrl-C, and the depth of the stack.
#pragma once

#include <atomic>
#include <cstdint>

namespace rabbet {

// Counts SIGINTs. A loop in a kernel polls it and, when it changes, asks is_interruptible().
extern std::atomic<std::int32_t> interrupt_count;

// Names the program's own SIGINT handling by any address inside the binary that holds its handler.
// Only that handler is ever wrapped, since another library's might call ours in turn.
void set_interrupt_owner(const void* address);

// Makes sure that SIGINT is counted. Programs reinstall their handler at will, so hosts call this before
// each piece of work. It is cheap, and for the main thread only.
void watch_interrupts();

bool is_main_thread();
bool is_interruptible();

// Sets is_interruptible() for this thread.
class InterruptScope {
  public:
    explicit InterruptScope(bool interruptible);
    InterruptScope(const InterruptScope&) = delete;
    InterruptScope& operator=(const InterruptScope&) = delete;
    ~InterruptScope();

  private:
    bool outer_;
};

// Whether a recursive function must stop, because this thread's stack is nearly used up.
bool is_stack_low();

}  // namespace rabbet
