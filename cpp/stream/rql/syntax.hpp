// A plan as it was written. Every expression is a list in postfix order, so that no pass needs recursion.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stream/record/declaration.hpp"
#include "stream/rql/operation.hpp"
#include "stream/rql/value.hpp"

namespace rabbet::stream {

// A stream operator with its parameters.
struct Transform {
    StreamOperator kind = StreamOperator::copy;
    Reducer reducer = Reducer::sum;
    Fraction rate;            // r
    std::int64_t step = 0;    // k
    std::int64_t length = 0;  // L, or the N of to_string(function(A) : N)
    // A registered aggregate that reduces in place of `reducer`, and the places of its further arguments
    // among the constants.
    std::string function;
    std::vector<std::int64_t> constants;

    friend bool operator==(const Transform&, const Transform&) = default;
};

struct Directive {
    std::string text;
    Location location;
};

namespace rql {

// What stands between square brackets: whole numbers and `$` under + - *.
struct IndexTerm {
    Operation operation = Operation::constant;  // `variable` is `$`
    std::int64_t number = 0;
};
using Index = std::vector<IndexTerm>;

struct Term {
    enum class Kind : std::uint8_t {
        operation,      // also a constant, a VAR and a record window
        call,           // name(...), name(... : number)
        member_number,  // $
        field,          // name
        stream_field,   // name.field
        indexed,        // name[index]
        each,           // name[_]
    };

    Kind kind = Kind::operation;
    Location location;
    std::string name;  // of an operator too
    Operation operation = Operation::constant;
    Reducer reducer = Reducer::sum;
    std::int64_t number = 0;  // the place of a constant or a VAR in the Script, or a width
    std::string field;
    Index index;
    std::size_t arity = 0;  // of a call
};
using Expression = std::vector<Term>;

struct StreamTerm {
    Location location;
    Transform transform;  // `copy` stands for the stream `name`
    std::string name;
    Index member;  // name[member]
};
using StreamExpression = std::vector<StreamTerm>;

struct Item {
    Expression expression;
    Directive alias;  // AS name
};

struct Declare {
    Declaration declaration;
    Fraction interval;
};

struct Select {
    Declaration declaration;  // without fields
    std::vector<Item> items;  // none for `*`
    Directive star_of;        // the s of `s.*`
    std::int64_t family_size = 0;
    StreamExpression from;
};

struct Rule {
    std::string name;
    Location location;
    std::size_t select = 0;
    Expression condition;
    std::size_t variable = 0;
    Expression value;
};

struct Variable {
    std::string name;
    Value initial;
};

struct Script {
    std::vector<Declare> declares;
    std::vector<Select> selects;
    std::vector<Rule> rules;
    std::vector<Variable> variables;
    std::vector<Value> constants;
    std::optional<Directive> directory;
    StorageKind hidden_storage = StorageKind::standard;
    std::vector<std::string> warnings;
    std::optional<Directive> unsupported;  // the first thing that parses but cannot run
};

}  // namespace rql
}  // namespace rabbet::stream
