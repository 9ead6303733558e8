// The stream engine: compiles a plan, runs it, and gives out its records.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stream/engine/inputs.hpp"
#include "stream/engine/service.hpp"
#include "stream/engine/turnstile.hpp"
#include "stream/record/rational.hpp"
#include "stream/storage/dense.hpp"
#include "stream/storage/record.hpp"

namespace rabbet::stream {

class Deployment;
class PrivateDirectory;

struct Status {
    bool has_plan = false;
    bool failed = false;
    bool end_of_input = false;
    std::int64_t slots_done = 0;
    Fraction time;
};

struct StreamStatus {
    std::shared_ptr<const Descriptor> descriptor;
    bool declared = false;
    std::int64_t record_count = 0;
    std::int64_t retained_from = 0;
    std::uint64_t plan = 0;  // differs from one compile() to the next
};

enum class Notice : std::uint8_t { deprecation, remark };

// Any thread may call any member. Callbacks run without the engine's lock, and may throw or use the engine.
// Without a plan, running and reading throw ConfigError. An unknown stream is a KeyError.
class Engine : public std::enable_shared_from_this<Engine> {
  public:
    // Without a directory the engine makes a temporary one, and removes it in the end.
    explicit Engine(const std::string& storage_dir = "", ServiceLocks locks = {});
    ~Engine();

    // First closes the current plan.
    void compile(std::string_view text, const CompileOptions& options = {},
                 const std::function<void(Notice, const std::string&)>& notify = {});
    void close();

    // The index of the slot that ran, or nothing if the input allows no more.
    std::optional<std::int64_t> step();
    // The number of slots that ran. `pause` is called about every 25 ms, and other threads get a turn as
    // often.
    std::int64_t run(std::int64_t slots = INT64_MAX, const std::function<void()>& pause = {});

    // Where the records of a PUSH source go; ConfigError for any other stream.
    std::shared_ptr<Inbox> inbox(const std::string& stream) const;
    // The same, but never waits for a run, and gives null in place of an error.
    std::shared_ptr<Inbox> find_inbox(const std::string& stream) const;

    Status status() const;
    std::string storage_dir() const;
    std::vector<std::string> streams() const;
    StreamStatus status(const std::string& stream) const;

    // As copy_records(). If `plan` is given, that plan must still be the current one.
    std::vector<Record> records(const std::string& stream, std::int64_t first, std::size_t count,
                                std::optional<std::uint64_t> plan = {});
    // By default, all retained records. A range beyond those is a std::out_of_range.
    Dense dense(const std::string& stream, const FieldNames& fields, DenseType type,
                std::optional<std::int64_t> first = {}, std::optional<std::int64_t> count = {});
    Dense windows(const std::string& stream, const FieldNames& fields, DenseType type, std::int64_t size,
                  std::int64_t stride);
    // Unlike other callbacks, `look` runs with the lock held.
    void inspect(const std::function<void(const Deployment&)>& look) const;

  private:
    Deployment& deployment(std::optional<std::uint64_t> plan = {}) const;
    void publish(Inboxes inboxes);

    std::unique_ptr<PrivateDirectory> private_directory_;
    std::string default_directory_;
    ServiceLocks locks_;
    mutable Turnstile turnstile_;
    std::unique_ptr<Deployment> deployment_;
    std::uint64_t plans_ = 0;
    mutable std::mutex inboxes_mutex_;
    Inboxes inboxes_;  // the deployment's, for threads that push while another has the turn
};

}  // namespace rabbet::stream
