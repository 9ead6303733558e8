// PUSH: records that wait in memory between the thread that pushes them and the one that runs the plan.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/memory.hpp"
#include "stream/record/ports.hpp"
#include "stream/storage/descriptor.hpp"

namespace rabbet::stream {

// The data of a push does not fit its stream, and none of it was taken.
struct PushError : DataError {
    using DataError::DataError;
};

// Records in columns of their own, uninitialized at first.
class Parcel {
  public:
    Parcel(const Descriptor& descriptor, std::size_t capacity);

    Block block() { return {columns_, capacity_}; }
    std::size_t capacity() const { return capacity_; }

    std::size_t count;  // the capacity, at first

  private:
    std::size_t capacity_;
    os::Pages memory_;
    std::vector<Column> columns_;
};

// Any thread may call any member. Its lock is held only while records are copied.
class Inbox final : public Source {
  public:
    // If it `pads`, NULL records follow the end, and the run goes on.
    Inbox(std::string name, std::shared_ptr<const Descriptor> descriptor, bool pads)
        : name_(std::move(name)), descriptor_(std::move(descriptor)), pads_(pads) {}

    const std::string& name() const { return name_; }
    const Descriptor& descriptor() const { return *descriptor_; }

    // Throws what push() would, because of end() or the state of the plan.
    void check_open() const;
    // To be filled and pushed. It is the last one that was read, where that has the size.
    Parcel parcel(std::size_t count);
    // Takes all of the parcels in one step, or none.
    void push(std::span<Parcel> parcels);
    void end();
    // The records that were pushed and not read yet.
    std::int64_t pending() const;

    // The run is over, as another source has ended. Like the rest of a longer file, later records are not
    // read.
    void abandon();
    // Later pushes throw this.
    void refuse_with(std::exception_ptr error);
    void close();

    std::size_t read(Block block) override;
    std::optional<std::int64_t> exhausted_at() const override { return std::nullopt; }
    std::optional<Arrivals> arrivals() const override;

  private:
    void check_open_locked() const;
    void enqueue(Parcel& parcel);

    const std::string name_;
    const std::shared_ptr<const Descriptor> descriptor_;
    const bool pads_;

    mutable std::mutex mutex_;
    std::deque<Parcel> queue_;
    std::optional<Parcel> spare_;
    std::size_t next_ = 0;  // in the first parcel
    std::int64_t pending_ = 0;
    bool is_abandoned_ = false;
    std::exception_ptr refusal_;
    // These two change under the lock.
    std::atomic<std::int64_t> arrived_ = 0;
    std::atomic<bool> has_ended_ = false;
};

}  // namespace rabbet::stream
