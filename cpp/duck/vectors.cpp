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

Owned<LogicalType, &Api::destroy_logical_type> logical_type(const Type& type) {
    using Result = Owned<LogicalType, &Api::destroy_logical_type>;
    if (type.kind == Kind::list) return Result(api().create_list_type(logical_type(type.children[0]).get()));
    if (type.kind != Kind::record) {
        return Result(api().create_logical_type(type_ids[static_cast<std::size_t>(type.kind)]));
    }
    std::vector<Result> owned;
    std::vector<LogicalType*> fields;
    std::vector<const char*> names;
    for (std::size_t i = 0; i < type.children.size(); ++i) {
        fields.push_back(owned.emplace_back(logical_type(type.children[i])).get());
        names.push_back(type.field_names[i].c_str());
    }
    return Result(api().create_struct_type(fields.data(), names.data(), fields.size()));
}

VectorInput::VectorInput(const Type& type) : kind_(type.kind) {
    for (const Type& child : type.children) {
        child_views_.push_back(owned_children_.emplace_back(std::make_unique<VectorInput>(child)).get());
    }
    children = child_views_.data();
}

void VectorInput::view(Vector* vector, Index count) {
    if (kind_ == Kind::list) {
        flatten_elements(vector, count);
        count = api().list_vector_get_size(vector);
    }
    if (kind_ != Kind::record) data = api().vector_get_data(vector);
    validity = api().vector_get_validity(vector);
    for (std::size_t i = 0; i < owned_children_.size(); ++i) {
        owned_children_[i]->view(child_vector(vector, kind_, i), count);
    }
}

VectorOutput::VectorOutput(const Type& type, VectorOutput* parent) : Output(type), parent_(parent) {
    for (const Type& child : type.children) adopt(std::make_unique<VectorOutput>(child, this));
}

VectorOutput& VectorOutput::child_output(std::size_t index) const {
    return static_cast<VectorOutput&>(child(index));
}

void VectorOutput::begin(Vector* vector, std::int64_t rows) {
    attach(vector);
    reset(rows);
}

void VectorOutput::attach(Vector* vector) {
    vector_ = vector;
    if (type().kind != Kind::record) data = api().vector_get_data(vector);
    for (std::size_t i = 0; i < type().children.size(); ++i) {
        child_output(i).attach(child_vector(vector, type().kind, i));
    }
}

void VectorOutput::reserve(std::int64_t capacity) {
    // The result has its room already, and a record's fields grow with the record.
    if (parent_ == nullptr || parent_->type().kind != Kind::list) return;
    api().list_vector_set_size(parent_->vector_, rows());
    if (api().list_vector_reserve(parent_->vector_, capacity) != State::success) throw std::bad_alloc();
    attach(api().list_vector_get_child(parent_->vector_));
}

char* VectorOutput::new_block(std::size_t size) {
    // The C API copies one string at a time into the vector's heap. Having it copy a blank one yields a block
    // there, which kernels fill in place.
    static std::array<char, std::size_t{16} << 10> blank{};
    std::unique_ptr<char, decltype(&std::free)> large(nullptr, std::free);
    if (size > blank.size()) {
        large.reset(static_cast<char*>(std::calloc(size, 1)));
        if (!large) throw std::bad_alloc();
    }
    const Text first = at<Text>(0);
    api().unsafe_vector_assign_string_element_len(vector_, 0, large ? large.get() : blank.data(), size);
    return const_cast<char*>(std::exchange(at<Text>(0), first).view().data());
}

void VectorOutput::finish() {
    const Kind kind = type().kind;
    const std::span words(validity, word_count(rows()));
    if (kind == Kind::list) api().list_vector_set_size(vector_, child(0).rows());
    if (kind == Kind::record) {
        // DuckDB wants the fields of a NULL record to be NULL.
        for (std::size_t i = 0; i < type().children.size(); ++i) {
            std::ranges::transform(words, std::span(child(i).validity, words.size()), child(i).validity,
                                   std::bit_and());
        }
    }
    if (std::ranges::any_of(words, [](ValidityWord word) { return word != all_valid; })) {
        api().vector_ensure_validity_writable(vector_);
        std::ranges::copy(words, api().vector_get_validity(vector_));
        if (kind == Kind::list) {
            for (std::int64_t row = 0; row < rows(); ++row) {
                if (!is_valid(row)) at<ListEntry>(row) = {};
            }
        }
    } else if (ValidityWord* stale = api().vector_get_validity(vector_)) {
        std::ranges::copy(words, stale);
    }
    for (std::size_t i = 0; i < type().children.size(); ++i) child_output(i).finish();
}

}  // namespace rabbet::duck
