// The types of a call's arguments or of a result's columns, and room for one call's arguments.
#pragma once

#include <span>

#include "duck/sql/sql_type.hpp"
#include "kernel/output.hpp"

namespace rabbet::sql {

struct Signature {
    // The one signature with this description, which lasts as long as the process. A description has four
    // words for each type, and then its children's: its kind's number, 1 if optional, its name as a field
    // or "-", and its number of children. The first type is the record of all columns.
    static const Signature& named(const std::string& description);

    Type row;  // a column without a field name goes by position
    std::vector<SqlType> sql_types;
    bool is_fixed_width = true;
    std::size_t number = 0;
};

// Some of the arguments of a call, each as row 0 of a column.
struct Arguments {
    [[nodiscard]] std::size_t size() const { return types.size(); }
    [[nodiscard]] Arguments after(std::size_t count) const {
        return {types.subspan(count), sql_types.subspan(count), columns + count};
    }
    // Empty for NULL.
    [[nodiscard]] std::string text(std::size_t index) const;

    std::span<const Type> types;
    std::span<const SqlType> sql_types;
    const Column* const* columns;
};

// A record of one row. Each thread keeps its frames, so that a call need not allocate.
class Frame {
  public:
    // A blank frame, which is the caller's until this thread asks again, or while a Use of it lasts.
    static Frame& blank(const Signature& signature);

    explicit Frame(const Signature& signature);
    [[nodiscard]] Output& record() { return record_; }

    // Makes a list of the caller's own elements, which must stay while the frame is in use.
    static void lend(Column& list, const void* data, const ValidityWord* validity, std::int64_t length);

    class Use {
      public:
        explicit Use(Frame& frame) : frame_(frame) { frame_.is_in_use_ = true; }
        Use(const Use&) = delete;
        Use& operator=(const Use&) = delete;
        ~Use();

        [[nodiscard]] Frame& frame() const { return frame_; }
        [[nodiscard]] Arguments arguments() const {
            const Signature& signature = frame_.signature_;
            return {signature.row.children, signature.sql_types, frame_.record_.children};
        }

      private:
        Frame& frame_;
    };

  private:
    const Signature& signature_;
    OwnedColumn record_;
    bool is_in_use_ = false;
    std::unique_ptr<Frame> inner_;  // for a call that is made during this one
};

}  // namespace rabbet::sql
