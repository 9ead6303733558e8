// RQL's scalar operations as nodes. A RATIONAL made from two INTEGERs is reduced only if it is really read.
#pragma once

#include <optional>

#include "stream/exec/graph.hpp"
#include "stream/rql/operation.hpp"

namespace rabbet::stream::exec {

inline FieldType type_of(View view) { return view.node->element.type; }

class Scalars {
  public:
    explicit Scalars(Graph& graph) : graph_(graph) {}

    View convert(View value, Element target);
    View convert(View value, FieldType target);
    // `denominator` is positive wherever `numerator` is not NULL.
    View fraction(View numerator, View denominator);
    // The INTEGER that a RATIONAL is sure to equal, or else the value itself.
    static View simplest(View value);
    // The INTEGER 1 or 0, or NULL.
    View truth(View value);

    // A string keeps all its bytes, up to `text_limit`.
    View unary(Operation operation, View value, std::size_t text_limit = SIZE_MAX);
    View binary(Operation operation, View left, View right, std::size_t text_limit = SIZE_MAX);

  private:
    struct Ratio {
        View numerator;
        View denominator;
    };

    static std::optional<Ratio> ratio_of(View value);
    View convert_once(View value, Element target);
    View convert_number(View value, FieldType target);
    View to_text(View value, std::size_t limit);
    View through_double(Loop loop, FieldType result, View left, std::optional<View> right = {});
    View arithmetic(Operation operation, FieldType type, View left, View right);
    std::optional<View> unreduced(Operation operation, View left, View right);
    View power(FieldType type, View base, View exponent);
    View compare(Operation operation, FieldType type, View left, View right);

    Graph& graph_;
};

}  // namespace rabbet::stream::exec
