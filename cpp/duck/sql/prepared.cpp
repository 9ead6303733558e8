#include "duck/sql/prepared.hpp"

#include "duck/values.hpp"

namespace rabbet::sql {

const char* c_text(const std::string& sql) {
    if (sql.find('\0') != std::string::npos) throw SqlError("SQL and names cannot hold a NUL character");
    return sql.c_str();
}

Prepared::Prepared(Turn& turn, const std::string& sql) {
    duck::PreparedStatement* handle = nullptr;
    const duck::Outcome outcome = api().prepare(turn.free_connection(), c_text(sql), &handle);
    handle_.reset(handle);
    if (outcome != duck::Outcome::success) turn.fail(api().prepare_error(handle));
}

void Prepared::run(Turn& turn, const Arguments& parameters, Result& result, bool is_streamed) {
    if (parameters.size() != parameter_count()) {
        throw SqlError("the query takes " + counted(parameter_count(), "parameter") + ", not " +
                       std::to_string(parameters.size()));
    }
    turn.free_connection();
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const Type& type = parameters.types[i];
        const duck::OwnedValue value = duck::value_at(type, *parameters.columns[i], 0);
        if (!value) throw SqlError("DuckDB refuses a parameter's value of type " + type.sql());
        api().bind_value(handle_.get(), i + 1, value.get());
    }
    check_interrupt();  // a new query forgets that it was interrupted
    const duck::Outcome outcome = is_streamed ? turn.loan().start_streaming(handle_.get(), result.handle())
                                              : api().execute_prepared(handle_.get(), result.handle());
    api().clear_bindings(handle_.get());
    result.check(turn, outcome);
}

std::int64_t Prepared::execute(Turn& turn, const Arguments& parameters) {
    Result result(turn);
    run(turn, parameters, result, false);
    return result.changed_rows(api().prepared_statement_type(handle_.get()));
}

void Prepared::start(Turn& turn, const Arguments& parameters, Result& result) {
    run(turn, parameters, result, true);
}

}  // namespace rabbet::sql
