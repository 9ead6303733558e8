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
    // The plan has its constants and variables; the values of `$` and the calls are added.
    Binder(Plan& plan, const Functions& functions) : plan_(plan), functions_(functions) {}

    // For a FROM with a registered aggregate: sets the stream's reduction, and returns its one field.
    Field bind_reduction(Stream& stream);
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

    // What is known of a value on the stack.
    struct Pending {
        Element type;
        std::size_t start = 0;  // of its instructions
        bool reads_field = false;
        bool reads_variable = false;
        bool holds_window = false;

        void include(const Pending& other);
    };

    Program bind(const rql::Expression& expression, const Context& context);
    Instruction operand(const rql::Term& term, const Context& context);
    // Appends the call to the program, which ends with its arguments.
    Pending call(const rql::Term& term, std::span<const Pending> arguments, std::size_t text_width,
                 Program& program);
    void enclose_in_window(const rql::Term& term, Pending& operand, const Context& context,
                           const Program& program);

    Plan& plan_;
    const Functions& functions_;
    std::map<std::size_t, Scope> rule_scopes_;  // by stream
    std::size_t operations_ = 0;
};

}  // namespace rabbet::stream
