// The files of a plan: where they lie, the checks on their names, and replacing the old ones.
#pragma once

#include <string>
#include <vector>

#include "stream/storage/descriptor.hpp"
#include "stream/storage/file.hpp"
#include "stream/storage/stamp.hpp"

namespace rabbet::stream {

// Both paths are absolute.
struct StreamFiles {
    const Declaration* declaration;
    std::string descriptor;
    std::string data;  // for a stream that is not on disk, where an earlier plan may have left records
};

inline bool is_on_disk(const Declaration& declaration) {
    return !declaration.declared && declaration.storage.kind != StorageKind::memory;
}

// In all of these, `directory` is a resolved path.

// Throws CompileError if a file would lie outside the directory, or belong to two streams. Changes nothing.
std::vector<StreamFiles> place_files(const std::string& directory,
                                     const std::vector<const Declaration*>& streams);

// Throws IOError if the file cannot be read, and CompileError if it is not a regular file outside the
// directory.
File open_input(const std::string& directory, const Declaration& source);

// Removes records before their NULL flags, so that what is left is correct at every moment.
void remove_records(const std::vector<StreamFiles>& streams);

// Replaces the file in one step.
void save_descriptor(const std::string& directory, const std::string& path, const Descriptor& descriptor);

// Notes on the saved descriptor of a stream on disk where its records lie, and when they are.
void stamp_stream(const std::string& directory, const StreamFiles& files, Timeline timeline);

}  // namespace rabbet::stream
