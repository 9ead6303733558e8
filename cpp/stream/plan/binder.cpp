#include "stream/plan/binder.hpp"

#include <algorithm>
#include <set>

#include "stream/plan/size.hpp"
#include "stream/plan/typing.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

using Kind = rql::Term::Kind;
using rql::quoted;

// What is known of a value on the stack.
struct Pending {
    Element type;
    bool reads_field = false;
    bool holds_window = false;
};

void check_window(const rql::Term& term, const Pending& operand, const char* refusal) {
    if (refusal) throw CompileError(term.location, refusal);
    if (operand.holds_window) {
        throw CompileError(term.location,
                           "a record window cannot hold another: give the inner one its own SELECT");
    }
    if (!operand.reads_field) throw CompileError(term.location, "a record window must read a field");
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

Program Binder::bind(const rql::Expression& expression, const Context& context) {
    Program program;
    std::vector<Pending> stack;
    for (const rql::Term& term : expression) {
        operations_ += std::max<std::size_t>(term.index.size(), 1);
        check_operation_count(operations_, term.location);
        const Operation operation = term.kind == Kind::call ? function_called(term) : term.operation;
        if (operand_count(operation) == 0) {
            program.push_back(operand(term, context));
            stack.push_back({program.back().result, operation == Operation::element});
            continue;
        }
        Pending top = stack.back();
        stack.pop_back();
        if (operand_count(operation) == 2) {
            const Pending left = stack.back();
            stack.pop_back();
            top = {result_type(term, left.type, top.type), left.reads_field || top.reads_field,
                   left.holds_window || top.holds_window};
        } else {
            top.type = result_type(term, operation, top.type);
        }
        if (operation == Operation::record_window) {
            check_window(term, top, context.window_refusal);
            top.holds_window = true;
        }
        stack.push_back(top);
        program.push_back({operation, top.type, term.number, term.reducer});
    }
    return program;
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
