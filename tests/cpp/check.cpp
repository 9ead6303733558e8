#include "check.hpp"

#include <stdexcept>

namespace rabbet::stream::tests {

void check(bool condition, const std::string& what) {
    if (!condition) throw std::logic_error(what);
}

void write_file(const std::string& path, std::string_view content) {
    remove_file(path);
    File::create(path).write(0, bytes_of(content));
}

std::string text_of(const Record& record) {
    std::string text;
    for (std::size_t element = 0; element < record.size(); ++element) {
        const Cell cell = record[element];
        if (element > 0) text += ',';
        if (const auto* whole = std::get_if<std::int64_t>(&cell)) text += std::to_string(*whole);
        if (const auto* real = std::get_if<double>(&cell)) text += std::to_string(*real);
        if (const auto* string = std::get_if<std::string_view>(&cell)) text += *string;
        if (const auto* ratio = std::get_if<Rational>(&cell)) {
            text += std::to_string(ratio->numerator) + '/' + std::to_string(ratio->denominator);
        }
        if (std::holds_alternative<std::monostate>(cell)) text += "NULL";
    }
    return text;
}

std::string text_of(const std::shared_ptr<const Descriptor>& descriptor, Records& records) {
    std::string text;
    for (std::int64_t index = records.retained_from(); index < records.count();) {
        for (const Record& record : copy_records(descriptor, records, index, SIZE_MAX)) {
            text += ' ' + text_of(record);
            ++index;
        }
    }
    return text;
}

std::string text_of(Engine& engine) {
    std::string text;
    for (const std::string& stream : engine.streams()) {
        const StreamStatus status = engine.status(stream);
        text += stream + ':';
        for (std::int64_t index = status.retained_from; index < status.record_count;) {
            for (const Record& record : engine.records(stream, index, SIZE_MAX)) {
                text += ' ' + text_of(record);
                ++index;
            }
        }
        text += '\n';
    }
    return text;
}

std::string Random::damage(std::string text) {
    for (std::size_t changes = 1 + below(3); changes > 0 && !text.empty(); --changes) {
        const std::size_t position = below(text.size());
        const std::size_t kind = below(4);
        if (kind == 0) text[position] = static_cast<char>(below(256));
        if (kind == 1) text[position] = static_cast<char>('0' + below(10));
        if (kind == 2) text.erase(position, 1 + below(3));
        if (kind == 3) text.insert(position, text.substr(below(text.size()), 1 + below(4)));
    }
    return text;
}

}  // namespace rabbet::stream::tests
