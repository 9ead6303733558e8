// TEXTFILE: one token for each element, with whitespace between them.
#include <algorithm>
#include <cstring>

#include "stream/source/diagnosis.hpp"
#include "stream/source/file_source.hpp"
#include "stream/source/numbers.hpp"

namespace rabbet::stream {
namespace {

enum class Outcome : std::uint8_t { value, null, end };

const char* store_number(FieldType type, const char* begin, const char* end, std::byte* output) {
    return with_number_type(type, [&](auto value) {
        const char* stop = parse_number(begin, end, value);
        std::memcpy(output, &value, sizeof value);
        return stop;
    });
}

// A string's value ends at its first zero byte, so nothing may follow that.
void store_string(std::string_view text, std::size_t width, std::byte* output) {
    const std::size_t size = std::min({text.size(), width, text.find('\0')});
    std::memcpy(output, text.data(), size);
    std::memset(output + size, 0, width - size);
}

bool is_utf16(const File& file) {
    const std::string start = file.read_text(2);
    return start == "\xFF\xFE" || start == "\xFE\xFF";
}

// Whether most lines at the file's start have a tab between every two elements of a record, and perhaps one
// at their end. An empty cell in such a table is no token, and would move all later values to the wrong
// fields.
bool is_tab_separated(const File& file, std::size_t elements) {
    const std::string start = file.read_text(elements > 1 ? 16384 : 0);
    std::size_t lines = 0;
    std::size_t rows = 0;
    for (std::size_t begin = 0, end = 0; (end = start.find_first_of("\r\n", begin)) != std::string::npos;
         begin = end + 1) {
        const std::string_view line(&start[begin], end - begin);
        if (std::ranges::all_of(line, is_blank)) continue;
        const auto tabs = static_cast<std::size_t>(std::ranges::count(line, '\t'));
        rows += tabs == elements - 1 || (tabs == elements && line.ends_with('\t')) ? 1 : 0;
        ++lines;
    }
    return rows > 1 && 2 * rows > lines;
}

class TextSource final : public FileSource {
  public:
    TextSource(const Descriptor& descriptor, File file, Reading reading)
        : FileSource(descriptor, reading.wraps),
          strict_(reading.bad_tokens == BadTokens::error),
          needs_whole_records_(reading.needs_whole_records),
          is_utf16_(strict_ && is_utf16(file)),
          is_table_(strict_ && is_tab_separated(file, descriptor.places().size())),
          scanner_(std::move(file)) {}

    bool at_end() override { return !scanner_.seek_token(); }

  private:
    void fill(Block block, std::size_t& done) override {
        if (is_utf16_) scanner_.fail("the file is UTF-16; save it as UTF-8");
        for (; done < block.count; ++done) {
            if (!read_record(block, done)) return;
        }
    }

    bool read_record(Block block, std::size_t record) {
        const std::span<const Place> places = descriptor().places();
        bool complete = true;
        for (std::size_t start = 0, column = 0; start < places.size(); start = column) {
            const Place& place = places[start];
            bool null = false;
            for (; column < places.size() && places[column].entry == place.entry; ++column) {
                std::byte* output = block.columns[column].values + record * place.width;
                if (is_table_ && column > 0 && complete && !scanner_.seek_token_in_line()) {
                    scanner_.fail(
                        "a value is missing in a tab-separated table. Write NULL in each empty cell, and put "
                        "a string with spaces between double quotes");
                }
                if (needs_whole_records_ && column > 0 && complete && at_end()) {
                    scanner_.fail("a REPEAT file must hold whole records, and its last has " +
                                  std::to_string(column) + " of " + std::to_string(places.size()) +
                                  " values");
                }
                const Outcome outcome = read_element(place, output);
                null = null || outcome != Outcome::value;
                complete = complete && outcome != Outcome::end;
            }
            for (std::size_t member = start; null && member < column; ++member)
                set_null(block, member, record);
        }
        return complete;
    }

    Outcome read_element(const Place& place, std::byte* output) {
        if (!scanner_.seek_token() && !wrap()) return Outcome::end;
        if (place.type == FieldType::string) return read_string(place.width, output);
        const char* end = store_number(place.type, scanner_.next(), scanner_.end(), output);
        if (end == nullptr) return skip_other_token(place);
        scanner_.move_to(end);
        seen_number_ = true;
        return Outcome::value;
    }

    bool wrap() {
        if (!wraps()) return false;
        scanner_.rewind();
        return scanner_.seek_token();
    }

    Outcome skip_other_token(const Place& place) {
        const std::string_view token = scanner_.token();
        if (strict_ && !is_missing_number(token)) {
            scanner_.fail(diagnose(token, descriptor().entries()[place.entry], !seen_number_));
        }
        scanner_.move_to(token.end());
        return Outcome::null;
    }

    Outcome read_string(std::size_t width, std::byte* output) {
        if (*scanner_.next() == '"') {
            store_string(quoted_text(), width, output);
            return Outcome::value;
        }
        const std::string_view token = scanner_.token();
        scanner_.move_to(token.end());
        store_string(token, width, output);
        return token == "NULL" || token == "Null" || token == "null" ? Outcome::null : Outcome::value;
    }

    std::string_view quoted_text() {
        do {
            const std::string_view rest(scanner_.next(), scanner_.end());
            const std::size_t quote = rest.find('"', 1);
            if (quote == std::string_view::npos) continue;
            scanner_.move_to(&rest[quote + 1]);
            return rest.substr(1, quote - 1);
        } while (scanner_.extend());
        if (strict_) scanner_.fail("a string has no closing quote");
        const std::string_view rest(scanner_.next() + 1, scanner_.end() - 1);
        scanner_.move_to(scanner_.end());
        return rest;
    }

    bool strict_;
    bool needs_whole_records_;
    bool is_utf16_;
    bool is_table_;
    Scanner scanner_;
    bool seen_number_ = false;
};

}  // namespace

std::unique_ptr<FileSource> text_source(const Descriptor& descriptor, File file, Reading reading) {
    return std::make_unique<TextSource>(descriptor, std::move(file), reading);
}

}  // namespace rabbet::stream
