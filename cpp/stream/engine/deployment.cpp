#include "stream/engine/deployment.hpp"

#include <algorithm>
#include <utility>

#include "stream/engine/paths.hpp"
#include "stream/source/inbox.hpp"
#include "stream/storage/disk_reader.hpp"
#include "stream/storage/ring.hpp"

namespace rabbet::stream {
namespace {

// The newest records of a stream without a store, which the executor keeps for the stream's consumers.
class History final : public Records {
  public:
    History(Executor& executor, std::size_t stream, const Descriptor& descriptor)
        : executor_(executor), stream_(stream), descriptor_(descriptor) {}

    std::int64_t count() const override { return executor_.record_count(stream_); }
    std::int64_t retained_from() const override { return executor_.retained_from(stream_); }

    Rows read(std::int64_t first, std::size_t count, RowBuffer& buffer) override {
        BlockBuffer columns(descriptor_, count);
        const Block block = columns.block(count);
        executor_.read(stream_, first, block);
        buffer.values.resize(count * descriptor_.size_bytes());
        buffer.masks.resize(count * descriptor_.mask_bytes());
        pack_values(descriptor_, block, 0, count, buffer.values.data());
        pack_masks(descriptor_, block, 0, count, buffer.masks.data());
        return {buffer.values.data(), buffer.masks.data(), count};
    }

  private:
    Executor& executor_;
    std::size_t stream_;
    const Descriptor& descriptor_;
};

// Large enough to make system calls rare, and small enough to stay in the cache; all buffers share 32 MiB.
std::size_t write_buffer_bytes(const std::vector<StreamFiles>& files) {
    const auto on_disk =
        std::ranges::count_if(files, [](const auto& each) { return is_on_disk(*each.declaration); });
    return std::clamp<std::size_t>((32 << 20) / (on_disk + 1), 4 << 10, 512 << 10);
}

// Creating a file takes as long as writing thousands of records. Where many small segments are kept, only
// this many records are made at once, so that a run can still pause in time.
std::int64_t batch_records(const Layout& layout) {
    constexpr std::int64_t max_files = 32;
    return layout.segmented() && layout.segments > max_files ? max_files * layout.capacity : INT32_MAX;
}

os::FileVersion version_of(const std::string& path) {
    const auto status = os::status_of(path);
    return status ? status->version : os::FileVersion{};
}

std::exception_ptr current_error() {
    try {
        throw;
    } catch (const Error&) {
        return std::current_exception();
    } catch (const std::exception& error) {
        return std::make_exception_ptr(InternalError(std::string("the plan failed: ") + message_of(error)));
    }
}

}  // namespace

Deployment::Deployment(const Plan& plan, std::string directory, Location where, const CompileOptions& options,
                       Tables tables)
    : plan_(plan), directory_(std::move(directory)), lock_(directory_), executor_(plan) {
    check_is_ours(directory_, where);
    std::vector<const Declaration*> declarations;
    declarations.reserve(plan.streams.size());
    for (const Stream& stream : plan.streams) declarations.push_back(&stream.declaration);
    const std::vector<StreamFiles> files = place_files(directory_, declarations);
    for (const Stream& stream : plan.streams) open_channel(stream, options, tables);

    write_marker(directory_);
    remove_records(files);
    for (std::size_t index = 0; index < files.size(); ++index) {
        save_descriptor(directory_, files[index].descriptor, *channels_[index].descriptor);
        stamp_stream(directory_, files[index], {plan.streams[index].interval, plan.streams[index].origin});
    }
    connect(plan, files, options.until_eof);
    for (const StreamFiles& each : files) {
        if (!each.declaration->declared || !each.declaration->source.disposable) continue;
        for (const std::string& path : {absolute(each.declaration->source.path), each.descriptor}) {
            disposable_.emplace(path, version_of(path));
        }
    }
}

Deployment::~Deployment() {
    if (!creator_.is_this_process()) return;
    for (const auto& [name, inbox] : inboxes_) inbox->close();
    for (DiskWriter* writer : writers_) writer->finish();
    // After a failure the input is all that the user has.
    if (failed()) return;
    for (const auto& [path, version] : disposable_) {
        if (version_of(path) == version) os::remove_file(path);  // not one that has since taken its place
    }
}

void Deployment::open_channel(const Stream& stream, const CompileOptions& options, Tables& tables) {
    const Declaration& declaration = stream.declaration;
    indices_.emplace(declaration.name, channels_.size());
    Channel& channel = channels_.emplace_back();
    channel.name = declaration.name;
    channel.declared = declaration.declared;
    channel.descriptor = std::make_shared<const Descriptor>(declaration, stream.depth);
    if (!declaration.declared) return;

    const SourceOptions& source = declaration.source;
    if (source.kind == SourceKind::push) {
        const bool pads = source.oneshot && !options.until_eof;
        channel.source = inboxes_[channel.name] =
            std::make_shared<Inbox>(channel.name, channel.descriptor, pads);
        return;
    }
    if (source.kind == SourceKind::table_file) {
        Table& table = tables.at(channel.name);
        channel.descriptor = std::move(table.descriptor);
        channel.source = std::move(table.source);
        return;
    }
    File file = open_input(directory_, declaration);
    const std::size_t record_bytes = channel.descriptor->size_bytes();
    if (source.kind == SourceKind::binary_file && file.size() % record_bytes != 0) {
        remarks_.push_back("stream '" + declaration.name + "': the size of '" + source.path +
                           "' is no multiple of its records' " + std::to_string(record_bytes) +
                           " bytes; the rest is ignored");
    }
    if (file.size() == 0)
        remarks_.push_back("stream '" + declaration.name + "': '" + source.path + "' is empty");
    channel.source = open_source(*channel.descriptor, std::move(file), reading_of(source, options));
}

void Deployment::connect(const Plan& plan, const std::vector<StreamFiles>& files, bool until_eof) {
    const std::size_t buffer_bytes = write_buffer_bytes(files);
    std::vector<Port> ports;
    for (std::size_t index = 0; index < channels_.size(); ++index) {
        Channel& channel = channels_[index];
        const Stream& stream = plan.streams[index];
        const Descriptor& descriptor = *channel.descriptor;
        Sink* sink = nullptr;
        if (is_on_disk(stream.declaration)) {
            const Layout layout(files[index].data, stream.declaration.storage);
            batch_slots_ = std::min(batch_slots_, batch_records(layout));
            const std::size_t batch_bytes = batch_records(layout) * descriptor.size_bytes();
            channel.writer =
                std::make_unique<DiskWriter>(descriptor, layout, std::min(buffer_bytes, batch_bytes));
            channel.records = std::make_unique<DiskReader>(descriptor, layout, channel.writer->extent());
            sink = writers_.emplace_back(channel.writer.get());
        } else if (stream.needs_sink()) {
            auto ring = std::make_unique<Ring>(descriptor, stream.declaration.storage.capacity);
            sink = ring.get();
            channel.records = std::move(ring);
        } else {
            channel.records = std::make_unique<History>(executor_, index, descriptor);
        }
        ports.push_back({channel.source.get(), sink});
    }
    executor_.connect(ports, until_eof);
}

std::int64_t Deployment::advance(std::int64_t max_slots) {
    if (failure_) std::rethrow_exception(failure_);
    try {
        const std::int64_t slots = max_slots > 0 ? executor_.advance(std::min(max_slots, batch_slots_)) : 0;
        if (slots == 0 && executor_.end_of_input()) {
            for (const auto& [name, inbox] : inboxes_) inbox->abandon();
        }
        return slots;
    } catch (const Interrupted&) {
        flush();
        throw;
    } catch (const std::exception&) {
        fail();
    }
}

void Deployment::flush() {
    try {
        for (DiskWriter* writer : writers_) writer->flush();
    } catch (const std::exception&) {
        fail();
    }
}

// Keeps the current exception, and saves what can be saved of the results so far.
void Deployment::fail() {
    failure_ = current_error();
    for (const auto& [name, inbox] : inboxes_) inbox->refuse_with(failure_);
    for (DiskWriter* writer : writers_) writer->finish();
    std::rethrow_exception(failure_);
}

const Channel& Deployment::channel(const std::string& name) const {
    const auto found = indices_.find(name);
    if (found == indices_.end()) throw KeyError(name);
    return channels_[found->second];
}

}  // namespace rabbet::stream
