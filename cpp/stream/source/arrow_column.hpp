// Reads the columns that another library gives out through Arrow's C interfaces.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kernel/arrow.hpp"
#include "stream/source/filler.hpp"

namespace rabbet::stream {

// Owns an ArrowSchema, ArrowArray or ArrowArrayStream. It is false if empty.
template <class Structure>
class Imported {
  public:
    Imported() = default;
    // Leaves the original marked as released.
    explicit Imported(Structure& original) : structure_(original) { original.release = nullptr; }
    Imported(Imported&& other) noexcept : Imported(other.structure_) {}
    Imported& operator=(Imported&& other) noexcept {
        std::swap(structure_, other.structure_);
        return *this;
    }
    ~Imported() {
        if (structure_.release != nullptr) structure_.release(&structure_);
    }

    explicit operator bool() const { return structure_.release != nullptr; }
    Structure* get() { return &structure_; }
    const Structure& operator*() const { return structure_; }
    const Structure* operator->() const { return &structure_; }

  private:
    Structure structure_{};
};

// Both throw Misfit with the producer's message. After the last batch comes an empty Imported.
Imported<ArrowSchema> schema_of(Imported<ArrowArrayStream>& stream);
Imported<ArrowArray> next_batch(Imported<ArrowArrayStream>& stream);

// How to read the arrays of one type.
class ArrowColumn {
  public:
    // For the `width` elements from `element` on. Throws Misfit if the type has no values for them.
    ArrowColumn(const ArrowSchema& schema, const Descriptor& descriptor, std::size_t element,
                std::size_t width);

    // Fills all of the filler's rows, from the array's row `first` on.
    void read(const ArrowArray& array, std::int64_t first, const Filler& filler) const;

  private:
    enum class Layout : std::uint8_t {
        unknown,
        null,
        bits,
        numbers,
        decimal,
        text,
        fixed_text,
        text_view,
        dictionary,
        list,
        fixed_list,
    };

    struct Type {
        explicit Type(const ArrowSchema& schema);
        void parse_decimal(std::string_view parameters);
        bool is_list() const { return layout == Layout::list || layout == Layout::fixed_list; }
        bool is_scalar() const;

        Layout layout = Layout::unknown;
        Numbers::Kind kind = Numbers::Kind::signed_whole;
        std::size_t width = 0;  // bytes of a value, an index or an offset; or the length of a fixed list
        int scale = 0;
        std::unique_ptr<Type> inner;  // a dictionary's values, or a list's items
    };

    static void put(const Type& type, const ArrowArray& array, std::int64_t index, const Filler& filler,
                    std::size_t element, std::size_t row);
    void read_views(const ArrowArray& array, std::int64_t start, const Filler& filler) const;
    bool read_dense_lists(const ArrowArray& array, std::int64_t start, const Filler& filler) const;
    std::int64_t start_of_list(const ArrowArray& array, std::int64_t index) const;
    void put_list(const ArrowArray& array, std::int64_t index, const Filler& filler, std::size_t row) const;

    Type type_;
    std::size_t element_;
    std::size_t width_;
};

// Reads record batches, or plain arrays, into all elements of a stream.
class ArrowTable {
  public:
    // A struct's children are matched by name. Throws Misfit.
    ArrowTable(const ArrowSchema& schema, const Descriptor& descriptor);

    void read(const ArrowArray& batch, const Filler& filler) const;

  private:
    void read_children(const ArrowArray& batch, std::int64_t first, const Filler& filler) const;

    bool is_struct_;
    std::vector<std::pair<std::size_t, ArrowColumn>> columns_;  // each with its place among the children
};

}  // namespace rabbet::stream
