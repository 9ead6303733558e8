// How a kernel fails: it returns Status::failed and leaves the reason in its Context.
#pragma once

#include <cstdint>
#include <string>

namespace rabbet {

enum class Status : std::int32_t { ok, failed };

struct Error {
    std::string category;  // such as "ZeroDivisionError"
    std::string message;
    // Which of the kernel's ways to fail this is. It means something to the kernel's maker alone.
    int origin = -1;

    static Error interrupted() { return {.category = "KeyboardInterrupt", .message = ""}; }
    static Error out_of_memory() { return {.category = "MemoryError", .message = ""}; }

    [[nodiscard]] std::string text() const { return message.empty() ? category : category + ": " + message; }
};

struct Context {
    // Of a scalar kernel that has failed; the rows before it have their results. Generated code finds it
    // first.
    std::int64_t failed_row = 0;
    Error error;
    // Whether Ctrl-C stops a long loop: true for work that the main thread asked for.
    bool interruptible = false;
};

}  // namespace rabbet
