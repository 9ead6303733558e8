// One stream's descriptor and data files, found, checked against each other and measured.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stream/engine/directory.hpp"
#include "stream/storage/disk_reader.hpp"
#include "stream/storage/snapshot.hpp"

namespace rabbet::stream {

using SharedLock = std::shared_ptr<const DirectoryLock>;

// Null for a directory without a marker.
SharedLock lock_if_marked(const std::string& directory, Sharing sharing);

// An empty `directory` is the working directory. Throws ConfigError for a name that leads out of another.
std::string path_in(const std::string& directory, const std::string& name);

// Nothing stands for a source. Throws ConfigError.
std::optional<StorageKind> kind_named(const std::string& name);

// For one thread at a time.
class StoredStream {
  public:
    // `kind` holds unless the descriptor has a TYPE. Throws StorageError if the data is known to have been
    // written under another descriptor.
    StoredStream(const std::string& descriptor_path, const std::string& data_path,
                 std::optional<StorageKind> kind, SharedLock lock);
    StoredStream(const StoredStream&) = delete;
    StoredStream& operator=(const StoredStream&) = delete;

    // Finds the stream's data file by itself. The lock is kept only if the snapshot needs it.
    static Snapshot snapshot(const std::string& directory, const std::string& stream, RecordRange range,
                             SharedLock lock);
    Snapshot snapshot(const std::string& stream, RecordRange range);

    const SharedLock& lock() const { return lock_; }
    const std::shared_ptr<const Descriptor>& descriptor() const { return descriptor_; }
    bool is_declared() const { return !reader_; }
    Extent extent() const { return extent_; }
    // Throws StorageError for a source.
    Records& records();

  private:
    SharedLock lock_;
    std::shared_ptr<const Descriptor> descriptor_;
    std::optional<Timeline> timeline_;
    bool lacks_files_ = false;
    Extent extent_;
    std::optional<DiskReader> reader_;
};

}  // namespace rabbet::stream
