#include "stream/storage/descriptor.hpp"

#include <algorithm>
#include <utility>

namespace rabbet::stream {
namespace {

std::vector<Entry> entries_of(const Declaration& declaration, std::int64_t depth) {
    std::vector<Entry> entries;
    entries.reserve(declaration.fields.size() + 2);
    for (const Field& field : declaration.fields) {
        entries.push_back({field.name, field.type, traits(field.type).width, field.count});
    }
    const StorageOptions& storage = declaration.storage;
    if (declaration.source.kind == SourceKind::push) {
        entries.push_back({"DEVICE", FieldType::type});  // the format has no word for PUSH, or for TABLEFILE
    } else if (declaration.declared) {
        const bool is_text = declaration.source.kind != SourceKind::binary_file;
        entries.push_back({declaration.source.path, FieldType::ref});
        entries.push_back({is_text ? "TEXTSOURCE" : "BINFILE", FieldType::type});
    } else if (storage.kind == StorageKind::memory) {
        entries.push_back(
            {"", FieldType::retmemory, static_cast<std::size_t>(std::max(storage.capacity, depth))});
        entries.push_back({"MEMORY", FieldType::type});
    } else if (storage.capacity > 0) {
        entries.push_back({"", FieldType::retention, static_cast<std::size_t>(storage.segments),
                           static_cast<std::size_t>(storage.capacity)});
    }
    return entries;
}

}  // namespace

Descriptor::Descriptor(std::vector<Entry> entries) : entries_(std::move(entries)) {
    for (std::size_t index = 0; index < entries_.size(); ++index) {
        const Entry& entry = entries_[index];
        if (!entry.is_data()) continue;
        const Field field{{}, entry.type, entry.array_count};
        for (std::size_t i = 0; i < field.element_count(); ++i) {
            places_.push_back({field.element(), size_bytes_, index});
            size_bytes_ += field.element().width;
        }
    }
}

Descriptor::Descriptor(const Declaration& declaration, std::int64_t depth)
    : Descriptor(entries_of(declaration, depth)) {}

std::optional<std::size_t> Descriptor::find(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    if (found == entries_.end()) return std::nullopt;
    return found - entries_.begin();
}

std::size_t Descriptor::index_of(const std::string& name) const {
    if (const auto index = find(name)) return *index;
    throw UnknownField(name, *this);
}

UnknownField::UnknownField(const std::string& name, const Descriptor& descriptor) : KeyError(name) {
    constexpr int most_listed = 12;
    int count = 0;
    for (const Entry& entry : descriptor.entries()) {
        if (!entry.is_data() || ++count > most_listed) continue;
        advice += (count == 1 ? "The fields are " : ", ") + entry.name;
    }
    advice +=
        std::string(count > most_listed ? " and more" : "") + ". In a plan, `SELECT x AS x` keeps a name.";
}

std::size_t Descriptor::byte_offset(std::size_t entry) const {
    const auto place = std::ranges::lower_bound(places_, entry, {}, &Place::entry);
    return place == places_.end() ? size_bytes_ : place->offset;
}

const Entry* Descriptor::setting(FieldType type) const {
    const auto found = std::ranges::find(entries_, type, &Entry::type);
    return found == entries_.end() ? nullptr : &*found;
}

std::string Descriptor::text() const {
    std::string text = "{";
    for (const Entry& entry : entries_) text += '\t' + entry_text(entry) + '\n';
    return text + '}';
}

std::string entry_text(const Entry& entry) {
    const std::string word = std::string(traits(entry.type).name) + ' ';
    const std::string count = std::to_string(entry.array_count);
    switch (entry.type) {
        case FieldType::retention:
            return word + count + ' ' + std::to_string(entry.length);
        case FieldType::retmemory:
            return word + std::to_string(entry.length);
        case FieldType::ref:
            return word + '"' + entry.name + '"';
        default:
            const bool sized = entry.type == FieldType::string || entry.array_count > 1;
            return word + entry.name + (sized ? '[' + count + ']' : "");
    }
}

}  // namespace rabbet::stream
