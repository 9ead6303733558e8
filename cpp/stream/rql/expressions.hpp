// The grammars of scalar and stream expressions.
#pragma once

#include <string>
#include <vector>

#include "stream/rql/reader.hpp"
#include "stream/rql/syntax.hpp"

namespace rabbet::stream::rql {

// The values of literals are added to `constants`.
Expression parse_expression(Reader& reader, std::vector<Value>& constants);
Expression parse_condition(Reader& reader, std::vector<Value>& constants);

// Each postfix reducer adds a warning.
StreamExpression parse_stream_expression(Reader& reader, std::vector<Value>& constants,
                                         std::vector<std::string>& warnings);

}  // namespace rabbet::stream::rql
