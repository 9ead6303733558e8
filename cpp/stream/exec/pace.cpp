#include "stream/exec/pace.hpp"

namespace rabbet::stream::exec {

std::optional<Instant> Pace::barrier() const {
    if (unfinished_.empty()) return {};
    return unfinished_.back();
}

void Pace::begin(Instant end, std::int64_t slots) {
    if (unfinished_.empty() || end < unfinished_.back()) unfinished_.push_back(end);
    // A block that something else cuts short says little about the pace.
    start_ = has_calls_ && 2 * slots >= ticks_ ? std::optional(Clock::now()) : std::nullopt;
}

void Pace::end(Instant reached, std::int64_t slots) {
    constexpr std::chrono::duration<double, std::milli> wanted(10);
    constexpr double most_growth = 8;
    if (reached < unfinished_.back()) return;
    unfinished_.pop_back();
    if (!start_) return;
    const double factor = std::min(wanted / (Clock::now() - *start_), most_growth);
    const auto ticks = static_cast<std::int64_t>(factor * static_cast<double>(std::min(ticks_, slots)));
    // Whole blocks of a kernel's SIMD loop.
    constexpr std::int64_t strip = 64;
    ticks_ = std::clamp<std::int64_t>(ticks > strip ? ticks - ticks % strip : ticks, 1, longest_);
}

}  // namespace rabbet::stream::exec
