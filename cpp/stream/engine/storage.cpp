#include "stream/engine/storage.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "stream/engine/directory.hpp"
#include "stream/engine/paths.hpp"
#include "stream/storage/disk_reader.hpp"

namespace rabbet::stream {
namespace {

// In the order of StorageKind, then the kinds of sources.
constexpr std::array<std::string_view, 9> kind_names{
    "DEFAULT", "DIRECT", "POSIX", "POSIXSHD", "GENERIC", "MEMORY", "TEXTSOURCE", "BINFILE", "DEVICE"};

// Nothing stands for a source.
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

}  // namespace

struct Storage::Contents {
    std::optional<DirectoryLock> lock;
    std::shared_ptr<const Descriptor> descriptor;
    bool declared = false;
    Extent extent;
    std::optional<DiskReader> reader;
};

Storage::Storage(const std::string& stream, const std::string& data_file, const std::string& directory,
                 const std::string& kind, const ServiceLocks& locks)
    : contents_(std::make_unique<Contents>()) {
    if (stream.empty() || data_file.empty())
        throw std::invalid_argument("qry_id and file_name must not be empty");
    check_path(directory);
    std::optional<StorageKind> storage_kind = kind_named(kind);
    const std::string descriptor_path = path_in(directory, stream + std::string(descriptor_suffix));
    const std::string data_path = path_in(directory, data_file);
    check_no_service(locks);

    Contents& opened = *contents_;
    if (has_marker(parent_of(descriptor_path))) opened.lock.emplace(parent_of(descriptor_path));
    opened.descriptor = std::make_shared<const Descriptor>(load_descriptor(descriptor_path));
    if (const Entry* type = opened.descriptor->setting(FieldType::type))
        storage_kind = kind_named(type->name);
    opened.declared = !storage_kind;
    if (!storage_kind) return;
    const Entry* reference = opened.descriptor->setting(FieldType::ref);
    const std::string path = reference ? referenced_path(descriptor_path, *reference) : data_path;
    const Layout layout = layout_of(*opened.descriptor, path, *storage_kind);
    if (storage_kind != StorageKind::memory) opened.extent = measure(layout, opened.descriptor->size_bytes());
    opened.reader.emplace(*opened.descriptor, layout, opened.extent);
}

Storage::~Storage() = default;

std::shared_ptr<const Descriptor> Storage::descriptor() const {
    const std::scoped_lock lock(mutex_);
    return contents().descriptor;
}

bool Storage::is_declared() const {
    const std::scoped_lock lock(mutex_);
    return contents().declared;
}

bool Storage::is_marked() const {
    const std::scoped_lock lock(mutex_);
    return contents().lock.has_value();
}

std::int64_t Storage::record_count() const {
    const std::scoped_lock lock(mutex_);
    return contents().extent.count;
}

std::int64_t Storage::retained_from() const {
    const std::scoped_lock lock(mutex_);
    return contents().extent.retained_from;
}

std::vector<Record> Storage::records(std::int64_t first, std::size_t count) {
    const std::scoped_lock lock(mutex_);
    Contents& opened = contents();
    if (!opened.reader)
        throw StorageError("a declared stream stores no records; a plan reads them from its source");
    return copy_records(opened.descriptor, *opened.reader, first, count);
}

bool Storage::closed() const {
    const std::scoped_lock lock(mutex_);
    return !contents_;
}

void Storage::close() {
    const std::scoped_lock lock(mutex_);
    contents_.reset();
}

Storage::Contents& Storage::contents() const {
    if (!contents_) throw StorageError("the storage is closed");
    return *contents_;
}

}  // namespace rabbet::stream
