// Numbers as a plan writes them, and the typed values that they become.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "stream/record/field.hpp"
#include "stream/record/rational.hpp"

namespace rabbet::stream {

struct Value {
    FieldType type = FieldType::integer;
    double number = 0;  // exact for every numeric type but RATIONAL
    Rational rational;
    std::string text;
    std::optional<double> decimal;  // of a decimal literal without a type, what its digits give as a DOUBLE
};

// The continued fraction of at most 12 terms that stops at a remainder below 1e-6, or where its parts would
// leave int32. There is none for a number beyond int32.
std::optional<Rational> approximate(double number);

namespace rql {

struct Literal {
    bool negative = false;
    std::string digits;       // may hold a decimal point
    std::string denominator;  // the m of n/m, or empty

    // INTEGER, FLOAT or RATIONAL, by its form.
    FieldType natural_type() const;
    // None if the type cannot hold it. Only floats may round.
    std::optional<Value> as(FieldType type) const;
    // For messages, so a long one is cut.
    std::string text() const;
};

}  // namespace rql
}  // namespace rabbet::stream
