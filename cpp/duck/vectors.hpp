// DuckDB's types and vectors in the kernel convention. The row layouts agree, so nothing is copied.
#pragma once

#include <vector>

#include "duck/api.hpp"
#include "kernel/output.hpp"

namespace rabbet::duck {

int type_id(Kind kind);  // a duckdb_type
Owned<LogicalType, &Api::destroy_logical_type> logical_type(const Type& type);

// One value as a vector's row 0.
class SingleValue {
  public:
    // Throws std::invalid_argument if DuckDB cannot cast it to `type`.
    SingleValue(Value* value, const Type& type);
    [[nodiscard]] Vector* vector() const { return api().list_vector_get_child(list_.get()); }

  private:
    Owned<Vector, &Api::destroy_vector> list_;
};

// A view of one flat vector after another.
class VectorInput : public Column {
  public:
    explicit VectorInput(const Type& type);
    void view(Vector* vector, Index count);

  private:
    Kind kind_;
    std::vector<std::unique_ptr<VectorInput>> owned_children_;
    std::vector<Column*> child_views_;
};

// Views of several vectors, as a kernel takes its arguments.
class ChunkInput {
  public:
    explicit ChunkInput(const std::vector<Type>& types);
    // Returns the number of rows.
    std::int64_t view(DataChunk* chunk);
    void view(std::size_t index, Vector* vector, Index count) { inputs_[index]->view(vector, count); }
    [[nodiscard]] const Column* const* columns() const { return columns_.data(); }

  private:
    std::vector<std::unique_ptr<VectorInput>> inputs_;
    std::vector<const Column*> columns_;
};

// Writes into one result vector after another.
class VectorOutput final : public Output {
  public:
    explicit VectorOutput(const Type& type, VectorOutput* parent = nullptr);
    void begin(Vector* vector, std::int64_t rows);
    // The vector's rows before `offset` stay as they are, and so do its NULLs.
    void begin_within(Vector* vector, std::int64_t rows, std::int64_t offset);
    // A record's fields are the chunk's vectors; any other type is its only one.
    void begin(DataChunk* chunk, std::int64_t rows);
    // Hands list sizes and NULLs to DuckDB.
    void finish();

  protected:
    void reserve(std::int64_t capacity) override;
    char* new_block(std::size_t size) override;

  private:
    void attach(Vector* vector, std::int64_t offset);
    void find_data();
    void finish_lists();
    void finish_validity();
    [[nodiscard]] VectorOutput& child_output(std::size_t index) const;

    VectorOutput* parent_;
    std::vector<std::int64_t> nulls_before_;
    Vector* vector_ = nullptr;  // null for a record that is a chunk
    std::int64_t offset_ = 0;   // the vector's row that is row 0 here
};

}  // namespace rabbet::duck
