// Reading a .desc file.
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <utility>

#include "stream/record/characters.hpp"
#include "stream/storage/descriptor.hpp"
#include "stream/storage/file.hpp"

namespace rabbet::stream {
namespace {

// Room for the most fields that a plan can have, each with the longest name.
constexpr std::size_t max_text_bytes = std::size_t{128} << 20;
constexpr std::size_t max_settings = 64;

bool is_word_character(char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

class Parser {
  public:
    Parser(std::string_view text, std::string path) : text_(text), rest_(text), path_(std::move(path)) {
        if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
    }

    std::vector<Entry> entries() {
        expect('{');
        std::vector<Entry> entries;
        std::size_t record_bytes = 0;
        std::size_t settings = 0;
        while (!accept('}')) {
            const Entry& added = entries.emplace_back(entry());
            if (added.is_data()) record_bytes += added.length * added.array_count;
            if (record_bytes > max_record_bytes) fail("a record is larger than 1 MiB");
            if (!added.is_data() && ++settings > max_settings) fail("more than 64 entries are not fields");
        }
        if (record_bytes == 0) fail("there is no data field");
        skip_blanks();
        if (!rest_.empty()) fail("expected nothing after '}'");
        return entries;
    }

  private:
    Entry entry() {
        const FieldType type = entry_type();
        switch (type) {
            case FieldType::retention: {
                const std::size_t capacity = number(1, INT32_MAX);
                return {"", type, number(0, INT32_MAX), capacity};
            }
            case FieldType::retmemory:
                return {"", type, number(0, INT32_MAX)};
            case FieldType::ref:
                return {quoted_path(), type};
            case FieldType::type:
                return {std::string(word("a storage type")), type};
            default:
                return field(type);
        }
    }

    FieldType entry_type() {
        const std::string_view name = word("a type or '}'");
        const auto* found = std::ranges::find(field_types, name, &FieldTraits::name);
        const auto type = static_cast<FieldType>(found - field_types.begin());
        if (found == field_types.end() || type == FieldType::int_pair || type == FieldType::index_pair ||
            type == FieldType::null) {
            fail("'" + std::string(name.substr(0, 40)) + "' is not a type");
        }
        return type;
    }

    Entry field(FieldType type) {
        Entry entry{std::string(word("a field name")), type, traits(type).width, 1};
        if (accept('[')) {
            entry.array_count = number(1, max_field_bytes);
            expect(']');
        }
        return entry;
    }

    // The format has no escapes, so a path ends at the last quote of its line.
    std::string quoted_path() {
        expect('"');
        const std::size_t end = rest_.substr(0, rest_.find('\n')).rfind('"');
        if (end == std::string_view::npos) fail("a path has no closing quote");
        std::string path(rest_.substr(0, end));
        if (path.find('\0') != std::string::npos) fail("a path holds a zero byte");
        rest_.remove_prefix(end + 1);
        return path;
    }

    std::size_t number(std::size_t least, std::size_t most) {
        const std::string_view digits = word("a number");
        std::size_t value = 0;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
        if (error != std::errc() || end != digits.end() || value < least || value > most) {
            fail("expected a number from " + std::to_string(least) + " to " + std::to_string(most));
        }
        return value;
    }

    std::string_view word(const char* meaning) {
        skip_blanks();
        const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, is_word_character));
        if (found.empty()) fail(std::string("expected ") + meaning);
        rest_.remove_prefix(found.size());
        return found;
    }

    bool accept(char mark) {
        skip_blanks();
        if (!rest_.starts_with(mark)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    void expect(char mark) {
        if (!accept(mark)) fail(std::string("expected '") + mark + "'");
    }

    void skip_blanks() {
        while (true) {
            rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\v\f"), rest_.size()));
            if (!rest_.starts_with('#') && !rest_.starts_with("//")) return;
            rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
        }
    }

    [[noreturn]] void fail(const std::string& problem) const {
        const auto line = 1 + std::count(text_.begin(), rest_.begin(), '\n');
        throw CorruptDescriptor("descriptor '" + path_ + "', line " + std::to_string(line) + ": " + problem);
    }

    std::string_view text_;
    std::string_view rest_;
    std::string path_;
};

std::string text_at(const std::string& path) {
    try {
        return File::open(path, /*follow_link=*/false).read_text(max_text_bytes + 1);
    } catch (const IOError& error) {
        if (error.code != ENOENT && error.code != ENOTDIR) throw;
        throw NoSuchStream("there is no descriptor '" + path + "'");
    }
}

}  // namespace

Descriptor load_descriptor(const std::string& path) {
    const std::string text = text_at(path);
    if (text.empty()) throw CorruptDescriptor("descriptor '" + path + "' is empty");
    if (text.size() > max_text_bytes) throw CorruptDescriptor("descriptor '" + path + "' exceeds 128 MiB");
    return Descriptor(Parser(text, path).entries());
}

}  // namespace rabbet::stream
