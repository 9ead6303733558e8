// What a plan says about a stream, as far as sources and storage need it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stream/record/errors.hpp"
#include "stream/record/field.hpp"

namespace rabbet::stream {

enum class SourceKind : std::uint8_t { text_file, binary_file, table_file, push };

struct SourceOptions {
    SourceKind kind = SourceKind::binary_file;
    std::string path;  // empty for PUSH
    bool oneshot = false;
    bool repeat = false;
    bool disposable = false;
    bool hold = false;
};

// `standard` is RQL's DEFAULT.
enum class StorageKind : std::uint8_t { standard, direct, posix, posix_shadow, generic, memory };

struct StorageOptions {
    StorageKind kind = StorageKind::standard;
    std::string file;           // FILE 'name'; if empty, the stream's name
    std::int64_t capacity = 0;  // RETENTION's first number, or 0 without RETENTION
    std::int64_t segments = 0;  // its second; 0 keeps all
};

struct Declaration {
    std::string name;
    Location location;
    std::vector<Field> fields;
    bool declared = false;  // by DECLARE: `source` applies, and otherwise `storage`
    SourceOptions source;
    StorageOptions storage;
};

}  // namespace rabbet::stream
