// One stream of a storage directory, read without a plan.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "stream/engine/service.hpp"
#include "stream/storage/record.hpp"

namespace rabbet::stream {

// Never writes. Any thread may call any member; after close() all but closed() throw StorageError.
class Storage {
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

    bool closed() const;
    void close();

  private:
    struct Contents;
    Contents& contents() const;

    mutable std::mutex mutex_;
    std::unique_ptr<Contents> contents_;
};

}  // namespace rabbet::stream
