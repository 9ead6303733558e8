// A checked plan: every name resolved, every type and time known.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stream/plan/functions.hpp"
#include "stream/plan/index_map.hpp"
#include "stream/rql/syntax.hpp"

namespace rabbet::stream {

struct Instruction {
    Operation operation = Operation::constant;
    Element result;
    // The place of an element in its record, or of a constant, a VAR or a call in the Plan; a record window's
    // width.
    std::int64_t argument = 0;
    Reducer reducer = Reducer::sum;  // of a record window
};

// One scalar, in postfix order.
using Program = std::vector<Instruction>;

// One use of a registered function.
struct Call {
    std::string name;
    Location location;
    Function::Form form = Function::Form::scalar;
    std::shared_ptr<const Kernel> kernel;
    Element result;
    std::int64_t width = 0;     // of an aggregate's record window
    std::int64_t lookback = 0;  // how many earlier results the record window around it reads
};

struct Operand {
    std::size_t stream = 0;
    Reach reach;
};

struct Stream {
    Declaration declaration;
    bool hidden = false;
    std::size_t statement = 0;  // the place of its DECLARE or query among the others of that kind

    Fraction interval;
    std::int64_t origin = 0;
    std::int64_t tail = 0;
    std::int64_t depth = 1;  // how many of its latest records its consumers need
    std::int64_t held = 0;   // how many zero records a HOLD source yields before it reads its file

    Transform transform;
    Program reduction;  // with transform.function: its further arguments, and then its call
    std::vector<Operand> operands;
    std::vector<Element> from;  // the elements of the FROM record
    std::vector<Program> list;  // reads the FROM record; empty for `*`

    // Whether it keeps more records than the executor does by itself.
    bool needs_sink() const {
        const StorageOptions& storage = declaration.storage;
        return !declaration.declared && (storage.kind != StorageKind::memory || storage.capacity > depth);
    }
};

// Both programs read the stream's output record.
struct Rule {
    std::size_t stream = 0;
    Program condition;
    std::size_t variable = 0;
    Program value;
};

struct Plan {
    std::vector<Stream> streams;  // in execution order, so producers come first
    std::vector<Rule> rules;      // in the order of the text
    std::vector<Call> calls;
    std::vector<Value> constants;
    std::vector<Value> variables;  // as they start
    std::optional<Directive> directory;
    std::vector<std::string> warnings;
};

}  // namespace rabbet::stream
