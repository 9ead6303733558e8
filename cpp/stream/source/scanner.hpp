// Walks through the tokens of a text file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stream/storage/file.hpp"

namespace rabbet::stream {

inline bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// The text in view always ends with a blank, so no token is cut and no scan needs a second test for the end.
// A word of 8 bytes may be loaded from anywhere in it.
class Scanner {
  public:
    explicit Scanner(File file);

    // Moves to the start of the next token. Returns false at the end of the file.
    bool seek_token() {
        while (true) {
            while (next_ != end_ && is_blank(*next_)) ++next_;
            if (next_ != end_) return true;
            if (!extend()) return false;
        }
    }
    // The same, but stops at the end of the line and returns false there.
    bool seek_token_in_line();
    const char* next() const { return next_; }
    const char* end() const { return end_; }
    void move_to(const char* position) { next_ = position; }

    // The text from next() to the first blank.
    std::string_view token() const;
    // Brings more text into view, and keeps that from next() on. Returns false at the end of the file.
    bool extend();
    void rewind();

    // The line of next(), from 1. This reads the file again up to there.
    std::int64_t line() const;
    // Throws a DataError that names the file and that line.
    [[noreturn]] void fail(const std::string& problem) const;

  private:
    File file_;
    std::vector<char> buffer_;
    std::int64_t offset_ = 0;  // in the file, of the buffer's first byte
    std::size_t filled_ = 0;   // bytes of the file in the buffer, which may reach past end_
    bool complete_ = false;    // they reach the end of the file
    const char* next_;
    const char* end_;
};

}  // namespace rabbet::stream
