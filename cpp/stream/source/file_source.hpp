// What the readers of text and of binary files share: the end of the input, and failures.
#pragma once

#include <exception>

#include "stream/source/open.hpp"

namespace rabbet::stream {

class FileSource : public Source {
  public:
    std::size_t read(Block block) final;
    std::optional<std::int64_t> exhausted_at() const final { return exhausted_at_; }

    // Whether the next record is read from the start of the file again.
    virtual bool at_end() = 0;

  protected:
    FileSource(const Descriptor& descriptor, bool wraps) : descriptor_(descriptor), wraps_(wraps) {}

    // Sets `count` records of a column to NULL, from record `first`.
    void set_null(Block block, std::size_t column, std::size_t first, std::size_t count = 1) const;

    const Descriptor& descriptor() const { return descriptor_; }
    bool wraps() const { return wraps_; }

  private:
    // Fills the block from record 0, and counts whole records in `done`, also if it throws. It stops short
    // only where the input ends; in that record it sets to NULL what is missing.
    virtual void fill(Block block, std::size_t& done) = 0;

    const Descriptor& descriptor_;
    bool wraps_;
    bool ended_ = false;
    std::int64_t delivered_ = 0;
    std::optional<std::int64_t> exhausted_at_;
    std::exception_ptr failure_;
};

std::unique_ptr<FileSource> binary_source(const Descriptor& descriptor, File file, Reading reading);
std::unique_ptr<FileSource> text_source(const Descriptor& descriptor, File file, Reading reading);

}  // namespace rabbet::stream
