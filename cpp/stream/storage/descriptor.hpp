// The description of a stream's records and of where they are kept: the content of a .desc file.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stream/record/declaration.hpp"
#include "stream/record/errors.hpp"

namespace rabbet::stream {

// A data field, or a piece of configuration. These are the members of the public Field class:
//
//   entry                   name   length    array_count
//   DOUBLE v[3]             v      8         3
//   RETENTION cap segments         segments  cap
//   RETMEMORY cap                  cap       0
//   REF "path", TYPE kind   path, kind  0    0
struct Entry {
    std::string name;
    FieldType type = FieldType::integer;
    std::size_t length = 0;
    std::size_t array_count = 0;

    bool is_data() const { return type <= FieldType::string; }
    bool is_array() const { return type != FieldType::string && array_count > 1; }
    friend bool operator==(const Entry&, const Entry&) = default;
};

// Where an element lies in a packed record, and which entry's NULL flag is its own.
struct Place : Element {
    std::size_t offset = 0;
    std::size_t entry = 0;
};

class Descriptor {
  public:
    explicit Descriptor(std::vector<Entry> entries);
    // `depth` is the number of records that the plan keeps in memory of its own accord.
    Descriptor(const Declaration& declaration, std::int64_t depth);

    const std::vector<Entry>& entries() const { return entries_; }
    const std::vector<Place>& places() const { return places_; }
    std::size_t size_bytes() const { return size_bytes_; }
    // The size of one record's NULL flags: a bit for each entry, least significant first.
    std::size_t mask_bytes() const { return (entries_.size() + 7) / 8; }

    std::optional<std::size_t> find(std::string_view name) const;
    // The same, but throws KeyError.
    std::size_t index_of(const std::string& name) const;
    std::size_t byte_offset(std::size_t entry) const;
    // The first entry of that type, or nullptr.
    const Entry* setting(FieldType type) const;

    std::string text() const;

  private:
    std::vector<Entry> entries_;
    std::vector<Place> places_;
    std::size_t size_bytes_ = 0;
};

std::string entry_text(const Entry& entry);

// Throws NoSuchStream, CorruptDescriptor or IOError.
Descriptor load_descriptor(const std::string& path);

// Its message is the name alone, as that of Python's KeyError.
struct UnknownField : KeyError {
    UnknownField(const std::string& name, const Descriptor& descriptor);
    std::string advice;
};

}  // namespace rabbet::stream
