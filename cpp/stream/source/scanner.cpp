#include "stream/source/scanner.hpp"

#include <algorithm>
#include <cstring>

#include "stream/record/characters.hpp"
#include "stream/record/errors.hpp"

namespace rabbet::stream {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{64} << 10;
constexpr std::size_t max_token_bytes = std::size_t{1} << 20;
// At the buffer's end: a blank that ends the file, and the rest of a word that starts there.
constexpr std::size_t spare_bytes = 8;

}  // namespace

Scanner::Scanner(File file)
    : file_(std::move(file)),
      buffer_(std::min<std::size_t>(file_.size() + 4 * spare_bytes, buffer_bytes)),
      next_(buffer_.data()),
      end_(next_) {}

bool Scanner::seek_token_in_line() {
    do {
        for (; next_ != end_; ++next_) {
            if (*next_ != ' ' && *next_ != '\t') return !is_blank(*next_);
        }
    } while (extend());
    return false;
}

std::string_view Scanner::token() const { return {next_, std::find_if(next_, end_, is_blank)}; }

bool Scanner::extend() {
    if (complete_) return false;
    const auto consumed = static_cast<std::size_t>(next_ - buffer_.data());
    filled_ -= consumed;
    offset_ += static_cast<std::int64_t>(consumed);
    std::memmove(buffer_.data(), next_, filled_);
    if (2 * filled_ > buffer_.size()) buffer_.resize(2 * buffer_.size());
    next_ = end_ = buffer_.data();
    if (filled_ > max_token_bytes) {
        fail("a token is longer than 1 MiB. Values are separated by whitespace, and a quote must be closed");
    }

    const std::span room = std::span(buffer_).subspan(filled_, buffer_.size() - filled_ - spare_bytes);
    const std::size_t got =
        file_.read(offset_ + static_cast<std::int64_t>(filled_), std::as_writable_bytes(room));
    filled_ += got;
    const std::string_view text(buffer_.data(), filled_);
    if (offset_ == 0 && text.starts_with(byte_order_mark)) next_ += byte_order_mark.size();
    complete_ = got < room.size();
    end_ = text.end();
    if (complete_) {
        buffer_[filled_] = '\n';
        ++end_;
    }
    while (end_ != next_ && !is_blank(end_[-1])) --end_;
    return true;
}

void Scanner::rewind() {
    offset_ = 0;
    filled_ = 0;
    complete_ = false;
    next_ = end_ = buffer_.data();
}

std::int64_t Scanner::line() const {
    const std::int64_t stop = offset_ + (next_ - buffer_.data());
    std::vector<std::byte> chunk(buffer_bytes);
    std::int64_t line_feeds = 0;
    std::int64_t returns = 0;
    for (std::int64_t offset = 0; offset < stop; offset += std::int64_t{buffer_bytes}) {
        chunk.resize(std::min<std::size_t>(buffer_bytes, stop - offset));
        chunk.resize(file_.read(offset, chunk));
        line_feeds += std::ranges::count(chunk, std::byte{'\n'});
        returns += std::ranges::count(chunk, std::byte{'\r'});
    }
    return 1 + (line_feeds > 0 ? line_feeds : returns);
}

void Scanner::fail(const std::string& problem) const {
    throw DataError("'" + file_.path() + "', line " + std::to_string(line()) + ": " + problem);
}

}  // namespace rabbet::stream
