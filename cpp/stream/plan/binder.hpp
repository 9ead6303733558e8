// From expressions as written to typed programs.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "stream/plan/queries.hpp"
#include "stream/plan/scope.hpp"

namespace rabbet::stream {

// Throws CompileError.
class Binder {
  public:
    // The plan has its constants and variables; the values of `$` are added.
    explicit Binder(Plan& plan) : plan_(plan) {}

    // Sets the stream's list and fields.
    void bind_list(const Query& query, Stream& stream, Scope& scope);
    // The plan has all its streams.
    Rule bind_rule(const rql::Rule& rule, const rql::Variable& variable, std::size_t stream);

  private:
    struct Context {
        Scope& scope;
        std::optional<std::int64_t> member;
        std::size_t repetition = 0;  // the value of `_`
        const char* window_refusal = nullptr;
    };

    Program bind(const rql::Expression& expression, const Context& context);
    Instruction operand(const rql::Term& term, const Context& context);

    Plan& plan_;
    std::map<std::size_t, Scope> rule_scopes_;  // by stream
    std::size_t operations_ = 0;
};

}  // namespace rabbet::stream
