#include "stream/plan/binder.hpp"

#include <algorithm>
#include <set>

#include "stream/plan/overloads.hpp"
#include "stream/plan/size.hpp"
#include "stream/plan/typing.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

using Kind = rql::Term::Kind;
using rql::quoted;

// The width of the to_string that takes this term's value, or 0.
std::size_t text_width_around(const rql::Term& term, const rql::Expression& expression) {
    if (&term == &expression.back()) return 0;
    const rql::Term& next = *std::next(&term);
    if (next.kind != Kind::call || built_in(next.name) != Operation::to_string) return 0;
    return next.number > 0 ? static_cast<std::size_t>(next.number) : default_text_width;
}

void check_width(const rql::Term& term, const Function& function) {
    const bool is_scalar = function.form == Function::Form::scalar;
    if (is_scalar == (term.number == 0)) return;
    throw CompileError(
        term.location,
        quoted(term.name) + (is_scalar ? " is no aggregate, so it takes no width"
                                       : " is an aggregate, so it needs a window: write " + term.name +
                                             "(x : 30), or FROM " + term.name + "(s@(1,30))"));
}

// How often `[_]` repeats the expression, if it occurs.
std::optional<std::size_t> repetitions(const rql::Expression& expression, Scope& scope) {
    std::optional<std::size_t> count;
    for (const rql::Term& term : expression) {
        if (term.kind == Kind::each) count = std::min(count.value_or(SIZE_MAX), scope.each(term).width);
    }
    return count;
}

}  // namespace

void Binder::bind_list(const Query& query, Stream& stream, Scope& scope) {
    Context context{scope, query.member};
    if (stream.transform.kind != StreamOperator::copy) {
        context.window_refusal = "a record window needs a FROM that is one plain stream";
    }
    std::vector<Field> fields;
    std::set<std::string> names;
    for (const rql::Item& item : query.select->items) {
        const std::optional<std::size_t> count = repetitions(item.expression, scope);
        for (context.repetition = 0; context.repetition < count.value_or(1); ++context.repetition) {
            stream.list.push_back(bind(item.expression, context));
            std::string name = item.alias.text + (count ? "_" + std::to_string(context.repetition) : "");
            if (item.alias.text.empty()) name = query.name + "_" + std::to_string(fields.size());
            if (!names.insert(name).second) {
                throw CompileError(item.expression.front().location, "two fields are named " + quoted(name));
            }
            fields.push_back(field_of(std::move(name), stream.list.back().back().result));
            check_element_count(fields.size(), stream.declaration.location);
        }
    }
    stream.declaration.fields = std::move(fields);
}

Rule Binder::bind_rule(const rql::Rule& rule, const rql::Variable& variable, std::size_t stream) {
    Scope& scope = rule_scopes_.try_emplace(stream, plan_.streams[stream]).first->second;
    for (const rql::Expression* expression : {&rule.condition, &rule.value}) {
        const auto each = std::ranges::find(*expression, Kind::each, &rql::Term::kind);
        if (each != expression->end()) throw CompileError(each->location, "a rule cannot hold [_]");
    }
    const Context context{.scope = scope, .window_refusal = "a rule cannot hold a record window"};
    Rule bound{stream, bind(rule.condition, context), rule.variable, bind(rule.value, context)};
    const FieldType type = bound.value.back().result.type;
    if (type != variable.initial.type) {
        throw CompileError(rule.value.front().location,
                           "?" + variable.name + " is " + std::string(traits(variable.initial.type).name) +
                               ", but this expression is " + std::string(traits(type).name) +
                               "; SET converts only a lone number");
    }
    return bound;
}

Field Binder::bind_reduction(Stream& stream) {
    const Transform& transform = stream.transform;
    const rql::Term term{.location = stream.declaration.location, .name = transform.function};
    const Function* function = functions_.find(term.name);
    if (!function && !built_in(term.name)) refuse_unknown(term, functions_);
    if (!function || function->form == Function::Form::scalar) {
        throw CompileError(
            term.location,
            quoted(term.name) + " is no aggregate, so it stands in the SELECT list, not in FROM");
    }
    const Declaration& operand = plan_.streams[stream.operands.front().stream].declaration;
    Program program{{Operation::element, common_type(elements_of(operand.fields))}};
    for (const std::int64_t place : transform.constants) {
        program.push_back(
            {Operation::constant, type_of(plan_.constants[static_cast<std::size_t>(place)]), place});
    }
    std::vector<Pending> arguments;
    for (const Instruction& instruction : program)
        arguments.push_back({instruction.result, arguments.size()});
    const Element result = call(term, arguments, static_cast<std::size_t>(transform.length), program).type;
    if (transform.length > 0 && result.type != FieldType::string) {
        throw CompileError(term.location,
                           quoted(term.name) + " returns no text, so to_string stands in the SELECT list");
    }
    stream.reduction.assign(program.begin() + 1, program.end());
    return field_of(function->name, result);
}

void Binder::Pending::include(const Pending& other) {
    start = std::min(start, other.start);
    reads_field = reads_field || other.reads_field;
    reads_variable = reads_variable || other.reads_variable;
    holds_window = holds_window || other.holds_window;
}

Program Binder::bind(const rql::Expression& expression, const Context& context) {
    Program program;
    std::vector<Pending> stack;
    for (const rql::Term& term : expression) {
        operations_ += std::max<std::size_t>(term.index.size(), 1);
        check_operation_count(operations_, term.location);
        const Operation operation =
            term.kind == Kind::call ? function_called(term, functions_) : term.operation;
        if (operation == Operation::call) {
            check_width(term, *functions_.find(term.name));
            const Pending result =
                call(term, std::span(stack).last(term.arity), text_width_around(term, expression), program);
            stack.resize(stack.size() - term.arity);
            stack.push_back(result);
            if (term.number > 0) enclose_in_window(term, stack.back(), context, program);
            continue;
        }
        if (operand_count(operation) == 0) {
            program.push_back(operand(term, context));
            stack.push_back({program.back().result, program.size() - 1, operation == Operation::element,
                             operation == Operation::variable});
            continue;
        }
        Pending top = stack.back();
        stack.pop_back();
        if (operand_count(operation) == 2) {
            top.type = result_type(term, stack.back().type, top.type);
            top.include(stack.back());
            stack.pop_back();
        } else {
            top.type = result_type(term, operation, top.type);
        }
        program.push_back({operation, top.type, term.number, term.reducer});
        if (operation == Operation::record_window) enclose_in_window(term, top, context, program);
        stack.push_back(top);
    }
    return program;
}

Binder::Pending Binder::call(const rql::Term& term, std::span<const Pending> arguments,
                             std::size_t text_width, Program& program) {
    Pending result{.start = program.size()};
    std::vector<ArgumentType> types;
    std::vector<std::optional<double>> decimals(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::size_t end = i + 1 < arguments.size() ? arguments[i + 1].start : program.size();
        if (program[end - 1].operation == Operation::constant)
            decimals[i] = plan_.constants[static_cast<std::size_t>(program[end - 1].argument)].decimal;
        types.push_back({arguments[i].type.type, decimals[i].has_value()});
        result.include(arguments[i]);
    }
    Call& call =
        plan_.calls.emplace_back(resolve(*functions_.find(term.name), types, text_width, term.location));
    call.width = term.number;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::optional<double> decimal = decimals[i];
        if (!decimal || !takes_double(call, i)) continue;
        program[arguments[i].start] = {Operation::constant, scalar(FieldType::float64),
                                       std::ssize(plan_.constants)};
        plan_.constants.push_back({FieldType::float64, *decimal});
    }
    result.type = call.result;
    program.push_back({Operation::call, call.result, std::ssize(plan_.calls) - 1});
    return result;
}

// The program ends with the window's own instruction.
void Binder::enclose_in_window(const rql::Term& term, Pending& operand, const Context& context,
                               const Program& program) {
    if (context.window_refusal) throw CompileError(term.location, context.window_refusal);
    if (operand.holds_window) {
        throw CompileError(term.location,
                           "a record window cannot hold another: give the inner one its own SELECT");
    }
    if (!operand.reads_field) throw CompileError(term.location, "a record window must read a field");
    if (operand.reads_variable) throw CompileError(term.location, "a VAR cannot stand in a record window");
    operand.holds_window = true;
    for (std::size_t i = operand.start; i + 1 < program.size(); ++i) {
        if (program[i].operation == Operation::call)
            plan_.calls[static_cast<std::size_t>(program[i].argument)].lookback = term.number - 1;
    }
}

Instruction Binder::operand(const rql::Term& term, const Context& context) {
    Scope& scope = context.scope;
    const auto element = [&scope](std::size_t place) {
        return Instruction{Operation::element, scope.elements()[place], static_cast<std::int64_t>(place)};
    };
    switch (term.kind) {
        case Kind::field:
            return element(scope.field(term));
        case Kind::stream_field:
            return element(scope.stream_field(term));
        case Kind::indexed:
            return element(scope.indexed(term, evaluate(term.index, context.member, term.location)));
        case Kind::each:
            return element(scope.each(term).offset + context.repetition);
        case Kind::member_number: {
            const std::int64_t member = evaluate({{Operation::variable}}, context.member, term.location);
            plan_.constants.push_back({FieldType::integer, static_cast<double>(member)});
            return {Operation::constant, scalar(FieldType::integer), std::ssize(plan_.constants) - 1};
        }
        default:
            break;
    }
    const std::vector<Value>& values =
        term.operation == Operation::constant ? plan_.constants : plan_.variables;
    const Element type = type_of(values[static_cast<std::size_t>(term.number)]);
    if (type.width > max_field_bytes) {
        throw CompileError(term.location,
                           "a string may take at most " + std::to_string(max_field_bytes) + " bytes");
    }
    return {term.operation, type, term.number};
}

}  // namespace rabbet::stream
