#include "duck/file_query.hpp"

#include <algorithm>
#include <cerrno>
#include <sstream>
#include <system_error>
#include <utility>

#include "duck/vectors.hpp"
#include "kernel/listed.hpp"

namespace rabbet::duck {

namespace {

Database* open_database() {
    constexpr std::pair<const char*, const char*> settings[]{
        {"threads", "1"},
        {"enable_external_file_cache", "false"},  // it would keep all of a Parquet file in memory
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
    };
    Config* created = nullptr;
    if (api().create_config(&created) != Outcome::success) throw std::bad_alloc();
    const Owned<Config, &Api::destroy_config> config(created);
    for (const auto& [name, value] : settings) {
        if (api().set_config(created, name, value) != Outcome::success)
            throw Unsupported(std::string("DuckDB refuses the setting ") + name);
    }
    Database* database = nullptr;
    if (api().open_ext(nullptr, &database, created, nullptr) != Outcome::success)
        throw std::runtime_error("DuckDB cannot open a database in memory");
    return database;
}

Owned<Connection, &Api::disconnect> connect() {
    static Database* const database = open_database();  // never closed: a scan may outlive static objects
    Connection* connection = nullptr;
    if (api().connect(database, &connection) != Outcome::success) throw std::bad_alloc();
    Owned<Connection, &Api::disconnect> owned(connection);
    // One chunk at a time stays in the cache, and reads Parquet in two thirds of the default's time.
    api().query(connection, "SET streaming_buffer_size = '1KB'", nullptr);
    return owned;
}

// DuckDB quotes the whole of a bad row, which after an open quote may be the rest of the file.
std::string in_one_line(const std::string& message) {
    constexpr std::size_t longest_line = 200;
    constexpr std::size_t first_lines = 3;
    std::vector<std::string> lines;
    std::istringstream text(message);
    for (std::string line; std::getline(text, line);) {
        std::erase(line, '\r');
        if (line.size() > longest_line)
            line.erase(std::min(line.find_first_of(" ,;\t", longest_line), line.size()));
        if (line.empty()) continue;
        if (lines.size() > first_lines) lines.pop_back();
        lines.push_back(line);
    }
    return listed(lines, " | ");
}

}  // namespace

FileQuery::FileQuery(std::string sql, int file) : sql_(std::move(sql)), file_(os::Handle::copy_of(file)) {
    if (!file_) throw std::system_error(errno, std::generic_category());
    connection_ = connect();
    start();
}

Owned<LogicalType, &Api::destroy_logical_type> FileQuery::type(Index column) {
    return Owned<LogicalType, &Api::destroy_logical_type>(api().column_logical_type(result_.get(), column));
}

FileQuery::Chunk FileQuery::fetch() {
    if (std::exchange(has_ended_, false)) start();
    Chunk chunk(api().fetch_chunk(*result_));
    if (chunk) return chunk;
    if (const char* error = api().result_error(result_.get())) fail(error);
    has_ended_ = true;
    return chunk;
}

void FileQuery::DestroyResult::operator()(Result* result) const {
    api().destroy_result(result);
    delete result;
}

void FileQuery::start() {
    result_.reset();
    PreparedStatement* prepared = nullptr;
    const Outcome outcome = api().prepare(connection_.get(), sql_.c_str(), &prepared);
    statement_.reset(prepared);
    if (outcome != Outcome::success) fail(api().prepare_error(prepared));
    const std::string path = file_.alias();
    const Owned<Value, &Api::destroy_value> value(api().create_varchar_length(path.data(), path.size()));
    api().bind_value(prepared, 1, value.get());
    result_.reset(new Result{});
    if (api().execute_prepared_streaming(prepared, result_.get()) != Outcome::success)
        fail(api().result_error(result_.get()));
}

void FileQuery::fail(const char* error) const {
    std::string text = error != nullptr ? error : "DuckDB gives no reason";
    if (text.find("state machine reached an invalid state") != std::string::npos)
        throw ScanError("it mixes kinds of line endings, or has text after a closing quote");
    text.erase(std::min({text.rfind("\nPossible fixes"), text.find("\nPossible Solution"),
                         text.find("\n\nLINE "), text.size()}));
    if (const std::size_t kind = text.find(" Error: "); kind < text.find('\n'))
        text.erase(0, text.find(": ", kind) + 2);
    const std::string path = file_.alias();
    for (std::size_t at = 0; (at = text.find(path, at)) != std::string::npos;) text.erase(at, path.size());
    throw ScanError(in_one_line(text));
}

std::vector<std::vector<std::optional<std::string>>> query_file(const std::string& sql, int file) {
    FileQuery query(sql, file);
    for (Index column = 0; column < query.column_count(); ++column) {
        if (api().get_type_id(query.type(column).get()) != type_id(Kind::text))
            throw std::invalid_argument("each column must be VARCHAR");
    }
    std::vector<std::vector<std::optional<std::string>>> rows;
    while (const FileQuery::Chunk chunk = query.fetch()) {
        const auto count = static_cast<std::int64_t>(api().data_chunk_get_size(chunk.get()));
        for (std::int64_t row = 0; row < count; ++row) {
            auto& cells = rows.emplace_back(query.column_count());
            for (Index column = 0; column < cells.size(); ++column) {
                Vector* vector = api().data_chunk_get_vector(chunk.get(), column);
                const Column texts{.data = api().vector_get_data(vector),
                                   .validity = api().vector_get_validity(vector)};
                if (texts.is_valid(row)) cells[column] = texts.at<Text>(row).view();
            }
        }
    }
    return rows;
}

}  // namespace rabbet::duck
