// Snapshots of streams by name: of an engine's plan, or of a directory that no plan has open.
#pragma once

#include <string>
#include <vector>

#include "stream/engine/engine.hpp"
#include "stream/storage/snapshot.hpp"

namespace rabbet::stream {

// An unknown stream is a KeyError.
Snapshot snapshot_of(const Engine& engine, const std::string& stream, RecordRange range);

// An unknown stream is a NoSuchStream. Any number of readers can do this at once, but not while an Engine or
// a Storage has the directory.
Snapshot snapshot_of(const std::string& directory, const std::string& stream, RecordRange range);

// Sorted.
std::vector<std::string> streams_in(const std::string& directory);

}  // namespace rabbet::stream
