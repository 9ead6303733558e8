#include "duck/scan.hpp"

#include <array>
#include <cerrno>
#include <utility>

#include "duck/vectors.hpp"

namespace rabbet::duck {

namespace {

std::string arrow_format(LogicalType* type) {
    constexpr int decimal_id = 19;
    // From Kind::boolean on. DuckDB keeps a boolean in a byte.
    constexpr std::array formats{"C", "c", "s", "i", "l", "C", "S", "I", "L", "f", "g", "vu", "vz"};
    const int id = api().get_type_id(type);
    for (std::size_t kind = 0; kind < formats.size(); ++kind) {
        if (id == type_id(static_cast<Kind>(kind))) return formats[kind];
    }
    const int digits = id == decimal_id ? api().decimal_width(type) : 0;
    if (digits <= 4) throw ScanError("a column has a type that cannot be scanned");
    const char* bits = digits <= 18 ? "64" : "128";
    return "d:" + std::to_string(digits) + ',' + std::to_string(api().decimal_scale(type)) + ',' +
           (digits <= 9 ? "32" : bits);
}

// What the Arrow structures point to is the scan's, so there is nothing to free.
template <class Structure>
void mark_released(Structure* structure) {
    structure->release = nullptr;
}

// One column of the current chunk. DuckDB's values and validity are laid out as Arrow's, except for the
// address of a long string.
class ArrowVector {
  public:
    explicit ArrowVector(std::string format) : format_(std::move(format)) {}

    ArrowSchema* schema() {
        schema_.format = format_.c_str();
        schema_.flags = ARROW_FLAG_NULLABLE;
        schema_.release = mark_released;
        return &schema_;
    }

    ArrowArray* view(Vector* vector, Index count) {
        ValidityWord* validity = api().vector_get_validity(vector);
        buffers_ = {validity, api().vector_get_data(vector)};
        if (format_.starts_with('v')) view_texts({.validity = validity}, count);
        array_ = {};
        array_.length = static_cast<std::int64_t>(count);
        array_.null_count = validity != nullptr ? -1 : 0;
        array_.n_buffers = std::ssize(buffers_);
        array_.buffers = buffers_.data();
        array_.release = mark_released;
        return &array_;
    }

  private:
    // A length, then the text; or for a long one its prefix, the number of a buffer and an offset.
    using View = std::array<std::uint32_t, 4>;

    // Each long string becomes a buffer of its own.
    void view_texts(const Column& column, Index count) {
        const auto* texts = static_cast<const Text*>(buffers_[1]);
        views_.resize(count);
        std::memcpy(views_.data(), texts, count * sizeof(View));
        sizes_.clear();
        for (Index row = 0; row < count; ++row) {
            View& view = views_[row];
            if (!column.is_valid(static_cast<std::int64_t>(row))) view = {};
            if (view[0] <= Text::inline_size) continue;
            view[2] = sizes_.size();
            view[3] = 0;
            sizes_.push_back(view[0]);
            buffers_.push_back(texts[row].view().data());
        }
        buffers_[1] = views_.data();
        buffers_.push_back(sizes_.data());
    }

    std::string format_;
    ArrowSchema schema_{};
    ArrowArray array_{};
    std::vector<const void*> buffers_;
    std::vector<View> views_;
    std::vector<std::int64_t> sizes_;
};

class Scan {
  public:
    Scan(const std::string& sql, int file) : query_(sql, file) {
        for (Index column = 0; column < query_.column_count(); ++column)
            columns_.emplace_back(arrow_format(query_.type(column).get()));
        for (ArrowVector& column : columns_) schemas_.push_back(column.schema());
    }

    static Scan& of(ArrowArrayStream* stream) { return *static_cast<Scan*>(stream->private_data); }
    const char* error() const { return error_.c_str(); }

    int describe(ArrowSchema& schema) {
        schema = {};
        schema.format = "+s";
        schema.n_children = std::ssize(schemas_);
        schema.children = schemas_.data();
        schema.release = mark_released;
        return 0;
    }

    int next(ArrowArray& batch) try {
        batch = {};
        chunk_.reset();
        chunk_ = query_.fetch();
        if (!chunk_) return 0;
        const Index count = api().data_chunk_get_size(chunk_.get());
        arrays_.clear();
        for (Index column = 0; column < columns_.size(); ++column)
            arrays_.push_back(
                columns_[column].view(api().data_chunk_get_vector(chunk_.get(), column), count));
        batch.length = static_cast<std::int64_t>(count);
        batch.n_buffers = 1;
        batch.buffers = &no_validity_;
        batch.n_children = std::ssize(arrays_);
        batch.children = arrays_.data();
        batch.release = mark_released;
        return 0;
    } catch (const std::exception& error) {
        error_ = error.what();
        return EIO;
    }

  private:
    FileQuery query_;
    FileQuery::Chunk chunk_;
    std::vector<ArrowVector> columns_;
    std::vector<ArrowSchema*> schemas_;
    std::vector<ArrowArray*> arrays_;
    const void* no_validity_ = nullptr;
    std::string error_;
};

}  // namespace

ArrowArrayStream scan_file(const std::string& sql, int file) {
    return {
        .get_schema = [](ArrowArrayStream* self, ArrowSchema* out) { return Scan::of(self).describe(*out); },
        .get_next = [](ArrowArrayStream* self, ArrowArray* out) { return Scan::of(self).next(*out); },
        .get_last_error = [](ArrowArrayStream* self) { return Scan::of(self).error(); },
        .release =
            [](ArrowArrayStream* self) {
                delete &Scan::of(self);
                self->release = nullptr;
            },
        .private_data = new Scan(sql, file),
    };
}

}  // namespace rabbet::duck
