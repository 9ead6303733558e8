#include "stream/source/table.hpp"

#include <algorithm>

#include "stream/source/arrow_column.hpp"
#include "stream/source/file_source.hpp"

namespace rabbet::stream {
namespace {

// Walks through the batches of a TableScan. Throws Misfit.
class Cursor {
  public:
    Cursor(const Descriptor& descriptor, TableScan& scan)
        : descriptor_(descriptor), spare_(scan.rows), rows_(scan.quick_rows) {
        if (!rows_) rows_ = std::move(spare_);
        read_schema();
    }

    // In the file, of the next row.
    std::int64_t row() const { return row_; }

    // How many rows read() can give at once: 0 at the end.
    std::size_t ready() {
        while (!has_ended_ && row_ >= batch_start_ + batch_->length) fetch();
        return has_ended_ ? 0 : batch_start_ + batch_->length - row_;
    }

    void read(std::size_t element, const Filler& filler) const {
        columns_[element].read(*batch_->children[element], batch_->offset + row_ - batch_start_, filler);
    }

    void skip(std::size_t count) { row_ += static_cast<std::int64_t>(count); }

    // Only at the end.
    void rewind() {
        has_ended_ = false;
        row_ = batch_start_ = 0;
    }

  private:
    void read_schema() {
        const Imported<ArrowSchema> schema = schema_of(rows_);
        if (std::cmp_not_equal(schema->n_children, descriptor_.places().size()))
            throw InternalError("the reader of a TABLEFILE must give one column for each element");
        columns_.clear();
        for (std::size_t element = 0; element < descriptor_.places().size(); ++element)
            columns_.emplace_back(*schema->children[element], descriptor_, element, 1);
    }

    void fetch() {
        batch_start_ += batch_->length;
        batch_ = {};  // it must go before the reader moves on
        try {
            batch_ = next_batch(rows_);
            has_ended_ = !batch_;
        } catch (const Misfit&) {
            if (!spare_) throw;
            rows_ = std::exchange(spare_, {});
            read_schema();
            batch_start_ = 0;
        }
    }

    const Descriptor& descriptor_;
    Imported<ArrowArrayStream> spare_;
    Imported<ArrowArrayStream> rows_;
    std::vector<ArrowColumn> columns_;
    Imported<ArrowArray> batch_;
    std::int64_t batch_start_ = 0;
    std::int64_t row_ = 0;
    bool has_ended_ = false;
};

[[noreturn]] void refuse(const std::string& path, const Misfit& misfit) {
    throw DataError("'" + path + "': " + misfit.what());
}

class TableSource final : public FileSource {
  public:
    TableSource(const Descriptor& descriptor, std::string path, TableScan& scan, Reading reading)
        : FileSource(descriptor, reading.wraps),
          cursor_(descriptor, scan),
          path_(std::move(path)),
          rules_{scan.decimal_mark, reading.bad_tokens == BadTokens::null} {}

    bool runs_when_empty() const override { return false; }

    bool at_end() override {
        try {
            return cursor_.ready() == 0;
        } catch (const Misfit& misfit) {
            refuse(path_, misfit);
        }
    }

  private:
    void fill(Block block, std::size_t& done) override {
        while (done < block.count) {
            if (!at_end()) {
                deliver(block, done, std::min(block.count - done, cursor_.ready()));
            } else if (wraps() && cursor_.row() > 0) {
                cursor_.rewind();
            } else {
                for (std::size_t column = 0; column < block.columns.size(); ++column)
                    set_null(block, column, done);
                return;
            }
        }
    }

    // After a misfit, the later columns are read only up to its row, so the last one is the earliest.
    void deliver(Block block, std::size_t& done, std::size_t count) {
        const Filler filler(descriptor(), block, rules_);
        std::optional<std::string> problem;
        for (std::size_t element = 0; element < block.columns.size(); ++element) {
            try {
                cursor_.read(element, filler.part(done, count));
            } catch (const Misfit& misfit) {
                count = misfit.row.value_or(done) - done;
                problem = misfit.what();
            }
        }
        filler.part(done, count).finish();
        done += count;
        cursor_.skip(count);
        if (problem)
            throw DataError("'" + path_ + "', data row " + std::to_string(cursor_.row() + 1) + ", " +
                            *problem);
    }

    Cursor cursor_;
    std::string path_;
    Filler::Rules rules_;
};

}  // namespace

std::unique_ptr<FileSource> table_source(const Descriptor& descriptor, const std::string& path,
                                         TableScan scan, Reading reading) {
    try {
        return std::make_unique<TableSource>(descriptor, path, scan, reading);
    } catch (const Misfit& misfit) {
        refuse(path, misfit);
    }
}

}  // namespace rabbet::stream
