#include "stream/engine/engine.hpp"

#include <chrono>
#include <stdexcept>
#include <utility>

#include "stream/engine/deployment.hpp"
#include "stream/engine/paths.hpp"
#include "stream/plan/compile.hpp"
#include "stream/storage/snapshot.hpp"

namespace rabbet::stream {
namespace {

using Turn = Turnstile::Turn;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds pause_interval{25};

}  // namespace

Engine::Engine(const std::string& storage_dir, ServiceLocks locks)
    : private_directory_(storage_dir.empty() ? std::make_unique<PrivateDirectory>() : nullptr),
      default_directory_(private_directory_ ? private_directory_->path() : storage_dir),
      locks_(std::move(locks)) {
    check_path(storage_dir);
}

Engine::~Engine() = default;

void Engine::compile(std::string_view text, const CompileOptions& options,
                     const std::function<void(Notice, const std::string&)>& notify) {
    const auto notify_all = [&](Notice kind, const std::vector<std::string>& messages) {
        for (const std::string& message : messages) {
            if (notify) notify(kind, message);
        }
    };
    close();
    const Plan plan = options.functions ? stream::compile(text, *options.functions) : stream::compile(text);
    notify_all(Notice::deprecation, plan.warnings);

    const Location where = plan.directory ? plan.directory->location : Location{};
    const std::string& named = plan.directory ? plan.directory->text : default_directory_;
    if (named.find('\0') != std::string::npos)
        throw CompileError(where, "the directory's name holds a zero byte");
    check_is_directory(named, where);
    const std::string directory = resolved(named);
    if (!private_directory_ || directory != private_directory_->path()) check_no_service(locks_);

    Tables tables = open_tables(plan, directory, options);
    std::vector<std::string> remarks;
    {
        const Turn turn(turnstile_);
        publish({});
        deployment_.reset();  // another thread may have compiled meanwhile
        deployment_ = std::make_unique<Deployment>(plan, directory, where, options, std::move(tables));
        publish(deployment_->inboxes());
        ++plans_;
        remarks = deployment_->remarks();
    }
    notify_all(Notice::remark, remarks);
}

void Engine::close() {
    if (turnstile_.is_inherited()) return;
    const Turn turn(turnstile_);
    publish({});
    deployment_.reset();
}

std::optional<std::int64_t> Engine::step() {
    const Turn turn(turnstile_);
    Deployment& running = deployment();
    if (running.advance(1) == 0) return std::nullopt;
    running.flush();
    return running.executor().slots_done() - 1;
}

std::int64_t Engine::run(std::int64_t slots, const std::function<void()>& pause) {
    if (slots < 0) throw std::invalid_argument("slots must not be negative");
    std::optional<std::uint64_t> plan;
    std::int64_t done = 0;
    while (true) {
        {
            const Turn turn(turnstile_);
            Deployment& running = deployment(plan);
            plan = plans_;
            const auto deadline = Clock::now() + pause_interval;
            bool finished = false;
            do {
                const std::int64_t advanced = running.advance(slots - done);
                done += advanced;
                finished = advanced == 0 || done == slots;
            } while (!finished && !turn.is_awaited() && Clock::now() < deadline);
            running.flush();
            if (finished) return done;
        }
        if (pause) pause();
    }
}

std::shared_ptr<Inbox> Engine::inbox(const std::string& stream) const {
    const Turn turn(turnstile_);
    const Channel& channel = deployment().channel(stream);
    if (auto found = find_inbox(stream)) return found;
    throw ConfigError("stream '" + channel.name + "' is not declared with PUSH");
}

std::shared_ptr<Inbox> Engine::find_inbox(const std::string& stream) const {
    if (turnstile_.is_inherited()) return nullptr;
    const std::scoped_lock lock(inboxes_mutex_);
    const auto found = inboxes_.find(stream);
    return found == inboxes_.end() ? nullptr : found->second;
}

void Engine::publish(Inboxes inboxes) {
    const std::scoped_lock lock(inboxes_mutex_);
    inboxes_.swap(inboxes);
}

Status Engine::status() const {
    const Turn turn(turnstile_);
    if (!deployment_) return {};
    const Executor& executor = deployment_->executor();
    return {true, deployment_->failed(), executor.end_of_input(), executor.slots_done(), executor.time()};
}

std::string Engine::storage_dir() const {
    const Turn turn(turnstile_);
    return deployment_ ? deployment_->directory() : default_directory_;
}

std::vector<std::string> Engine::streams() const {
    const Turn turn(turnstile_);
    std::vector<std::string> names;
    for (const Channel& channel : deployment().channels()) names.push_back(channel.name);
    return names;
}

StreamStatus Engine::status(const std::string& stream) const {
    const Turn turn(turnstile_);
    const Channel& channel = deployment().channel(stream);
    return {channel.descriptor, channel.declared, channel.records->count(), channel.records->retained_from(),
            plans_};
}

std::vector<Record> Engine::records(const std::string& stream, std::int64_t first, std::size_t count,
                                    std::optional<std::uint64_t> plan) {
    const Turn turn(turnstile_);
    const Channel& channel = deployment(plan).channel(stream);
    return copy_records(channel.descriptor, *channel.records, first, count);
}

Dense Engine::dense(const std::string& stream, const FieldNames& fields, DenseType type,
                    std::optional<std::int64_t> first, std::optional<std::int64_t> count) {
    const Turn turn(turnstile_);
    const Channel& channel = deployment().channel(stream);
    const auto [start, end] = RecordRange{first, count}.within(*channel.records, stream);
    return dense_records(*channel.descriptor, *channel.records, fields, type, start, end - start);
}

Dense Engine::windows(const std::string& stream, const FieldNames& fields, DenseType type, std::int64_t size,
                      std::int64_t stride) {
    if (size < 1 || stride < 1) throw std::invalid_argument("size and stride must be at least 1");
    const Turn turn(turnstile_);
    const Channel& channel = deployment().channel(stream);
    return dense_windows(*channel.descriptor, *channel.records, fields, type, size, stride);
}

void Engine::inspect(const std::function<void(const Deployment&)>& look) const {
    const Turn turn(turnstile_);
    look(deployment());
}

Deployment& Engine::deployment(std::optional<std::uint64_t> plan) const {
    if (plan && (!deployment_ || *plan != plans_))
        throw ConfigError("the plan was closed while it was in use");
    if (!deployment_) throw ConfigError("there is no plan; call compile() first");
    return *deployment_;
}

}  // namespace rabbet::stream
