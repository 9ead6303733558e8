// One stream of a storage directory, read without a plan.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "stream/engine/service.hpp"
#include "stream/storage/record.hpp"
#include "stream/storage/snapshot.hpp"

namespace rabbet::stream {

class StoredStream;

// Never writes. Any thread may call any member; after close() all but the last three throw StorageError.
class Storage : public std::enable_shared_from_this<Storage> {
  public:
    // Opens `stream`.desc and `data_file` in `directory`, or in the working directory if that is empty.
    // `kind` is a storage kind as RQL spells it; a TYPE in the descriptor overrides it.
    Storage(const std::string& stream, const std::string& data_file, const std::string& directory,
            const std::string& kind, const ServiceLocks& locks);
    ~Storage();

    std::shared_ptr<const Descriptor> descriptor() const;
    bool is_declared() const;
    bool is_marked() const;
    std::int64_t record_count() const;
    std::int64_t retained_from() const;
    // As copy_records().
    std::vector<Record> records(std::int64_t first, std::size_t count);
    // Of its own stream, or of another in its directory.
    Snapshot snapshot(const std::string& stream, RecordRange range);

    const std::string& directory() const { return directory_; }
    bool closed() const;
    void close();

  private:
    StoredStream& contents() const;

    std::string stream_;
    std::string directory_;
    mutable std::mutex mutex_;
    std::unique_ptr<StoredStream> contents_;
};

}  // namespace rabbet::stream
