// The .meta file: a stream's NULL flags, as runs of records with equal flags.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "stream/storage/file.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {

// A run starts with u8 gap flag, u64 count and u64 number of flags. An update in .meta.shadow looks the same,
// with a record's index in place of the count.
struct RunHead {
    static constexpr std::size_t size = 17;

    // Throws StorageError if the head at `bytes` does not belong with the descriptor.
    RunHead(const std::byte* bytes, const Descriptor& descriptor, const File& file);

    bool gap;
    std::int64_t number;
};

// Flags must be flushed before the records that they describe are written. Then the records on disk have
// their flags at every moment, and a reader ignores the flags of those that never arrived.
class NullRunWriter {
  public:
    NullRunWriter(const Descriptor& descriptor, const std::string& path);

    // `masks` may be nullptr, as in Rows.
    void append(const std::uint8_t* masks, std::size_t count);
    std::size_t pending_bytes() const { return used_; }
    // Records past the last run have no NULLs, so a last run without any can wait for finish().
    void flush();
    void finish();

  private:
    void extend(const std::uint8_t* mask, std::size_t count);
    const std::uint8_t* open_mask() const;

    File file_;
    std::uint64_t flag_count_;
    std::size_t run_bytes_;
    std::vector<std::uint8_t> no_nulls_;
    std::vector<std::byte> pending_;  // runs from offset_ on, of which the last can still grow
    std::size_t used_ = 0;
    std::int64_t offset_;
};

// Follows a file that is still being written.
class NullRunReader {
  public:
    NullRunReader(const Descriptor& descriptor, const std::string& path);

    // Sets `masks` to the flags of those records and returns true, or returns false if none of them is NULL.
    bool read(std::int64_t first, std::size_t count, std::vector<std::uint8_t>& masks);

    // From now on it and its copies see the runs as they are, and can be read while the writer works.
    void freeze();
    bool is_kept_open() const { return !file_ || file_->is_kept_open(); }

  private:
    // Returns the number of runs in it.
    std::size_t read_page(std::size_t page);

    const Descriptor& descriptor_;
    std::shared_ptr<const File> file_;
    std::size_t frozen_runs_ = SIZE_MAX;
    std::vector<std::byte> last_run_;  // of those: the only one that the writer may change
    std::size_t run_bytes_;
    std::size_t page_runs_;
    std::vector<std::int64_t> page_starts_{0};  // the first record of each page of runs seen so far
    std::vector<std::byte> page_;
};

}  // namespace rabbet::stream
