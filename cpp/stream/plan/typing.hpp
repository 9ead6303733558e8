// The static types of scalar expressions.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "stream/plan/functions.hpp"
#include "stream/rql/syntax.hpp"

namespace rabbet::stream {

inline constexpr std::size_t default_text_width = 32;

constexpr Element scalar(FieldType type) { return {type, traits(type).width}; }
constexpr bool is_float(FieldType type) { return type == FieldType::float32 || type == FieldType::float64; }

Element type_of(const Value& value);
// The higher-ranked one; of two strings the wider.
Element common_type(Element a, Element b);
Element common_type(std::span<const Element> elements);
// Of a reducer or a record window over numbers of this type.
Element reduced_type(Element input);

Field field_of(std::string name, Element element);
std::size_t element_count(std::span<const Field> fields);
std::vector<Element> elements_of(std::span<const Field> fields);

// One of RQL's own functions.
std::optional<Operation> built_in(std::string_view name);

// These throw PlanError.
[[noreturn]] void refuse_unknown(const rql::Term& call, const Functions& registered);
// Operation::call for a registered one.
Operation function_called(const rql::Term& call, const Functions& registered);
Element result_type(const rql::Term& term, Operation operation, Element operand);
Element result_type(const rql::Term& term, Element left, Element right);

}  // namespace rabbet::stream
