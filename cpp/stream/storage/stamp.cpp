#include "stream/storage/stamp.hpp"

#include <sstream>

#include "os/files.hpp"

namespace rabbet::stream {
namespace {

constexpr const char* stream_attribute = "user.rabbet.stream";
constexpr const char* layout_attribute = "user.rabbet.layout";

}  // namespace

void stamp_stream(const std::string& descriptor_path, const StreamStamp& stamp) {
    const auto& [interval, origin] = stamp.timeline;
    os::set_attribute(descriptor_path, stream_attribute,
                      std::to_string(interval.numerator()) + ' ' + std::to_string(interval.denominator()) +
                          ' ' + std::to_string(origin) + ' ' + stamp.data_file);
}

std::optional<StreamStamp> stream_stamp(const std::string& descriptor_path) {
    std::istringstream text(os::attribute(descriptor_path, stream_attribute));
    text.imbue(std::locale::classic());
    std::int64_t numerator = 0;
    std::int64_t denominator = 0;
    std::int32_t origin = 0;
    std::string data_file;
    std::getline((text >> numerator >> denominator >> origin).ignore(), data_file, '\0');
    if (!text || numerator < 1 || denominator < 1) return std::nullopt;
    return StreamStamp{data_file, {{numerator, denominator}, origin}};
}

// FNV-1a. Where the data lies is no part of it, so a descriptor with a REF can stand for the same records.
std::string layout_digest(const Descriptor& descriptor) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (Entry entry : descriptor.entries()) {
        if (entry.type == FieldType::retention) {
            entry.length = 0;  // how many segments are kept
        } else if (!entry.is_data()) {
            continue;
        }
        for (const unsigned char byte : entry_text(entry) + '\n') hash = (hash ^ byte) * 0x100000001b3;
    }
    return std::to_string(hash);
}

void stamp_records(const std::string& path, const std::string& digest) {
    os::set_attribute(path, layout_attribute, digest);
}

bool has_other_layout(const std::string& path, const Descriptor& descriptor) {
    const std::string digest = os::attribute(path, layout_attribute);
    return !digest.empty() && digest != layout_digest(descriptor);
}

}  // namespace rabbet::stream
