// A plan with its directory, sources and stores, from compile() to close(). One thread uses it at a time.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "stream/engine/directory.hpp"
#include "stream/engine/files.hpp"
#include "stream/engine/inputs.hpp"
#include "stream/exec/executor.hpp"
#include "stream/plan/plan.hpp"
#include "stream/storage/disk_writer.hpp"

namespace rabbet::stream {

// One stream's ends.
struct Channel {
    std::string name;
    bool declared = false;
    std::shared_ptr<const Descriptor> descriptor;
    std::shared_ptr<Source> source;
    std::unique_ptr<DiskWriter> writer;
    std::unique_ptr<Records> records;
};

class Deployment {
  public:
    // `directory` is resolved, and is named at `where` in the plan. No file changes until all checks have
    // passed.
    Deployment(const Plan& plan, std::string directory, Location where, const CompileOptions& options,
               Tables tables);
    Deployment(const Deployment&) = delete;
    Deployment& operator=(const Deployment&) = delete;
    ~Deployment();

    // Runs some slots, and returns their number: 0 only if the input allows no more. The records that they
    // make can be read after flush(). Once either has failed, advance() throws that error again.
    std::int64_t advance(std::int64_t max_slots);
    void flush();
    bool failed() const { return static_cast<bool>(failure_); }

    const Plan& plan() const { return plan_; }
    const Executor& executor() const { return executor_; }
    const std::string& directory() const { return directory_; }
    const std::vector<Channel>& channels() const { return channels_; }
    // Throws KeyError.
    const Channel& channel(const std::string& name) const;
    const Inboxes& inboxes() const { return inboxes_; }
    // What is odd about the sources, but no error.
    const std::vector<std::string>& remarks() const { return remarks_; }

  private:
    void open_channel(const Stream& stream, const CompileOptions& options, Tables& tables);
    void connect(const Plan& plan, const std::vector<StreamFiles>& files, bool until_eof);
    [[noreturn]] void fail();

    Plan plan_;
    std::string directory_;
    DirectoryLock lock_;
    os::Creator creator_;
    std::vector<Channel> channels_;
    std::unordered_map<std::string, std::size_t> indices_;
    Inboxes inboxes_;
    std::vector<DiskWriter*> writers_;
    std::int64_t batch_slots_ = INT64_MAX;
    Executor executor_;
    std::unordered_map<std::string, os::FileVersion> disposable_;
    std::vector<std::string> remarks_;
    std::exception_ptr failure_;
};

}  // namespace rabbet::stream
