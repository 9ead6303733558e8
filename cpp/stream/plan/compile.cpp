#include "stream/plan/compile.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "stream/plan/binder.hpp"
#include "stream/plan/from_record.hpp"
#include "stream/plan/order.hpp"
#include "stream/plan/queries.hpp"
#include "stream/plan/size.hpp"
#include "stream/plan/timing.hpp"
#include "stream/plan/typing.hpp"
#include "stream/rql/parser.hpp"

namespace rabbet::stream {
namespace {

// An operator applied to streams that exist. It becomes a hidden stream when another operator reads it.
struct Application {
    std::string name;
    Location location;
    Transform transform;
    std::vector<std::size_t> operands;
};

// The names of the hidden streams that more than one expression reads.
std::set<std::string_view> shared_terms(const std::vector<Query>& queries) {
    std::map<std::string_view, std::string_view> first_readers;
    std::set<std::string_view> shared;
    for (const Query& query : queries) {
        std::vector<std::string_view> stack;
        for (std::size_t i = 0; i < query.term_names.size(); ++i) {
            const std::string_view reader = query.term_names[i];
            for (int n = operand_count(query.select->from[i].transform.kind); n > 0; --n) {
                if (first_readers.emplace(stack.back(), reader).first->second != reader)
                    shared.insert(stack.back());
                stack.pop_back();
            }
            stack.push_back(reader);
        }
    }
    return shared;
}

std::int64_t lookback(const std::vector<Program>& list, const std::vector<Call>& calls) {
    std::int64_t width = 1;
    for (const Program& program : list) {
        for (const Instruction& instruction : program) {
            if (instruction.operation == Operation::record_window)
                width = std::max(width, instruction.argument);
            if (instruction.operation == Operation::call)
                width = std::max(width, calls[static_cast<std::size_t>(instruction.argument)].width);
        }
    }
    return width - 1;
}

class Compiler {
  public:
    Compiler(const rql::Script& script, const Functions& functions)
        : script_(script),
          queries_(expand_generators(script)),
          shared_(shared_terms(queries_)),
          binder_(plan_, functions) {
        plan_.constants = script.constants;
        for (const rql::Variable& variable : script.variables) plan_.variables.push_back(variable.initial);
        plan_.directory = script.directory;
        plan_.warnings = script.warnings;
    }

    Plan run() {
        const std::vector<std::size_t> order = producers_first(script_, queries_);
        for (const rql::Declare& source : script_.declares) {
            named_[source.declaration.name] = add({.declaration = source.declaration,
                                                   .statement = plan_.streams.size(),
                                                   .interval = source.interval});
        }
        for (const std::size_t query : order) add_query(query);
        if (plan_.streams.empty()) throw CompileError("the plan has no streams: it needs a DECLARE");
        for (const rql::Rule& rule : script_.rules) add_rule(rule);
        put_in_execution_order(plan_);
        set_history(plan_);
        return std::move(plan_);
    }

  private:
    void add_query(std::size_t place) {
        const Query& query = queries_[place];
        const rql::Select& select = *query.select;
        statement_ = place;
        Stream stream = stream_of(outermost(query));
        stream.declaration.name = query.name;
        stream.declaration.storage = select.declaration.storage;
        // The query's own name reaches the FROM record only by index.
        std::vector<Field> star = std::exchange(stream.declaration.fields, {});
        Scope scope(stream, plan_.streams, select.from.back().transform.kind == StreamOperator::interleave);
        if (!select.star_of.text.empty()) scope.require_stream(select.star_of.text, select.star_of.location);
        if (select.items.empty()) {
            stream.declaration.fields = std::move(star);
        } else {
            binder_.bind_list(query, stream, scope);
        }
        set_timing(stream, plan_.streams, lookback(stream.list, plan_.calls));
        stream.declaration.location = select.declaration.location;
        named_[query.name] = add(std::move(stream));
    }

    void add_rule(const rql::Rule& rule) {
        const rql::Select& target = script_.selects[rule.select];
        if (target.family_size > 0) {
            throw CompileError(rule.location,
                               "a rule on a family cannot SET: its members would all write at once");
        }
        plan_.rules.push_back(
            binder_.bind_rule(rule, script_.variables[rule.variable], named_.at(target.declaration.name)));
    }

    Application outermost(const Query& query) {
        std::vector<Application> stack;
        for (std::size_t i = 0; i < query.term_names.size(); ++i) {
            const rql::StreamTerm& term = query.select->from[i];
            Application application{query.term_names[i], term.location, term.transform, {}};
            const auto operands = stack.end() - operand_count(term.transform.kind);
            if (operands == stack.end()) application.operands.push_back(named_.at(application.name));
            for (auto operand = operands; operand != stack.end(); ++operand) {
                application.operands.push_back(as_operand(*operand));
            }
            stack.erase(operands, stack.end());
            stack.push_back(with_shifts_outside(std::move(application)));
        }
        return stack.back();
    }

    // (A>i)#(B>k) becomes (A#B)>(i+k) where both shifts take the same time.
    Application with_shifts_outside(Application application) {
        std::vector<Application> shifts;
        while (interleaves_equal_shifts(application)) {
            const Stream& left = plan_.streams[application.operands[0]];
            const Stream& right = plan_.streams[application.operands[1]];
            const Transform shift{.kind = StreamOperator::shift,
                                  .step = left.transform.step + right.transform.step};
            shifts.push_back({application.name, application.location, shift, {}});
            application.operands = {left.operands[0].stream, right.operands[0].stream};
            application.name =
                hidden_name(application.transform, plan_.streams[application.operands[0]].declaration.name,
                            plan_.streams[application.operands[1]].declaration.name);
        }
        for (; !shifts.empty(); shifts.pop_back()) {
            shifts.back().operands = {as_operand(application)};
            application = shifts.back();
        }
        return application;
    }

    bool interleaves_equal_shifts(const Application& application) const {
        if (application.transform.kind != StreamOperator::interleave) return false;
        const Stream& left = plan_.streams[application.operands[0]];
        const Stream& right = plan_.streams[application.operands[1]];
        const auto is_own_shift = [this](const Stream& stream) {
            return stream.hidden && stream.transform.kind == StreamOperator::shift &&
                   !shared_.contains(stream.declaration.name);
        };
        return &left != &right && is_own_shift(left) && is_own_shift(right) &&
               left.interval * left.transform.step == right.interval * right.transform.step;
    }

    std::size_t as_operand(const Application& application) {
        if (application.transform.kind == StreamOperator::copy) return application.operands.front();
        // The name spells out the operator and its parameters, but not where one operand's name ends.
        const auto [entry, is_new] = hidden_.try_emplace({application.name, application.operands});
        if (!is_new) return entry->second;
        Stream stream = stream_of(application);
        stream.hidden = true;
        stream.declaration.storage.kind = script_.hidden_storage;
        set_timing(stream, plan_.streams, 0);
        return entry->second = add(std::move(stream));
    }

    Stream stream_of(const Application& application) {
        Stream stream;
        stream.statement = statement_;
        stream.declaration.name = application.name;
        stream.declaration.location = application.location;
        stream.transform = application.transform;
        for (const std::size_t operand : application.operands) stream.operands.push_back({operand});
        stream.declaration.fields = stream.transform.function.empty()
                                        ? from_fields(stream, plan_.streams)
                                        : std::vector{binder_.bind_reduction(stream)};
        stream.from = elements_of(stream.declaration.fields);
        return stream;
    }

    std::size_t add(Stream stream) {
        const Declaration& declaration = stream.declaration;
        check_stream_count(plan_.streams.size() + 1, declaration.location);
        check_record_size(declaration);
        elements_ += element_count(declaration.fields);
        check_element_count(elements_, declaration.location);
        for (const Operand& operand : stream.operands) {
            elements_read_ += element_count(plan_.streams[operand.stream].declaration.fields);
        }
        elements_read_ += stream.from.size();
        check_elements_read(elements_read_, declaration.location);
        plan_.streams.push_back(std::move(stream));
        return plan_.streams.size() - 1;
    }

    const rql::Script& script_;
    std::vector<Query> queries_;
    std::set<std::string_view> shared_;
    Plan plan_;
    Binder binder_;
    std::map<std::string_view, std::size_t> named_;
    std::map<std::pair<std::string, std::vector<std::size_t>>, std::size_t> hidden_;
    std::size_t statement_ = 0;
    std::size_t elements_ = 0;
    std::size_t elements_read_ = 0;
};

}  // namespace

Plan compile(std::string_view text, const Functions& functions) {
    const rql::Script script = rql::parse(text);
    if (script.unsupported) {
        throw CompileError(script.unsupported->location,
                           script.unsupported->text + " is not available in an embedded engine");
    }
    return Compiler(script, functions).run();
}

}  // namespace rabbet::stream
