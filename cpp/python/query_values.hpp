// Python objects as the arguments of a query, and its rows as Python objects. All of it needs the GIL.
#pragma once

#include "duck/sql/stream.hpp"
#include "python/values.hpp"

namespace rabbet::python {

class ArgumentWriter {
  public:
    // An argument that `are_lent` marks is a pair of arrays: a list's elements, and None or their validity.
    ArgumentWriter(const std::string& description, const std::vector<nb::object>& value_types,
                   const std::vector<std::string>& places, std::vector<bool> are_lent);

  private:
    friend class Written;

    const sql::Signature& signature_;
    std::vector<Codec> codecs_;
    std::vector<bool> are_lent_;
};

// A frame with one call's arguments. What they lend must outlive it.
class Written : public sql::Frame::Use {
  public:
    Written(const ArgumentWriter& writer, std::span<PyObject* const> values);
    Written(const ArgumentWriter& writer, const nb::tuple& values)
        : Written(writer, {PySequence_Fast_ITEMS(values.ptr()), values.size()}) {}
};

class RowReader {
  public:
    // `value_types` are those of the last columns. `shape` is tuple, a NamedTuple class, or None for one
    // value.
    RowReader(const std::string& description, const std::vector<nb::object>& value_types, nb::object shape);

    [[nodiscard]] const sql::Signature& signature() const { return signature_; }
    [[nodiscard]] nb::object row(const Column* const* columns, std::int64_t row) const;
    [[nodiscard]] nb::object chunk(const sql::Rest& rest) const;

  private:
    template <class Item>
    nb::object shaped(Item item) const;

    const sql::Signature& signature_;
    std::vector<Codec> codecs_;
    std::vector<nb::object> dtypes_;  // None for a column that comes as a list
    nb::object shape_;
};

}  // namespace rabbet::python
