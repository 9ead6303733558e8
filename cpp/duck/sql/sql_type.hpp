// DuckDB's own types, which are more than those of the type table, and views of their vectors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "duck/api.hpp"
#include "kernel/type.hpp"

namespace rabbet::sql {

enum class Family : std::uint8_t {
    boolean,
    number,   // one of the type table
    decimal,  // HUGEINT too
    text,
    label,  // ENUM
    bytes,
    moment,
    zoned_moment,
    interval,
    list,
    array,
    record,
    other,
};

struct SqlType {
    // Takes over `type`.
    static SqlType of(duck::LogicalType* type);
    static SqlType of(const Type& type);

    // The type of the table that holds its values best. DuckDB casts from that one without loss.
    [[nodiscard]] Type nearest() const;
    [[nodiscard]] bool is(Kind kind) const;
    [[nodiscard]] std::string name() const;

    int id = 0;  // duckdb_type
    Family family = Family::other;
    std::optional<Kind> storage;  // of a number, a decimal, a label or a moment; empty for 128 bits
    int digits = 0;               // of a DECIMAL
    int scale = 0;
    std::int64_t nanoseconds = 0;  // in one unit of a moment
    std::int64_t length = 0;       // of an array
    std::vector<SqlType> children;
    std::vector<std::string> names;  // of a record's fields, or the labels
};

// A flat vector of any type. An array's elements are its one child.
class VectorView : public Column {
  public:
    VectorView(const SqlType& type, duck::Vector* vector);
    VectorView(const VectorView&) = delete;
    VectorView(VectorView&&) = default;
    VectorView& operator=(const VectorView&) = delete;
    VectorView& operator=(VectorView&&) = delete;
    ~VectorView() = default;

  private:
    std::vector<VectorView> owned_children_;
    std::vector<Column*> child_views_;
};

// The position of `name`, as DuckDB compares names: without ASCII case.
std::optional<std::size_t> find_name(const std::vector<std::string>& names, const std::string& name);

}  // namespace rabbet::sql
