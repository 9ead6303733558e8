// Numbers in text, against the C library's reading of them.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "../check.hpp"
#include "stream/source/cells.hpp"
#include "stream/source/diagnosis.hpp"
#include "stream/source/numbers.hpp"
#include "stream/source/open.hpp"
#include "stream/storage/ring.hpp"
#include "targets.hpp"

namespace rabbet::stream::tests {
namespace {

constexpr FieldType number_types[]{FieldType::byte, FieldType::integer, FieldType::uint, FieldType::float32,
                                   FieldType::float64};

// The value of a token of a TEXTFILE, if its type can hold it.
template <class T>
std::optional<T> reference(const std::string& token) {
    if (token.find_first_not_of(std::is_integral_v<T> ? "+-0123456789" : "+-0123456789.eE") != token.npos)
        return std::nullopt;
    char* end = nullptr;
    const double value =
        std::is_same_v<T, float> ? std::strtof(token.c_str(), &end) : std::strtod(token.c_str(), &end);
    if (*end != '\0' || value < std::numeric_limits<T>::lowest() || value > std::numeric_limits<T>::max())
        return std::nullopt;
    return static_cast<T>(value);
}

void compare_tokens(FieldType type, std::string_view text) {
    const Descriptor descriptor({{"x", type, traits(type).width, 1}});
    const auto source =
        open_source(descriptor, File::open("x.txt"), {SourceKind::text_file, false, BadTokens::null});
    BlockBuffer buffer(descriptor, 1);
    const Column& column = buffer.block(1).columns[0];
    std::istringstream tokens(std::string(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)));
    std::int64_t count = 0;
    for (std::string token; tokens >> token; ++count) {
        source->read(buffer.block(1));
        with_number_type(type, [&]<class T>(T /*zero*/) {
            const std::optional<T> expected = reference<T>(token);
            const bool is_null = column.has_nulls && column.nulls[0] == 1;
            const T value = expected.value_or(T{});
            // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the sign of a zero counts
            check(is_null == !expected && std::memcmp(column.values, &value, sizeof value) == 0,
                  token + " as " + std::string(traits(type).name));
        });
    }
    source->read(buffer.block(1));
    check(source->exhausted_at() == count, "the number of tokens");
}

// The first records, or the error, if they are read so many at a time.
std::string read_records(const Reading& reading, std::size_t stride) {
    constexpr std::size_t count = 24;
    const auto descriptor = std::make_shared<const Descriptor>(std::vector<Entry>{
        {"s", FieldType::string, 1, 3}, {"v", FieldType::float32, 4, 2}, {"b", FieldType::byte, 1, 1}});
    const auto source = open_source(*descriptor, File::open("x.txt"), reading);
    BlockBuffer buffer(*descriptor, stride);
    Ring ring(*descriptor, count);
    try {
        while (std::cmp_less(ring.count(), count))
            ring.append(buffer.block(source->read(buffer.block(std::min(stride, count - ring.count())))));
    } catch (const DataError& error) {
        check(reading.bad_tokens == BadTokens::error || reading.needs_whole_records, error.what());
        return text_of(descriptor, ring) + error.what();
    }
    return text_of(descriptor, ring);
}

}  // namespace

// The first byte chooses the type and the options.
void fuzz_text(std::string_view input) {
    if (input.empty()) return;
    const auto choice = static_cast<unsigned char>(input[0]);
    write_file("x.txt", input.substr(1));
    compare_tokens(number_types[choice % 5], input.substr(1));
    const Reading reading{SourceKind::text_file, (choice & 1) != 0,
                          (choice & 2) != 0 ? BadTokens::error : BadTokens::null, (choice & 5) == 5};
    check(read_records(reading, 1) == read_records(reading, 17), "the size of a block changes no record");
}

// Each line is a cell. What the quick parser takes, the thorough one must read alike.
void fuzz_cells(std::string_view input) {
    std::vector<std::string> lines;
    std::istringstream text{std::string(input)};
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    const std::vector<std::string_view> cells(lines.begin(), lines.end());
    for (const FieldType type : number_types) {
        const std::size_t width = traits(type).width;
        for (const char mark : {'.', ','}) {
            std::vector<std::byte> quick(cells.size() * width);
            const std::vector<std::size_t> others = parse_plain_cells(cells, type, mark, quick.data());
            for (std::size_t index = 0; index < cells.size(); ++index) {
                std::byte value[sizeof(double)];
                const Parsed parsed = parse_cell(cells[index], type, mark, value);
                if (parsed == Parsed::misfit) diagnose_cell(cells[index], type);
                if (std::ranges::binary_search(others, index)) continue;
                check(parsed == Parsed::value && std::memcmp(value, &quick[index * width], width) == 0,
                      lines[index] + " as " + std::string(traits(type).name));
            }
        }
    }
}

}  // namespace rabbet::stream::tests
