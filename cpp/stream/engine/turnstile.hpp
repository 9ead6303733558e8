// A lock that serves its callers in order, so that a long run cannot keep other threads out.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace rabbet::stream {

class Turnstile {
  public:
    // Holds the lock.
    class Turn {
      public:
        explicit Turn(Turnstile& turnstile) : turnstile_(turnstile) {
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

  private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<std::uint64_t> issued_ = 0;
    std::uint64_t served_ = 0;  // changed only by the holder of the turn
};

}  // namespace rabbet::stream
