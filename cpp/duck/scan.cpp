#include "duck/scan.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <sstream>
#include <system_error>
#include <utility>

#include "duck/vectors.hpp"
#include "os/files.hpp"

namespace rabbet::duck {

namespace {

using Chunk = Owned<DataChunk, &Api::destroy_data_chunk>;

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
    std::string joined;
    for (const std::string& line : lines) joined += (joined.empty() ? "" : " | ") + line;
    return joined;
}

class Query {
  public:
    Query(std::string sql, int file) : sql_(std::move(sql)), file_(os::Handle::copy_of(file)) {
        if (!file_) throw std::system_error(errno, std::generic_category());
        start();
    }

    Index column_count() { return api().column_count(result_.get()); }
    Owned<LogicalType, &Api::destroy_logical_type> type(Index column) {
        return Owned<LogicalType, &Api::destroy_logical_type>(
            api().column_logical_type(result_.get(), column));
    }

    // Null at the end, after which it starts over.
    Chunk fetch() {
        if (std::exchange(has_ended_, false)) start();
        Chunk chunk(api().fetch_chunk(*result_));
        if (chunk) return chunk;
        if (const char* error = api().result_error(result_.get())) fail(error);
        has_ended_ = true;
        return chunk;
    }

  private:
    struct DestroyResult {
        void operator()(Result* result) const {
            api().destroy_result(result);
            delete result;
        }
    };

    void start() {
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

    [[noreturn]] void fail(const char* error) const {
        std::string text = error != nullptr ? error : "DuckDB gives no reason";
        if (text.find("state machine reached an invalid state") != std::string::npos)
            throw ScanError("it mixes kinds of line endings, or has text after a closing quote");
        text.erase(std::min({text.rfind("\nPossible fixes"), text.find("\nPossible Solution"),
                             text.find("\n\nLINE "), text.size()}));
        if (const std::size_t kind = text.find(" Error: "); kind < text.find('\n'))
            text.erase(0, text.find(": ", kind) + 2);
        const std::string path = file_.alias();
        for (std::size_t at = 0; (at = text.find(path, at)) != std::string::npos;)
            text.erase(at, path.size());
        throw ScanError(in_one_line(text));
    }

    std::string sql_;
    os::Handle file_;
    Owned<Connection, &Api::disconnect> connection_ = connect();
    Owned<PreparedStatement, &Api::destroy_prepare> statement_;
    std::unique_ptr<Result, DestroyResult> result_;
    bool has_ended_ = false;
};

bool is_valid(const std::uint64_t* validity, Index row) {
    return validity == nullptr || ((validity[row / 64] >> (row % 64)) & 1) != 0;
}

std::string arrow_format(LogicalType* type) {
    constexpr int decimal_id = 19;
    // From Kind::boolean on. DuckDB keeps a boolean in a byte.
    constexpr std::array formats{"C", "c", "s", "i", "l", "C", "S", "I", "L", "f", "g", "vu", "vz"};
    const int id = api().get_type_id(type);
    for (std::size_t kind = 0; kind < formats.size(); ++kind) {
        if (id == type_id(static_cast<Kind>(kind))) return formats[kind];
    }
    const int digits = id == decimal_id ? api().decimal_width(type) : 0;
    if (digits <= 4) throw ScanError("a column has a type that cannot be scanned");
    const char* bits = digits <= 18 ? "64" : "128";
    return "d:" + std::to_string(digits) + ',' + std::to_string(api().decimal_scale(type)) + ',' +
           (digits <= 9 ? "32" : bits);
}

// What the Arrow structures point to is the scan's, so there is nothing to free.
template <class Structure>
void mark_released(Structure* structure) {
    structure->release = nullptr;
}

// One column of the current chunk. DuckDB's values and validity are laid out as Arrow's, except for the
// address of a long string.
class ArrowVector {
  public:
    explicit ArrowVector(std::string format) : format_(std::move(format)) {}

    ArrowSchema* schema() {
        schema_.format = format_.c_str();
        schema_.flags = ARROW_FLAG_NULLABLE;
        schema_.release = mark_released;
        return &schema_;
    }

    ArrowArray* view(Vector* vector, Index count) {
        const std::uint64_t* validity = api().vector_get_validity(vector);
        buffers_ = {validity, api().vector_get_data(vector)};
        if (format_.starts_with('v')) view_texts(validity, count);
        array_ = {};
        array_.length = static_cast<std::int64_t>(count);
        array_.null_count = validity != nullptr ? -1 : 0;
        array_.n_buffers = std::ssize(buffers_);
        array_.buffers = buffers_.data();
        array_.release = mark_released;
        return &array_;
    }

  private:
    // A length, then the text; or for a long one its prefix, the number of a buffer and an offset.
    using View = std::array<std::uint32_t, 4>;

    // Each long string becomes a buffer of its own.
    void view_texts(const std::uint64_t* validity, Index count) {
        const auto* texts = static_cast<const Text*>(buffers_[1]);
        views_.resize(count);
        std::memcpy(views_.data(), texts, count * sizeof(View));
        sizes_.clear();
        for (Index row = 0; row < count; ++row) {
            View& view = views_[row];
            if (!is_valid(validity, row)) view = {};
            if (view[0] <= Text::inline_size) continue;
            view[2] = sizes_.size();
            view[3] = 0;
            sizes_.push_back(view[0]);
            buffers_.push_back(texts[row].view().data());
        }
        buffers_[1] = views_.data();
        buffers_.push_back(sizes_.data());
    }

    std::string format_;
    ArrowSchema schema_{};
    ArrowArray array_{};
    std::vector<const void*> buffers_;
    std::vector<View> views_;
    std::vector<std::int64_t> sizes_;
};

class Scan {
  public:
    Scan(const std::string& sql, int file) : query_(sql, file) {
        for (Index column = 0; column < query_.column_count(); ++column)
            columns_.emplace_back(arrow_format(query_.type(column).get()));
        for (ArrowVector& column : columns_) schemas_.push_back(column.schema());
    }

    static Scan& of(ArrowArrayStream* stream) { return *static_cast<Scan*>(stream->private_data); }
    const char* error() const { return error_.c_str(); }

    int describe(ArrowSchema& schema) {
        schema = {};
        schema.format = "+s";
        schema.n_children = std::ssize(schemas_);
        schema.children = schemas_.data();
        schema.release = mark_released;
        return 0;
    }

    int next(ArrowArray& batch) try {
        batch = {};
        chunk_.reset();
        chunk_ = query_.fetch();
        if (!chunk_) return 0;
        const Index count = api().data_chunk_get_size(chunk_.get());
        arrays_.clear();
        for (Index column = 0; column < columns_.size(); ++column)
            arrays_.push_back(
                columns_[column].view(api().data_chunk_get_vector(chunk_.get(), column), count));
        batch.length = static_cast<std::int64_t>(count);
        batch.n_buffers = 1;
        batch.buffers = &no_validity_;
        batch.n_children = std::ssize(arrays_);
        batch.children = arrays_.data();
        batch.release = mark_released;
        return 0;
    } catch (const std::exception& error) {
        error_ = error.what();
        return EIO;
    }

  private:
    Query query_;
    Chunk chunk_;
    std::vector<ArrowVector> columns_;
    std::vector<ArrowSchema*> schemas_;
    std::vector<ArrowArray*> arrays_;
    const void* no_validity_ = nullptr;
    std::string error_;
};

}  // namespace

ArrowArrayStream scan_file(const std::string& sql, int file) {
    return {
        .get_schema = [](ArrowArrayStream* self, ArrowSchema* out) { return Scan::of(self).describe(*out); },
        .get_next = [](ArrowArrayStream* self, ArrowArray* out) { return Scan::of(self).next(*out); },
        .get_last_error = [](ArrowArrayStream* self) { return Scan::of(self).error(); },
        .release =
            [](ArrowArrayStream* self) {
                delete &Scan::of(self);
                self->release = nullptr;
            },
        .private_data = new Scan(sql, file),
    };
}

std::vector<std::vector<std::optional<std::string>>> query_file(const std::string& sql, int file) {
    Query query(sql, file);
    for (Index column = 0; column < query.column_count(); ++column) {
        if (api().get_type_id(query.type(column).get()) != type_id(Kind::text))
            throw std::invalid_argument("each column must be VARCHAR");
    }
    std::vector<std::vector<std::optional<std::string>>> rows;
    while (const Chunk chunk = query.fetch()) {
        for (Index row = 0; row < api().data_chunk_get_size(chunk.get()); ++row) {
            auto& cells = rows.emplace_back(query.column_count());
            for (Index column = 0; column < cells.size(); ++column) {
                Vector* vector = api().data_chunk_get_vector(chunk.get(), column);
                if (is_valid(api().vector_get_validity(vector), row))
                    cells[column] = static_cast<const Text*>(api().vector_get_data(vector))[row].view();
            }
        }
    }
    return rows;
}

}  // namespace rabbet::duck
