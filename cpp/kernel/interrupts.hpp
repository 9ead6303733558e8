// How Ctrl-C reaches running kernels.
#pragma once

#include <atomic>
#include <cstdint>

namespace rabbet {

// Counts SIGINTs. A loop in a kernel polls it and, when it changes, asks is_interruptible().
extern std::atomic<std::int32_t> interrupt_count;

// Names the program's own SIGINT handling by any address inside the binary that holds its handler.
// Only that handler is ever wrapped, since another library's might call ours in turn, and only while
// `stops_work` says that the program takes SIGINT to mean "stop".
void set_interrupt_owner(const void* address, bool (*stops_work)());

// Makes sure that SIGINT is counted. Programs reinstall their handler at will, so hosts call this before
// each piece of work. It is cheap, and for the main thread only.
void watch_interrupts();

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

// Tells work that comes in pieces, on any threads, whether Ctrl-C was meant for it. One that came during a
// pause was not: a result that waits to be read must survive it.
class InterruptWatch {
  public:
    [[nodiscard]] bool must_stop();
    void note_progress();

  private:
    std::atomic<std::int32_t> seen_{interrupt_count.load()};
    std::atomic<std::int64_t> last_progress_{0};
};

// While it exists, SIGINT also calls `stop`, which must be async-signal-safe. For the main thread only.
class InterruptAction {
  public:
    InterruptAction(void (*stop)(void*), void* argument);
    InterruptAction(const InterruptAction&) = delete;
    InterruptAction& operator=(const InterruptAction&) = delete;
    ~InterruptAction();

    // Calls this `stop`, and those of the actions that it is nested in.
    void run() const;

  private:
    void (*stop_)(void*);
    void* argument_;
    const InterruptAction* outer_;
};

}  // namespace rabbet
