// A lock that serves its callers in order, so that a long run cannot keep other threads out.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "os/threads.hpp"
#include "stream/record/errors.hpp"

namespace rabbet::stream {

class Turnstile {
  public:
    // Holds the lock.
    class Turn {
      public:
        explicit Turn(Turnstile& turnstile) : turnstile_(turnstile) {
            if (turnstile.is_inherited())
                throw ConfigError("a forked process cannot use its parent's engine; make one of its own");
            std::unique_lock lock(turnstile.mutex_);
            const std::uint64_t ticket = turnstile.issued_++;
            turnstile.changed_.wait(lock, [&] { return turnstile.served_ == ticket; });
        }
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn() {
            const std::scoped_lock lock(turnstile_.mutex_);
            ++turnstile_.served_;
            turnstile_.changed_.notify_all();
        }

        bool is_awaited() const { return turnstile_.issued_ - turnstile_.served_ > 1; }

      private:
        Turnstile& turnstile_;
    };

    // A forked child would write to its parent's files, or wait for a thread that it does not have.
    bool is_inherited() const { return !creator_.is_this_process(); }

  private:
    os::Creator creator_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<std::uint64_t> issued_ = 0;
    std::uint64_t served_ = 0;  // changed only by the holder of the turn
};

}  // namespace rabbet::stream
