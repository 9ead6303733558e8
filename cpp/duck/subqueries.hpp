// Where a correlated subquery has no rows, DuckDB 1.5 does not ask its aggregate for a result: a left join
// leaves NULL in its place. This puts the result of no rows there, by changing the plan. Like layout.hpp, it
// rests on private layouts, checked against DuckDB 1.5.0 and 1.5.6.
#pragma once

#include "duck/layout.hpp"
#include "duck/values.hpp"

namespace rabbet::duck {

struct EmptyResult {
    OwnedValue value;  // null to leave the NULL
    Owned<LogicalType, &Api::destroy_logical_type> type;
};

// What is to stand for a NULL from any of the database's aggregates in such a subquery. It may throw.
using StandIn = EmptyResult (*)(AggregateFunction* function);

// For all later queries on the session's database. Callers take turns.
void fill_empty_subqueries(const Session& session, StandIn stand_in);

}  // namespace rabbet::duck
