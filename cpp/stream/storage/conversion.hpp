// Turns the chosen fields of packed records into numbers of one type.
#pragma once

#include "stream/storage/dense.hpp"

namespace rabbet::stream {

class Conversion {
  public:
    // Throws KeyError for an unknown field, and std::invalid_argument for no field or one that holds no
    // numbers.
    Conversion(const Descriptor& descriptor, const FieldNames& fields, DenseType type);

    std::size_t value_count() const { return places_.size(); }
    std::size_t value_bytes() const {
        return type_ == DenseType::float32 || type_ == DenseType::int32 ? 4 : 8;
    }
    std::size_t row_bytes() const { return value_count() * value_bytes(); }

    void operator()(Rows rows, std::byte* output) const;

  private:
    template <class To>
    void convert(Rows rows, To* output) const;
    [[noreturn]] void refuse(const Place& place, const char* content) const;

    const Descriptor& descriptor_;
    DenseType type_;
    std::vector<Place> places_;
    bool flat_ = true;  // the places are the whole record in order, and have one type
};

}  // namespace rabbet::stream
