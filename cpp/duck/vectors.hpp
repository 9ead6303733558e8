// DuckDB's types and vectors in the kernel convention. The row layouts agree, so nothing is copied.
#pragma once

#include <vector>

#include "duck/api.hpp"
#include "kernel/output.hpp"

namespace rabbet::duck {

Owned<LogicalType, &Api::destroy_logical_type> logical_type(const Type& type);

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

// Writes into one result vector after another.
class VectorOutput final : public Output {
  public:
    explicit VectorOutput(const Type& type, VectorOutput* parent = nullptr);
    void begin(Vector* vector, std::int64_t rows);
    // Hands list sizes and NULLs to DuckDB.
    void finish();

  private:
    void attach(Vector* vector);
    void reserve(std::int64_t capacity) override;
    char* new_block(std::size_t size) override;
    [[nodiscard]] VectorOutput& child_output(std::size_t index) const;

    VectorOutput* parent_;
    Vector* vector_ = nullptr;
};

}  // namespace rabbet::duck
