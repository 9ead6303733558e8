#include "stream/plan/queries.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "stream/plan/size.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

using rql::quoted;

constexpr std::size_t longest_hidden_name = 200;

std::string operator_word(const Transform& transform) {
    constexpr const char* reducers[] = {"MIN", "MAX", "AVG", "SUM"};
    switch (transform.kind) {
        case StreamOperator::join:
            return "ADD";
        case StreamOperator::interleave:
            return "HASH";
        case StreamOperator::first_part:
            return "DEHASH_DIV";
        case StreamOperator::second_part:
            return "DEHASH_MOD";
        case StreamOperator::shift:
            return "TIMEMOVE";
        case StreamOperator::resample:
            return "SUBTRACT";
        case StreamOperator::window:
            return "AGSE";
        default:
            break;
    }
    if (transform.function.empty()) return reducers[static_cast<std::size_t>(transform.reducer)];
    return "CALL";
}

std::string arguments(const Transform& transform, const std::string& left, const std::string& right) {
    const std::string step = std::to_string(transform.step);
    const std::string rate =
        std::to_string(transform.rate.numerator()) + "_" + std::to_string(transform.rate.denominator());
    switch (transform.kind) {
        case StreamOperator::first_part:
        case StreamOperator::second_part:
            return left + "_" + rate;
        case StreamOperator::shift:
            return step + "_" + left;
        case StreamOperator::resample:
            return rate + "_" + left;
        case StreamOperator::window:
            return step + (transform.length < 0 ? "_N" : "_") + std::to_string(std::abs(transform.length)) +
                   "_" + left;
        default:
            break;
    }
    if (transform.function.empty()) return right.empty() ? left : left + "_" + right;
    std::string call = transform.function;
    for (const std::int64_t place : transform.constants) call += "_C" + std::to_string(place);
    if (transform.length > 0) call += "_" + std::to_string(transform.length);
    return call + "_" + left;
}

// 64-bit FNV-1a, in hexadecimal.
std::string digest(const std::string& text) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    std::string digits;
    for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[(hash >> shift) & 15];
    return digits;
}

std::string member_name(const std::string& family, std::int64_t member) {
    return family + "$" + std::to_string(member);
}

bool holds_member_number(const rql::Index& index) {
    return std::ranges::any_of(index,
                               [](rql::IndexTerm term) { return term.operation == Operation::variable; });
}

void check_generator(const rql::Select& select) {
    const Declaration& declaration = select.declaration;
    if (!declaration.storage.file.empty()) {
        throw CompileError(declaration.location,
                           "a generator cannot have FILE: its streams would share the file");
    }
    for (const rql::StreamTerm& term : select.from) {
        if (holds_member_number(term.member)) return;
    }
    for (const rql::Item& item : select.items) {
        for (const rql::Term& term : item.expression) {
            if (term.kind == rql::Term::Kind::member_number || holds_member_number(term.index)) return;
        }
    }
    throw CompileError(declaration.location, "the generator " + quoted(declaration.name) +
                                                 " does not use '$', so its streams would all be the same");
}

std::vector<std::string> name_terms(const Query& query) {
    std::vector<std::string> names;
    std::vector<std::string> stack;
    for (const rql::StreamTerm& term : query.select->from) {
        const int operands = operand_count(term.transform.kind);
        std::string right;
        if (operands == 2) {
            right = std::move(stack.back());
            stack.pop_back();
        }
        if (operands > 0) {
            stack.back() = hidden_name(term.transform, stack.back(), right);
        } else if (term.member.empty()) {
            stack.push_back(term.name);
        } else {
            stack.push_back(member_name(term.name, evaluate(term.member, query.member, term.location)));
        }
        names.push_back(stack.back());
    }
    return names;
}

class DependencyWalk {
  public:
    DependencyWalk(const rql::Script& script, const std::vector<Query>& queries)
        : queries_(queries), states_(queries.size(), State::new_query) {
        for (const rql::Declare& source : script.declares) {
            define(source.declaration.name, source.declaration.location, std::nullopt);
        }
        for (std::size_t i = 0; i < queries.size(); ++i) {
            define(queries[i].name, queries[i].select->declaration.location, i);
        }
    }

    std::vector<std::size_t> order() {
        for (std::size_t root = 0; root < queries_.size(); ++root) {
            if (states_[root] == State::new_query) enter(root);
            while (!path_.empty()) step();
        }
        return std::move(order_);
    }

  private:
    enum class State : std::uint8_t { new_query, on_path, done };

    struct Visit {
        std::size_t query;
        std::size_t next_term = 0;
    };

    void define(std::string_view name, Location where, std::optional<std::size_t> query) {
        if (!defined_.emplace(name, query).second)
            throw CompileError(where, "two streams are named " + quoted(name));
    }

    void enter(std::size_t query) {
        states_[query] = State::on_path;
        path_.push_back({query});
    }

    void step() {
        Visit& visit = path_.back();
        const Query& query = queries_[visit.query];
        if (visit.next_term == query.term_names.size()) {
            states_[visit.query] = State::done;
            order_.push_back(visit.query);
            path_.pop_back();
            return;
        }
        const rql::StreamTerm& term = query.select->from[visit.next_term];
        const std::string& name = query.term_names[visit.next_term++];
        if (term.transform.kind != StreamOperator::copy) return;
        const std::optional<std::size_t> producer = find(name, term.location);
        if (!producer || states_[*producer] == State::done) return;
        if (states_[*producer] == State::on_path) {
            throw CompileError(term.location, quoted(query.name) + " depends on itself through " +
                                                  quoted(name) + "; feed a result back with a VAR");
        }
        enter(*producer);
    }

    std::optional<std::size_t> find(const std::string& name, Location where) const {
        if (const auto found = defined_.find(name); found != defined_.end()) return found->second;
        if (defined_.contains(member_name(name, 0))) {
            throw CompileError(where, quoted(name) + " is a family: name a member, such as " + name + "[0]");
        }
        rql::Suggestion suggestion(name);
        for (const auto& [known, query] : defined_) suggestion.consider(known);
        throw CompileError(where, "there is no stream " + quoted(name) + suggestion.text());
    }

    const std::vector<Query>& queries_;
    std::map<std::string_view, std::optional<std::size_t>> defined_;  // a source has no query
    std::vector<State> states_;
    std::vector<Visit> path_;
    std::vector<std::size_t> order_;
};

}  // namespace

std::vector<Query> expand_generators(const rql::Script& script) {
    std::vector<Query> queries;
    std::size_t terms = 0;
    for (const rql::Select& select : script.selects) {
        const Declaration& declaration = select.declaration;
        if (select.family_size > 0) check_generator(select);
        const std::int64_t members = std::max<std::int64_t>(select.family_size, 1);
        check_stream_count(queries.size() + static_cast<std::size_t>(members), declaration.location);
        for (const rql::StreamTerm& term : select.from) {
            terms += (1 + term.member.size()) * static_cast<std::size_t>(members);
        }
        check_operation_count(terms, declaration.location);
        for (std::int64_t member = 0; member < members; ++member) {
            Query query = select.family_size > 0
                              ? Query{&select, member_name(declaration.name, member), member}
                              : Query{&select, declaration.name};
            query.term_names = name_terms(query);
            queries.push_back(std::move(query));
        }
    }
    return queries;
}

std::vector<std::size_t> producers_first(const rql::Script& script, const std::vector<Query>& queries) {
    return DependencyWalk(script, queries).order();
}

std::int64_t evaluate(const rql::Index& index, std::optional<std::int64_t> member, Location where) {
    std::vector<std::int64_t> stack;
    for (const rql::IndexTerm term : index) {
        if (term.operation == Operation::constant) {
            stack.push_back(term.number);
        } else if (term.operation == Operation::variable) {
            if (!member) throw CompileError(where, "'$' can stand only in a generator: STREAM name[N]");
            stack.push_back(*member);
        } else {
            const std::int64_t right = term.operation == Operation::subtract ? -stack.back() : stack.back();
            stack.pop_back();
            stack.back() =
                term.operation == Operation::multiply ? stack.back() * right : stack.back() + right;
            if (std::abs(stack.back()) > INT32_MAX)
                throw CompileError(where, "this index does not fit INTEGER");
        }
    }
    return stack.back();
}

std::string hidden_name(const Transform& transform, const std::string& left, const std::string& right) {
    const std::string prefix = "STREAM_" + operator_word(transform) + "_";
    const std::string name = prefix + arguments(transform, left, right);
    return name.size() <= longest_hidden_name ? name : prefix + "x" + digest(name);
}

}  // namespace rabbet::stream
