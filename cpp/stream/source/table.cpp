#include "stream/source/table.hpp"

#include <algorithm>

#include "stream/source/arrow_column.hpp"
#include "stream/source/file_source.hpp"

namespace rabbet::stream {
namespace {

class TableSource final : public FileSource {
  public:
    TableSource(const Descriptor& descriptor, std::string path, Imported<ArrowArrayStream> rows,
                Filler::Rules rules, bool wraps)
        : FileSource(descriptor, wraps), path_(std::move(path)), rows_(std::move(rows)), rules_(rules) {
        const Imported<ArrowSchema> schema = schema_of(rows_);
        if (std::cmp_not_equal(schema->n_children, descriptor.places().size()))
            throw InternalError("the reader of a TABLEFILE must give one column for each element");
        for (std::size_t element = 0; element < descriptor.places().size(); ++element)
            columns_.emplace_back(*schema->children[element], descriptor, element, 1);
    }

    bool at_end() override {
        try {
            while (!has_ended_ && next_ == batch_->length) {
                batch_ = {};  // it must go before the reader moves on
                next_ = 0;
                batch_ = next_batch(rows_);
                has_ended_ = !batch_;
            }
        } catch (const Misfit& misfit) {
            throw DataError("'" + path_ + "': " + misfit.what());
        }
        return has_ended_;
    }

  private:
    void fill(Block block, std::size_t& done) override {
        while (done < block.count) {
            if (!at_end()) {
                deliver(block, done,
                        std::min(block.count - done, static_cast<std::size_t>(batch_->length - next_)));
            } else if (wraps() && row_ > 0) {
                has_ended_ = false;
                row_ = 0;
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
        for (std::size_t index = 0; index < columns_.size(); ++index) {
            try {
                columns_[index].read(*batch_->children[index], batch_->offset + next_,
                                     filler.part(done, count));
            } catch (const Misfit& misfit) {
                count = misfit.row.value_or(done) - done;
                problem = misfit.what();
            }
        }
        filler.part(done, count).finish();
        done += count;
        next_ += static_cast<std::int64_t>(count);
        row_ += count;
        if (problem)
            throw DataError("'" + path_ + "', data row " + std::to_string(row_ + 1) + ", " + *problem);
    }

    std::string path_;
    Imported<ArrowArrayStream> rows_;
    Filler::Rules rules_;
    std::vector<ArrowColumn> columns_;
    Imported<ArrowArray> batch_;
    std::int64_t next_ = 0;  // in the batch
    std::size_t row_ = 0;    // in the file
    bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<FileSource> table_source(const Descriptor& descriptor, const std::string& path,
                                         TableScan scan, Reading reading) {
    Imported rows(scan.rows);
    const Filler::Rules rules{scan.decimal_mark, reading.bad_tokens == BadTokens::null};
    try {
        return std::make_unique<TableSource>(descriptor, path, std::move(rows), rules, reading.wraps);
    } catch (const Misfit& misfit) {
        throw DataError("'" + path + "': " + misfit.what());
    }
}

}  // namespace rabbet::stream
