// A snapshot of a query's rows, found by their first column. It never changes, so it needs no lock.
#pragma once

#include "duck/sql/prepared.hpp"

namespace rabbet::sql {

// Generated code reads these.
struct IndexContent {
    std::int64_t rows = 0;
    const Column* const* columns = nullptr;
};

class Index : public IndexContent {
  public:
    // The key's type is a single value of 8 bytes or more, or a date or a boolean. Throws SqlError for a
    // key that is there twice.
    Index(const Connection& connection, const std::string& sql, const Arguments& parameters,
          const Signature& signature);

    // The row of the key in row 0 of `key`, or -1.
    [[nodiscard]] std::int64_t find(const Column& key) const noexcept;
    // A key, for messages.
    [[nodiscard]] std::string key_text(const Column& keys, std::int64_t row) const;

  private:
    // How a key leads to its row: by subtraction alone, through a slot for each value, or by hashing.
    enum class Way : std::uint8_t { consecutive, dense, hashed };

    struct Home {
        std::size_t slot;
        std::uint32_t tag;
    };

    void make_slots(std::size_t count);
    void arrange(const std::string& key_name);
    void choose_way();
    [[nodiscard]] std::uint64_t code(const Column& keys, std::int64_t row) const;
    [[nodiscard]] Home home(std::uint64_t code) const;
    [[nodiscard]] std::int64_t row_in(std::size_t slot) const {
        return std::int64_t{slots_[slot] & row_mask_} - 1;
    }
    // The slot that holds the key, or the free one where it belongs.
    [[nodiscard]] std::size_t probe(Home home, std::uint64_t code, const Column& keys,
                                    std::int64_t row) const;

    const Signature& signature_;
    Kind key_kind_;
    Type table_type_;  // a list of rows, since a list's elements can grow
    OwnedColumn table_;
    Way way_ = Way::hashed;
    std::uint64_t least_ = 0;
    // Zero, or a row plus one below a tag: more bits of the hash, which spare most looks at other keys.
    std::vector<std::uint32_t> slots_;
    std::uint32_t row_mask_ = 0;
};

}  // namespace rabbet::sql
