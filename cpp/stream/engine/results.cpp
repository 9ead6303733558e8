#include "stream/engine/results.hpp"

#include <algorithm>

#include "stream/engine/deployment.hpp"
#include "stream/engine/stored_stream.hpp"

namespace rabbet::stream {

Snapshot snapshot_of(const Engine& engine, const std::string& stream, RecordRange range) {
    std::optional<Snapshot> snapshot;
    engine.inspect([&](const Deployment& deployment) {
        const Channel& channel = deployment.channel(stream);
        const Stream& planned = deployment.plan().streams[&channel - deployment.channels().data()];
        snapshot.emplace(stream, channel.descriptor, Timeline{planned.interval, planned.origin},
                         *channel.records, range);
    });
    return std::move(*snapshot);  // NOLINT(bugprone-unchecked-optional-access)
}

Snapshot snapshot_of(const std::string& directory, const std::string& stream, RecordRange range) {
    check_no_service({});
    return StoredStream::snapshot(directory, stream, range, lock_if_marked(directory, Sharing::readers));
}

std::vector<std::string> streams_in(const std::string& directory) {
    std::vector<std::string> streams;
    for (const std::string& name : names_in(directory)) {
        if (name.ends_with(descriptor_suffix) && !name.starts_with('.'))
            streams.push_back(name.substr(0, name.size() - descriptor_suffix.size()));
    }
    std::ranges::sort(streams);
    return streams;
}

}  // namespace rabbet::stream
