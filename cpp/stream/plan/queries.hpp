// Generators expanded into single queries, and those put in an order in which they can be checked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stream/rql/syntax.hpp"

namespace rabbet::stream {

// A SELECT, or one member of its family.
struct Query {
    const rql::Select* select = nullptr;
    std::string name;
    std::optional<std::int64_t> member;
    // For each term of FROM, the name of the stream that it stands for, a hidden one included.
    std::vector<std::string> term_names;
};

// These throw CompileError.
std::vector<Query> expand_generators(const rql::Script& script);
// Places in `queries`, each after those that it reads. Checks that every name in a FROM is defined once.
std::vector<std::size_t> producers_first(const rql::Script& script, const std::vector<Query>& queries);
std::int64_t evaluate(const rql::Index& index, std::optional<std::int64_t> member, Location where);

// `right` is empty for an operator with one operand.
std::string hidden_name(const Transform& transform, const std::string& left, const std::string& right);

constexpr int operand_count(StreamOperator kind) {
    if (kind == StreamOperator::copy) return 0;
    return kind == StreamOperator::join || kind == StreamOperator::interleave ? 2 : 1;
}

}  // namespace rabbet::stream
