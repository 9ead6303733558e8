#include "stream/engine/storage.hpp"

#include <stdexcept>

#include "stream/engine/paths.hpp"
#include "stream/engine/stored_stream.hpp"

namespace rabbet::stream {

Storage::Storage(const std::string& stream, const std::string& data_file, const std::string& directory,
                 const std::string& kind, const ServiceLocks& locks) {
    if (stream.empty() || data_file.empty())
        throw std::invalid_argument("qry_id and file_name must not be empty");
    check_path(directory);
    const std::optional<StorageKind> storage_kind = kind_named(kind);
    const std::string descriptor_path = path_in(directory, stream + std::string(descriptor_suffix));
    const std::string data_path = path_in(directory, data_file);
    check_no_service(locks);
    stream_ = stream;
    directory_ = parent_of(descriptor_path);
    contents_ = std::make_unique<StoredStream>(descriptor_path, data_path, storage_kind,
                                               lock_if_marked(directory_, Sharing::none));
}

Storage::~Storage() = default;

std::shared_ptr<const Descriptor> Storage::descriptor() const {
    const std::scoped_lock lock(mutex_);
    return contents().descriptor();
}

bool Storage::is_declared() const {
    const std::scoped_lock lock(mutex_);
    return contents().is_declared();
}

bool Storage::is_marked() const {
    const std::scoped_lock lock(mutex_);
    return contents().lock() != nullptr;
}

std::int64_t Storage::record_count() const {
    const std::scoped_lock lock(mutex_);
    return contents().extent().count;
}

std::int64_t Storage::retained_from() const {
    const std::scoped_lock lock(mutex_);
    return contents().extent().retained_from;
}

std::vector<Record> Storage::records(std::int64_t first, std::size_t count) {
    const std::scoped_lock lock(mutex_);
    return copy_records(contents().descriptor(), contents().records(), first, count);
}

Snapshot Storage::snapshot(const std::string& stream, RecordRange range) {
    const std::scoped_lock lock(mutex_);
    if (stream == stream_) return contents().snapshot(stream, range);
    return StoredStream::snapshot(directory_, stream, range, contents().lock());
}

bool Storage::closed() const {
    const std::scoped_lock lock(mutex_);
    return !contents_;
}

void Storage::close() {
    const std::scoped_lock lock(mutex_);
    contents_.reset();
}

StoredStream& Storage::contents() const {
    if (!contents_) throw StorageError("the storage is closed");
    return *contents_;
}

}  // namespace rabbet::stream
