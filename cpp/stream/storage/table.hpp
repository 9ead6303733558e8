// A snapshot as a table in Arrow's format: its fields, then record_index and record_time.
#pragma once

#include "stream/storage/arrow_fields.hpp"
#include "stream/storage/dense.hpp"
#include "stream/storage/snapshot.hpp"

namespace rabbet::stream {

class RecordTable final : public TableSnapshot {
  public:
    using Columns = std::vector<std::size_t>;

    explicit RecordTable(Snapshot snapshot, Rationals rationals = Rationals::exact);

    // SQL ignores the case of letters, so here a name that repeats an earlier one in any case gets a number.
    // The rows are those that the stream retained.
    TableShape shape() const override;
    // Its batches stay in the processor's cache.
    std::unique_ptr<BatchReader> reader(const Columns& columns) const override;

    // By default the fields. Throws KeyError for an unknown name, and std::invalid_argument for none.
    Columns columns(const FieldNames& names) const;
    ArrowType schema(const Columns& columns) const;
    // All rows in as few batches as Arrow's strings allow, and in at least one.
    std::vector<ArrowValues> batches(const Columns& columns) const;

  private:
    class Reader;

    struct Field {
        std::size_t entry;
        std::size_t offset;
    };

    ArrowType type_of(std::size_t column, std::string name) const;

    Snapshot snapshot_;
    Rationals rationals_;
    std::vector<Field> fields_;
    std::vector<std::string> names_;
};

}  // namespace rabbet::stream
