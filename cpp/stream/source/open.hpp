// The sources that read files.
#pragma once

#include <functional>
#include <memory>

#include "stream/record/ports.hpp"
#include "stream/storage/descriptor.hpp"
#include "stream/storage/file.hpp"

namespace rabbet::stream {

// What a token of a TEXTFILE becomes if its field cannot hold it.
enum class BadTokens : std::uint8_t { error, null };

struct Reading {
    SourceKind kind = SourceKind::binary_file;
    bool wraps = false;
    BadTokens bad_tokens = BadTokens::error;
    bool needs_whole_records = false;  // to wrap within one would rotate a filter's coefficients
};

// The descriptor must outlive the source.
std::unique_ptr<Source> open_source(const Descriptor& descriptor, File file, Reading reading);

class FileSource;

// The same for any kind of file. Each call of `open` must give a new source at the start of the file.
std::unique_ptr<Source> open_source(const Descriptor& descriptor, std::int64_t file_bytes, bool wraps,
                                    const std::function<std::unique_ptr<FileSource>()>& open);

}  // namespace rabbet::stream
