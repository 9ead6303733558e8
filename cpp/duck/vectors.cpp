#include "duck/vectors.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <new>
#include <utility>

#include "duck/layout.hpp"

namespace rabbet::duck {

namespace {

// DUCKDB_TYPE_*, indexed by Kind.
constexpr std::array<int, kinds.size()> type_ids{1,  2,  3,  4,  5,  6,  7,  8,  9,
                                                 10, 11, 17, 18, 13, 12, 15, 24, 25};

Vector* child_vector(Vector* vector, Kind kind, std::size_t index) {
    return kind == Kind::list ? api().list_vector_get_child(vector)
                              : api().struct_vector_get_child(vector, index);
}

}  // namespace

int type_id(Kind kind) { return type_ids[static_cast<std::size_t>(kind)]; }

Owned<LogicalType, &Api::destroy_logical_type> logical_type(const Type& type) {
    using Result = Owned<LogicalType, &Api::destroy_logical_type>;
    if (type.kind == Kind::list) return Result(api().create_list_type(logical_type(type.children[0]).get()));
    if (type.kind != Kind::record) {
        return Result(api().create_logical_type(type_id(type.kind)));
    }
    constexpr int type_of_null = 36;  // a record without fields is the type of None
    if (type.children.empty()) return Result(api().create_logical_type(type_of_null));
    std::vector<Result> owned;
    std::vector<LogicalType*> fields;
    std::vector<const char*> names;
    for (std::size_t i = 0; i < type.children.size(); ++i) {
        fields.push_back(owned.emplace_back(logical_type(type.children[i])).get());
        names.push_back(type.field_names[i].c_str());
    }
    return Result(api().create_struct_type(fields.data(), names.data(), fields.size()));
}

SingleValue::SingleValue(Value* value, const Type& type) {
    // Making a list of it casts it, which 1.5 has not done to a table function's lists, and makes it flat.
    const auto element = logical_type(type);
    const Owned<Value, &Api::destroy_value> list(api().create_list_value(element.get(), &value, 1));
    if (!list) throw std::invalid_argument("an argument does not convert to " + type.sql());
    const Owned<LogicalType, &Api::destroy_logical_type> list_type(api().create_list_type(element.get()));
    list_.reset(api().create_vector(list_type.get(), 1));
    if (!list_) throw std::bad_alloc();
    api().vector_reference_value(list_.get(), list.get());
}

VectorInput::VectorInput(const Type& type) : kind_(type.kind) {
    for (const Type& child : type.children) {
        child_views_.push_back(owned_children_.emplace_back(std::make_unique<VectorInput>(child)).get());
    }
    children = child_views_.data();
}

void VectorInput::view(Vector* vector, Index count) {
    if (kind_ == Kind::list) {
        // 1.5 leaves the elements as they were when it flattens a constant list.
        if (is_version_1()) flatten(vector, count);
        count = api().list_vector_get_size(vector);
    }
    if (kind_ != Kind::record) data = api().vector_get_data(vector);
    validity = api().vector_get_validity(vector);
    for (std::size_t i = 0; i < owned_children_.size(); ++i) {
        owned_children_[i]->view(child_vector(vector, kind_, i), count);
    }
}

ChunkInput::ChunkInput(const std::vector<Type>& types) {
    for (const Type& type : types)
        columns_.push_back(inputs_.emplace_back(std::make_unique<VectorInput>(type)).get());
}

std::int64_t ChunkInput::view(DataChunk* chunk) {
    const Index count = api().data_chunk_get_size(chunk);
    for (std::size_t i = 0; i < inputs_.size(); ++i) view(i, api().data_chunk_get_vector(chunk, i), count);
    return static_cast<std::int64_t>(count);
}

VectorOutput::VectorOutput(const Type& type, VectorOutput* parent) : Output(type), parent_(parent) {
    for (const Type& child : type.children) adopt(std::make_unique<VectorOutput>(child, this));
}

VectorOutput& VectorOutput::child_output(std::size_t index) const {
    return static_cast<VectorOutput&>(child(index));
}

void VectorOutput::begin(Vector* vector, std::int64_t rows) {
    attach(vector, 0);
    reset(rows);
}

void VectorOutput::begin_within(Vector* vector, std::int64_t rows, std::int64_t offset) {
    attach(vector, offset);
    reset(rows);
    const Column before{.validity = api().vector_get_validity(vector)};
    for (std::int64_t row = 0; before.validity != nullptr && row < rows; ++row) {
        if (!before.is_valid(offset + row)) nulls_before_.push_back(row);
    }
}

void VectorOutput::begin(DataChunk* chunk, std::int64_t rows) {
    if (type().kind == Kind::record) {
        for (std::size_t i = 0; i < type().children.size(); ++i) {
            child_output(i).attach(api().data_chunk_get_vector(chunk, i), 0);
        }
    } else {
        attach(api().data_chunk_get_vector(chunk, 0), 0);
    }
    reset(rows);
}

void VectorOutput::attach(Vector* vector, std::int64_t offset) {
    vector_ = vector;
    offset_ = offset;
    const Kind kind = type().kind;
    if (kind == Kind::list) offset = static_cast<std::int64_t>(api().list_vector_get_size(vector));
    for (std::size_t i = 0; i < type().children.size(); ++i) {
        child_output(i).attach(child_vector(vector, kind, i), offset);
    }
    if (kind != Kind::record) find_data();
}

void VectorOutput::find_data() {
    if (type().kind == Kind::record) {
        for (std::size_t i = 0; i < type().children.size(); ++i) child_output(i).find_data();
    } else {
        data = static_cast<char*>(api().vector_get_data(vector_)) + offset_ * traits(type().kind).width;
    }
}

void VectorOutput::reserve(std::int64_t capacity) {
    // The result has its room already, and a record's fields grow with the record.
    if (parent_ == nullptr || parent_->type().kind != Kind::list) return;
    api().list_vector_set_size(parent_->vector_, offset_ + rows());
    if (api().list_vector_reserve(parent_->vector_, offset_ + capacity) != Outcome::success)
        throw std::bad_alloc();
    find_data();
}

char* VectorOutput::new_block(std::size_t size) {
    // The C API copies one string at a time into the vector's heap. Having it copy a blank one yields a block
    // there, which kernels fill in place.
    static std::array<char, std::size_t{16} << 10> blank{};
    const bool is_large = size > blank.size();
    const std::unique_ptr<void, decltype(&std::free)> large(is_large ? std::calloc(size, 1) : nullptr,
                                                            std::free);
    if (is_large && !large) throw std::bad_alloc();
    const char* source = is_large ? static_cast<char*>(large.get()) : blank.data();
    const Text first = at<Text>(0);
    api().unsafe_vector_assign_string_element_len(vector_, offset_, source, size);
    const char* block = at<Text>(0).view().data();
    at<Text>(0) = first;
    return const_cast<char*>(block);
}

void VectorOutput::finish() {
    for (const std::int64_t row : std::exchange(nulls_before_, {})) set_null(row);
    if (type().kind == Kind::list) finish_lists();
    if (vector_ != nullptr) finish_validity();
    const std::span words(validity, word_count(rows()));
    for (std::size_t i = 0; i < type().children.size(); ++i) {
        // DuckDB wants the fields of a NULL record to be NULL.
        if (type().kind == Kind::record) {
            std::ranges::transform(words, std::span(child(i).validity, words.size()), child(i).validity,
                                   std::bit_and());
        }
        child_output(i).finish();
    }
}

void VectorOutput::finish_lists() {
    const VectorOutput& elements = child_output(0);
    api().list_vector_set_size(vector_, elements.offset_ + elements.rows());
    for (std::int64_t row = 0; row < rows(); ++row) {
        auto& entry = at<ListEntry>(row);
        entry = is_valid(row) ? ListEntry{entry.offset + elements.offset_, entry.length} : ListEntry{};
    }
}

void VectorOutput::finish_validity() {
    const std::span words(validity, word_count(rows()));
    if (std::ranges::any_of(words, [](ValidityWord word) { return word != all_valid; })) {
        api().vector_ensure_validity_writable(vector_);
    }
    ValidityWord* target = api().vector_get_validity(vector_);
    if (target == nullptr) return;
    // Whole words are copied, and the rest goes bit by bit so that other rows keep theirs.
    const std::int64_t whole = offset_ % word_bits == 0 ? rows() / word_bits : 0;
    std::copy_n(validity, whole, target + offset_ / word_bits);
    for (std::int64_t row = whole * word_bits; row < rows(); ++row) {
        const ValidityWord bit = ValidityWord{1} << ((offset_ + row) % word_bits);
        ValidityWord& word = target[(offset_ + row) / word_bits];
        word = is_valid(row) ? word | bit : word & ~bit;
    }
}

}  // namespace rabbet::duck
