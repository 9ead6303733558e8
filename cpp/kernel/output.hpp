// Columns that get written. A host derives from Output to say where the memory comes from.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kernel/column.hpp"
#include "kernel/type.hpp"

namespace rabbet {

// The validity words are always there and belong to the Output; every row starts out valid.
// Methods that need memory throw when there is none.
class Output : public Column {
  public:
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    virtual ~Output() = default;

    [[nodiscard]] const Type& type() const { return type_; }
    [[nodiscard]] std::int64_t rows() const { return rows_; }
    [[nodiscard]] Output& child(std::size_t index) const { return *owned_children_[index]; }

    // Forgets all content and makes room for `rows` rows.
    void reset(std::int64_t rows);

    // Makes `row` a list of `length` new elements and returns the first one's row in the element column,
    // whose `data` and `validity` may move.
    std::int64_t append_list(std::int64_t row, std::int64_t length);

    // Stores `size` bytes in `row`; `fill` gets the address to write them to.
    template <class Fill>
    void write_text(std::int64_t row, std::size_t size, Fill fill) {
        if (size <= Text::inline_size) {
            char scratch[Text::inline_size];
            fill(scratch);
            set_text(row, {scratch, size});
        } else {
            char* target = allocate(size);
            fill(target);
            set_text(row, {target, size});
        }
    }
    void write_text(std::int64_t row, std::string_view bytes) {
        if (bytes.size() > Text::inline_size) {
            char* target = allocate(bytes.size());
            bytes = {target, bytes.copy(target, bytes.size())};
        }
        set_text(row, bytes);
    }

  protected:
    // `type` must outlive the Output.
    explicit Output(const Type& type) : type_(type) {}
    void adopt(std::unique_ptr<Output> child);

    // Points `data` at room for `capacity` rows, keeping the first rows().
    virtual void reserve(std::int64_t capacity) = 0;
    // Returns `size` bytes for text, which stay in place until the next reset.
    virtual char* new_block(std::size_t size) = 0;
    virtual void release_blocks() {}

  private:
    // In place: copying a Text that was just stored in parts would stall the processor.
    void set_text(std::int64_t row, std::string_view bytes) { std::construct_at(&at<Text>(row), bytes); }
    void resize(std::int64_t rows);
    char* allocate(std::size_t size) {
        if (size > free_.size()) refill(size);
        char* address = free_.data();
        free_ = free_.subspan(size);
        return address;
    }
    void refill(std::size_t size);
    void clear();

    const Type& type_;
    std::vector<std::unique_ptr<Output>> owned_children_;
    std::vector<Column*> child_views_;
    std::vector<ValidityWord> words_;
    std::int64_t rows_ = 0;
    std::int64_t capacity_ = 0;
    std::span<char> free_;
    std::size_t block_size_ = 0;
};

// An Output in memory of its own. It also serves to build arguments.
class OwnedColumn final : public Output {
  public:
    explicit OwnedColumn(const Type& type);

    // The bytes that it and its children hold.
    [[nodiscard]] std::size_t memory() const;

  protected:
    void reserve(std::int64_t capacity) override;
    char* new_block(std::size_t size) override;
    void release_blocks() override {
        blocks_.clear();
        block_bytes_ = 0;
    }

  private:
    std::unique_ptr<char[]> storage_;
    std::size_t storage_size_ = 0;
    std::vector<std::unique_ptr<char[]>> blocks_;
    std::size_t block_bytes_ = 0;
};

}  // namespace rabbet
