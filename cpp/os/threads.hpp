// This process's threads: who they are, their stacks and variables, and their locks.
#pragma once

#include <pthread.h>

#include <cstdint>

namespace rabbet::os {

bool is_main_thread();

// Lets another thread run.
void yield();

// Whether a recursive function must stop, because this thread's stack is nearly used up.
bool is_stack_low();

// A forked child has copies of its parent's objects, but must not clean up what they stand for.
class Creator {
  public:
    Creator();
    bool is_this_process() const;

  private:
    int process_;
};

// A pointer for each thread, which outlasts the destructors of C++'s thread_local variables. Never freed.
class ThreadSlot {
  public:
    explicit ThreadSlot(void (*destroy)(void*)) { pthread_key_create(&key_, destroy); }

    void* get() const { return pthread_getspecific(key_); }
    void set(void* value) const { pthread_setspecific(key_, value); }

  private:
    pthread_key_t key_{};
};

// It is laid out as std::mutex and std::recursive_mutex are, so it can stand for another library's.
// is_mine() and the kinds rest on glibc's members, which are part of its ABI.
class Mutex {
  public:
    enum class Kind : std::uint8_t {
        plain = PTHREAD_MUTEX_NORMAL,
        recursive = PTHREAD_MUTEX_RECURSIVE,
        checked = PTHREAD_MUTEX_ERRORCHECK,  // fails where a plain one would wait for its own thread
    };

    explicit Mutex(Kind kind = Kind::plain) { become(kind); }
    Mutex(const Mutex&) = delete;
    Mutex& operator=(const Mutex&) = delete;
    ~Mutex() = default;

    bool try_lock() { return pthread_mutex_trylock(&mutex_) == 0; }
    bool try_lock_for(int milliseconds);
    void unlock() { pthread_mutex_unlock(&mutex_); }

    bool is_mine() const;
    bool is(Kind kind) const { return mutex_.__data.__kind == static_cast<int>(kind); }
    void become(Kind kind) { mutex_.__data.__kind = static_cast<int>(kind); }

  private:
    pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

}  // namespace rabbet::os
