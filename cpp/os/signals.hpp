// The handler of SIGINT, and a clock that is cheap enough to poll.
#pragma once

#include <cstdint>

namespace rabbet::os {

using SignalHandler = void (*)(int);

// Null unless a function of this type handles it.
SignalHandler interrupt_handler();
// Keeps the flags and the mask that the present handler has.
void replace_interrupt_handler(SignalHandler handler);

// By a clock that ticks only every few.
std::int64_t coarse_milliseconds();

}  // namespace rabbet::os
