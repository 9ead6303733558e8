#include "stream/engine/files.hpp"

#include <cerrno>
#include <cstdio>
#include <set>
#include <unordered_map>

#include "stream/engine/directory.hpp"
#include "stream/engine/paths.hpp"
#include "stream/storage/layout.hpp"

namespace rabbet::stream {
namespace {

// Stream names start with a letter, so no descriptor has this name.
constexpr std::string_view draft_name = ".draft.desc";

[[noreturn]] void refuse(const Declaration& stream, const std::string& problem) {
    throw CompileError(stream.location, "stream '" + stream.name + "': " + problem);
}

std::string_view name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The segment that the file is, or is the shadow of.
std::optional<SegmentName> segment_of(std::string_view path) {
    if (path.ends_with(shadow_suffix)) path.remove_suffix(shadow_suffix.size());
    return parse_segment_name(path);
}

class Claims {
  public:
    explicit Claims(const std::string& directory) : directory_(directory) {}

    StreamFiles add(const Declaration& stream) {
        StreamFiles files{&stream, joined(directory_, stream.name).append(descriptor_suffix),
                          data_path(stream)};
        claim(stream, files.descriptor);
        if (!is_on_disk(stream)) return files;
        const Layout layout(files.data, stream.storage);
        for (const auto& path : {layout.path, layout.path + std::string(shadow_suffix), layout.meta_path(),
                                 layout.meta_shadow_path()}) {
            claim(stream, path);
        }
        if (layout.segmented()) {
            check_length(stream, layout.shadow_path(INT64_MAX));
            segmented_.emplace(layout.path, &stream);
        }
        return files;
    }

    void check_segments() const {
        for (const auto& [path, stream] : owners_) {
            const auto segment = segment_of(path);
            const auto other = segment ? segmented_.find(std::string(segment->data_file)) : segmented_.end();
            if (other != segmented_.end()) refuse_clash(*stream, path, *other->second);
        }
    }

  private:
    std::string data_path(const Declaration& stream) const {
        const std::string& file = stream.storage.file;
        if (file.empty() || !is_on_disk(stream)) return joined(directory_, stream.name);
        if (file.find('\0') != std::string::npos) refuse(stream, "its FILE name holds a zero byte");
        const std::string path = joined(directory_, file);
        const std::string name(name_of(path));
        if (name.empty() || name == "." || name == "..")
            refuse(stream, "FILE '" + file + "' names a directory");
        const std::string parent = resolved(parent_of(path));
        if (parent != directory_ && !is_inside(parent, directory_)) {
            refuse(stream, "FILE '" + file + "' lies outside the storage directory");
        }
        check_is_directory(parent, stream.location);
        return joined(parent, name);
    }

    void claim(const Declaration& stream, const std::string& path) {
        check_length(stream, path);
        if (name_of(path) == marker_name || name_of(path) == draft_name) {
            refuse(stream, "the file name '" + std::string(name_of(path)) + "' is reserved");
        }
        const auto [owner, added] = owners_.emplace(path, &stream);
        if (!added) refuse_clash(stream, path, *owner->second);
        const auto status = os::own_status_of(path);
        if (!status || status->is_regular()) return;
        refuse(stream, "'" + path +
                           (status->kind == os::FileStatus::Kind::link
                                ? "' is a symbolic link, which could lead outside the storage directory"
                                : "' is not a regular file"));
    }

    static void check_length(const Declaration& stream, std::string_view path) {
        if (name_of(path).size() > os::longest_file_name)
            refuse(stream, "the name is too long for its files");
    }

    [[noreturn]] static void refuse_clash(const Declaration& stream, std::string_view path,
                                          const Declaration& other) {
        refuse(stream, "the file '" + std::string(name_of(path)) + "' already belongs to stream '" +
                           other.name + "'");
    }

    const std::string& directory_;
    std::unordered_map<std::string, const Declaration*> owners_;
    std::unordered_map<std::string, const Declaration*> segmented_;
};

void remove_segments(const std::vector<StreamFiles>& streams) {
    std::set<std::string> folders;
    std::unordered_map<std::string_view, bool> is_segmented;
    for (const StreamFiles& files : streams) {
        folders.insert(parent_of(files.data));
        is_segmented[files.data] |= Layout(files.data, files.declaration->storage).segmented();
    }
    for (const std::string& folder : folders) {
        for (const std::string& name : names_in(folder)) {
            const std::string path = joined(folder, name);
            const auto segment = segment_of(path);
            const auto owner = segment ? is_segmented.find(segment->data_file) : is_segmented.end();
            if (owner == is_segmented.end()) continue;
            // An earlier plan may have had a stream whose name looks like that of a segment.
            const std::string descriptor =
                path.substr(0, path.rfind(shadow_suffix)).append(descriptor_suffix);
            if (owner->second || !File::open_if_present(descriptor)) remove_file(path);
        }
    }
}

}  // namespace

std::vector<StreamFiles> place_files(const std::string& directory,
                                     const std::vector<const Declaration*>& streams) {
    Claims claims(directory);
    std::vector<StreamFiles> files;
    files.reserve(streams.size());
    for (const Declaration* stream : streams) files.push_back(claims.add(*stream));
    claims.check_segments();
    return files;
}

File open_input(const std::string& directory, const Declaration& source) {
    const std::string& path = source.source.path;
    if (path.find('\0') != std::string::npos) refuse(source, "its path holds a zero byte");
    if (const auto status = os::status_of(path); status && !status->is_regular()) {
        refuse(source, "'" + path + "' is not a regular file");
    }
    if (is_inside(resolved(path), directory) || resolved(parent_of(path)) == directory) {
        refuse(source, "'" + path + "' lies inside the storage directory, where results could replace it");
    }
    try {
        return File::open(absolute(path));
    } catch (const IOError& error) {
        throw IOError(error.code, "stream '" + source.name + "' cannot read '" + path + "'");
    }
}

void remove_records(const std::vector<StreamFiles>& streams) {
    remove_segments(streams);
    for (const StreamFiles& files : streams) {
        const Layout layout(files.data, {});
        for (const auto& path :
             {layout.path, layout.shadow_path(0), layout.meta_shadow_path(), layout.meta_path()}) {
            remove_file(path);
        }
    }
}

void save_descriptor(const std::string& directory, const std::string& path, const Descriptor& descriptor) {
    const std::string text = descriptor.text();
    const auto old = File::open_if_present(path);
    if (old && old->read_text(text.size() + 1) == text) return;
    const std::string draft = joined(directory, std::string(draft_name));
    remove_file(draft);
    File::create(draft).write(0, bytes_of(text));
    if (std::rename(draft.c_str(), path.c_str()) == 0) return;
    const int code = errno;
    throw IOError(code, "cannot create '" + path + "'");
}

void stamp_stream(const std::string& directory, const StreamFiles& files, Timeline timeline) {
    if (!is_on_disk(*files.declaration)) return;
    stamp_stream(files.descriptor, {files.data.substr(joined(directory, "").size()), timeline});
}

}  // namespace rabbet::stream
