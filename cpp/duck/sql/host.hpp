// What the safe API needs from the program around it, and how it waits without blocking that program.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "os/threads.hpp"

namespace rabbet::sql {

class Connection;

struct SqlError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Ctrl-C.
struct Interrupted : std::runtime_error {
    Interrupted() : std::runtime_error("interrupted") {}
};

// The Python module fills this in. Any thread may call each function, with or without the GIL.
struct Host {
    void* (*detach)();  // releases the GIL if this thread holds it, and returns what `attach` takes
    void (*attach)(void* state);
    bool (*take_interrupt)();  // whether a Ctrl-C was waiting to be handled, which it no longer is
    void (*warn)(const std::string& message);
    std::shared_ptr<Connection> (*open)(const std::string& path, bool is_read_only);
    // `owner` is a duckdb.DuckDBPyConnection.
    std::shared_ptr<Connection> (*open_cursor)(void* owner);
    void (*close)(void* owner);
};

inline Host host{};

// For work that has no caller to fail to.
template <class Work>
void warn_on_failure(Work work) noexcept {
    try {
        work();
    } catch (const std::exception& error) {
        host.warn(error.what());
    }
}

// A scope without the GIL.
class Detached {
  public:
    Detached() : state_(host.detach()) {}
    Detached(const Detached&) = delete;
    Detached& operator=(const Detached&) = delete;
    ~Detached() { host.attach(state_); }

  private:
    void* state_;
};

// Throws Interrupted on the main thread, after a Ctrl-C that the program has yet to handle.
void check_interrupt();

// Whether DuckDB is among this thread's callers, as it is inside a function that a query calls. Slow.
bool is_inside_query();
[[noreturn]] void refuse_reentry();

// Holds a mutex. Where waiting for it could last for ever, this throws instead.
class Lock {
  public:
    explicit Lock(os::Mutex& mutex, bool may_wait = true) : mutex_(mutex) {
        if (!mutex_.try_lock()) wait(may_wait);
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { mutex_.unlock(); }

  private:
    void wait(bool may_wait);

    os::Mutex& mutex_;
};

// "1 row", "2 rows".
std::string counted(std::size_t count, const std::string& noun);

}  // namespace rabbet::sql
