#include "stream/plan/typing.hpp"

#include <algorithm>
#include <utility>

#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

using rql::quoted;

constexpr std::pair<std::string_view, Operation> functions[] = {
    {"Floor", Operation::floor},
    {"Ceil", Operation::ceil},
    {"round", Operation::round},
    {"trunc", Operation::trunc},
    {"Sqrt", Operation::sqrt},
    {"tan", Operation::tan},
    {"log", Operation::log},
    {"log2", Operation::log2},
    {"sin", Operation::sin},
    {"cos", Operation::cos},
    {"exp", Operation::exp},
    {"Abs", Operation::abs},
    {"isnull", Operation::is_null},
    {"null2zero", Operation::null_to_zero},
    {"IsZero", Operation::is_zero},
    {"IsNonZero", Operation::is_non_zero},
    {"Length", Operation::length},
    {"to_integer", Operation::to_integer},
    {"to_float", Operation::to_float},
    {"to_double", Operation::to_double},
    {"to_string", Operation::to_string},
};

[[noreturn]] void refuse(const rql::Term& term, Element operand, const std::string& advice) {
    throw CompileError(term.location, quoted(term.name) + " does not take " +
                                          std::string(traits(operand.type).name) + "; " + advice);
}

void require_number(const rql::Term& term, Element operand) {
    if (operand.type == FieldType::string) refuse(term, operand, "convert it with to_integer or to_double");
}

Element numeric_result_type(const rql::Term& term, Operation operation, Element operand) {
    require_number(term, operand);
    const bool is_irrational = operation >= Operation::sqrt && operation <= Operation::exp;
    if (is_irrational && operand.type == FieldType::rational)
        refuse(term, operand, "convert it with to_double");
    switch (operation) {
        case Operation::sin:
        case Operation::cos:
        case Operation::exp:
            return scalar(FieldType::float64);
        case Operation::is_zero:
        case Operation::is_non_zero:
            return scalar(FieldType::integer);
        case Operation::record_window:
            return reduced_type(operand);
        default:
            return operand;
    }
}

std::size_t text_width(Element element) { return element.type == FieldType::string ? element.width : 0; }

}  // namespace

Element type_of(const Value& value) {
    return value.type == FieldType::string ? Element{value.type, value.text.size()} : scalar(value.type);
}

Element common_type(Element a, Element b) {
    return std::pair(a.type, a.width) < std::pair(b.type, b.width) ? b : a;
}

Element common_type(std::span<const Element> elements) {
    Element result = elements.front();
    for (const Element element : elements) result = common_type(result, element);
    return result;
}

Element reduced_type(Element input) { return is_float(input.type) ? input : scalar(FieldType::rational); }

Field field_of(std::string name, Element element) {
    if (element.type != FieldType::string) return {std::move(name), element.type};
    return {std::move(name), element.type, element.width == 0 ? default_text_width : element.width};
}

std::size_t element_count(std::span<const Field> fields) {
    std::size_t count = 0;
    for (const Field& field : fields) count += field.element_count();
    return count;
}

std::vector<Element> elements_of(std::span<const Field> fields) {
    std::vector<Element> elements;
    elements.reserve(element_count(fields));
    for (const Field& field : fields) {
        for (std::size_t i = 0; i < field.element_count(); ++i) elements.push_back(field.element());
    }
    return elements;
}

std::optional<Operation> built_in(std::string_view name) {
    for (const auto& [known, operation] : functions) {
        if (rql::equal_in_any_case(known, name)) return operation;
    }
    return {};
}

void refuse_unknown(const rql::Term& call, const Functions& registered) {
    rql::Suggestion suggestion(call.name);
    for (const auto& [key, function] : registered.by_key()) suggestion.consider(function.name);
    for (const auto& [name, operation] : functions) suggestion.consider(name);
    for (const char* reducer : {"SUMC", "AVG", "MIN", "MAX"}) suggestion.consider(reducer);
    throw CompileError(call.location, "there is no function " + quoted(call.name) + suggestion.text());
}

Operation function_called(const rql::Term& call, const Functions& registered) {
    if (registered.find(call.name)) return Operation::call;
    const std::optional<Operation> operation = built_in(call.name);
    if (!operation) refuse_unknown(call, registered);
    if (call.arity != 1) {
        throw RQLSyntaxError(call.location,
                             quoted(call.name) + " takes one argument, not " + std::to_string(call.arity));
    }
    if (call.number == 0 || operation == Operation::to_string) return *operation;
    throw CompileError(call.location,
                       quoted(call.name) + " takes no width; only to_string and aggregates do");
}

Element result_type(const rql::Term& term, Operation operation, Element operand) {
    switch (operation) {
        case Operation::length:
            if (operand.type != FieldType::string) refuse(term, operand, "convert it with to_string");
            return scalar(FieldType::integer);
        case Operation::complement:
            if (operand.type == FieldType::byte || operand.type == FieldType::uint) return operand;
            refuse(term, operand, "it flips the bits of a BYTE or a UINT");
        case Operation::logical_not:
        case Operation::is_null:
        case Operation::to_integer:
            return scalar(FieldType::integer);
        case Operation::to_float:
            return scalar(FieldType::float32);
        case Operation::to_double:
            return scalar(FieldType::float64);
        case Operation::to_string:
            return {FieldType::string,
                    term.number > 0 ? static_cast<std::size_t>(term.number) : default_text_width};
        case Operation::null_to_zero:
            return operand;
        default:
            return numeric_result_type(term, operation, operand);
    }
}

Element result_type(const rql::Term& term, Element left, Element right) {
    if (term.operation >= Operation::equal) return scalar(FieldType::integer);
    const Element common = common_type(common_type(left, right), scalar(FieldType::integer));
    if (term.operation == Operation::add && common.type == FieldType::string) {
        return {FieldType::string, text_width(left) + text_width(right)};
    }
    require_number(term, common);
    return common;
}

}  // namespace rabbet::stream
