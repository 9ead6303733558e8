#include "stream/engine/stored_stream.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "stream/engine/paths.hpp"

namespace rabbet::stream {
namespace {

// In the order of StorageKind, then the kinds of sources.
constexpr std::array<std::string_view, 9> kind_names{
    "DEFAULT", "DIRECT", "POSIX", "POSIXSHD", "GENERIC", "MEMORY", "TEXTSOURCE", "BINFILE", "DEVICE"};

std::string referenced_path(const std::string& descriptor_path, const Entry& reference) {
    std::string path = resolved(reference.name);
    if (is_inside(path, resolved(parent_of(descriptor_path)))) return path;
    throw CompileError("the REF in '" + descriptor_path + "' leads outside the storage directory, to '" +
                       path + "'");
}

Layout layout_of(const Descriptor& descriptor, const std::string& path, StorageKind kind) {
    StorageOptions options;
    options.kind = kind;
    // Kinds without segments keep RETENTION in their descriptors all the same.
    const Entry* retention = descriptor.setting(FieldType::retention);
    if (retention && !File::open_if_present(path))
        options.capacity = static_cast<std::int64_t>(retention->array_count);
    return {path, options};
}

// The data file or else a segment of it, whichever the descriptor expects.
std::optional<std::string> any_data_file(const std::string& path) {
    if (File::open_if_present(path)) return path;
    if (!File::open_if_present(Layout(path, {}).meta_path())) return std::nullopt;
    for (const std::string& name : names_in(parent_of(path))) {
        std::string other = joined(parent_of(path), name);
        const auto segment = parse_segment_name(other);
        if (segment && segment->data_file == path) return other;
    }
    return std::nullopt;
}

}  // namespace

SharedLock lock_if_marked(const std::string& directory, Sharing sharing) {
    return has_marker(directory) ? std::make_shared<const DirectoryLock>(directory, sharing) : nullptr;
}

std::optional<StorageKind> kind_named(const std::string& name) {
    const auto* found = std::ranges::find(kind_names, name);
    if (found == kind_names.end()) {
        throw ConfigError("unknown storage type '" + name +
                          "'; use DEFAULT, DIRECT, POSIX, POSIXSHD, GENERIC or MEMORY");
    }
    const auto kind = static_cast<StorageKind>(found - kind_names.begin());
    return kind > StorageKind::memory ? std::nullopt : std::optional(kind);
}

std::string path_in(const std::string& directory, const std::string& name) {
    check_path(name);
    if (directory.empty()) return absolute(name);
    std::string path = joined(resolved(directory), name);
    const std::string parent = resolved(parent_of(path));
    if (parent != resolved(directory) && !is_inside(parent, resolved(directory))) {
        throw ConfigError("'" + name + "' lies outside the storage directory '" + directory + "'");
    }
    return path;
}

StoredStream::StoredStream(const std::string& descriptor_path, const std::string& data_path,
                           std::optional<StorageKind> kind, SharedLock lock)
    : lock_(std::move(lock)),
      descriptor_(std::make_shared<const Descriptor>(load_descriptor(descriptor_path))) {
    if (const Entry* type = descriptor_->setting(FieldType::type)) kind = kind_named(type->name);
    if (!kind) return;
    const Entry* reference = descriptor_->setting(FieldType::ref);
    const std::string path = reference ? referenced_path(descriptor_path, *reference) : data_path;
    const Layout layout = layout_of(*descriptor_, path, *kind);
    reader_.emplace(*descriptor_, layout, extent_);
    if (kind == StorageKind::memory) return;

    extent_ = measure(layout, descriptor_->size_bytes());
    const std::optional<std::string> data_file = any_data_file(path);
    lacks_files_ = !data_file && extent_.count == 0;
    if (data_file && has_other_layout(*data_file, *descriptor_)) {
        throw StorageError("'" + *data_file + "' was not written with the descriptor '" + descriptor_path +
                           "': it belongs to another stream, or to an earlier plan in this directory");
    }
    const std::optional<StreamStamp> stamp = stream_stamp(descriptor_path);
    if (stamp && resolved(joined(parent_of(descriptor_path), stamp->data_file)) == resolved(path))
        timeline_ = stamp->timeline;
}

Snapshot StoredStream::snapshot(const std::string& directory, const std::string& stream, RecordRange range,
                                SharedLock lock) {
    const std::string descriptor_path = path_in(directory, stream + std::string(descriptor_suffix));
    const std::optional<StreamStamp> stamp = stream_stamp(descriptor_path);
    const std::string data_path = path_in(directory, stamp ? stamp->data_file : stream);
    const auto stored =
        std::make_shared<StoredStream>(descriptor_path, data_path, StorageKind::standard, std::move(lock));
    if (stored->descriptor_->setting(FieldType::retmemory) && stored->extent_.count == 0)
        throw StorageError("stream '" + stream +
                           "' was kept in memory, so the store has none of its records");
    if (stored->lacks_files_) {
        throw StorageError("stream '" + stream + "' has no data file '" + data_path +
                           "'; if its plan named another with FILE, open that one with Storage");
    }
    Snapshot snapshot = stored->snapshot(stream, range);
    if (snapshot.records->needs_origin()) snapshot.origin = stored;
    return snapshot;
}

Snapshot StoredStream::snapshot(const std::string& stream, RecordRange range) {
    return {stream, descriptor_, timeline_, records(), range};
}

Records& StoredStream::records() {
    if (!reader_)
        throw StorageError("a declared stream stores no records; a plan reads them from its source");
    return *reader_;
}

}  // namespace rabbet::stream
