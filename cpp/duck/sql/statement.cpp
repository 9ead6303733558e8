#include "duck/sql/statement.hpp"

#include <sstream>

namespace rabbet::sql {

namespace {

bool is_rollback(const std::string& sql) {
    std::string word;
    std::istringstream(sql) >> word;
    return find_name({"rollback", "abort"}, word.substr(0, word.find(';'))).has_value();
}

// Such as "INSERT INTO t VALUES ($1, $2)". It names only its table, whose changes DuckDB notices, and
// planning it again would take most of its time.
bool is_plain_insert(const std::string& sql) {
    std::string verb;
    std::string into;
    std::string table;
    std::string rest;
    std::istringstream words(sql);
    std::getline(words >> verb >> into >> table >> std::ws, rest, '\0');
    const std::string values = "values";
    return find_name({"insert"}, verb) && find_name({"into"}, into) && table.find('(') == std::string::npos &&
           find_name({values}, rest.substr(0, values.size())) &&
           rest.find_first_not_of("$?0123456789(),; \t\r\n", values.size()) == std::string::npos;
}

}  // namespace

std::int64_t execute(const Connection& connection, const std::string& sql, const Arguments& parameters) {
    Turn turn(connection);
    turn.flush_all(is_rollback(sql));
    if (parameters.size() != 0) return Prepared(turn, sql).execute(turn, parameters);
    Result result(turn);
    result.check(turn, api().query(turn.free_connection(), c_text(sql), result.handle()));
    return result.changed_rows(api().result_statement_type(*result.handle()));
}

void flush_before(const Connection& connection, const std::string& sql) {
    Turn(connection).flush_all(is_rollback(sql));
}

std::shared_ptr<Statement> Statement::prepare(Connection& connection, const std::string& sql) {
    Turn turn(connection);
    return turn.adopt(std::make_unique<Statement>(turn, connection, sql));
}

Statement::Statement(Turn& turn, Connection& connection, const std::string& sql)
    : Resource(connection.shared_from_this()),
      is_rollback_(is_rollback(sql)),
      prepared_(std::in_place, turn, sql) {
    if (duck::is_version_1() && !is_plain_insert(sql)) prepared().plan_at_each_run();
}

Prepared& Statement::prepared() {
    if (!prepared_) throw SqlError("the statement is closed");
    return *prepared_;
}

std::int64_t Statement::execute(const Arguments& parameters) {
    Turn turn(*connection());
    turn.flush_all(is_rollback_);
    return prepared().execute(turn, parameters);
}

std::shared_ptr<const Batch> Statement::first_row(const Arguments& parameters, const Signature& columns,
                                                  bool must_be_alone) {
    Turn turn(*connection());
    Result result(turn);
    prepared().start(turn, parameters, result);
    const Reader reader(result, columns);
    Chunk chunk = result.fetch(turn);
    if (!chunk && must_be_alone) throw SqlError("the query gives no row, and one() needs exactly one");
    if (!chunk) return nullptr;
    const bool has_more = api().data_chunk_get_size(chunk.get()) > 1 || result.fetch(turn);
    if (has_more && must_be_alone) {
        throw SqlError("the query gives more than one row, and one() needs exactly one");
    }
    return reader.read(std::move(chunk), 1);
}

std::shared_ptr<const Batch> Statement::one(const Arguments& parameters, const Signature& columns) {
    return first_row(parameters, columns, true);
}

std::shared_ptr<const Batch> Statement::first(const Arguments& parameters, const Signature& columns) {
    return first_row(parameters, columns, false);
}

std::shared_ptr<Cursor> Statement::stream(const Arguments& parameters, const Signature& columns) {
    Turn turn(*connection());
    auto stream = std::make_unique<Stream>(connection());
    stream->start(turn, prepared(), parameters, columns);
    return std::make_shared<Cursor>(turn.adopt(std::move(stream)));
}

}  // namespace rabbet::sql
