#include "stream/rql/parser.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "stream/rql/expressions.hpp"
#include "stream/rql/limits.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream::rql {
namespace {

constexpr std::string_view statements[] = {"DECLARE", "SELECT",   "RULE",     "LET",    "VAR",
                                           "STORAGE", "SUBSTRAT", "ROTATION", "DEFAULT"};
constexpr std::pair<std::string_view, StorageKind> storage_kinds[] = {
    {"DEFAULT", StorageKind::standard}, {"DIRECT", StorageKind::direct},
    {"POSIX", StorageKind::posix},      {"POSIXSHD", StorageKind::posix_shadow},
    {"GENERIC", StorageKind::generic},  {"MEMORY", StorageKind::memory}};
constexpr std::string_view storage_kind_list = "DEFAULT, DIRECT, POSIX, POSIXSHD, GENERIC or MEMORY";
constexpr std::int64_t max_timeout = 86400;

// A type's name is in upper case, or capitalised.
bool spells_type(std::string_view text, std::string_view name) {
    return text.front() == name.front() && spells(text.substr(1), name.substr(1));
}

FieldType parse_type(Reader& reader, std::initializer_list<FieldType> allowed) {
    const Token& token = reader.peek();
    Suggestion suggestion(token.text);
    std::string names;
    for (const FieldType type : allowed) {
        const std::string_view name = traits(type).name;
        if (token.kind == TokenKind::name &&
            (spells_type(token.text, name) || (type == FieldType::byte && spells_type(token.text, "CHAR")))) {
            reader.take();
            return type;
        }
        suggestion.consider(name);
        names += (names.empty() ? "" : ", ") + std::string(name);
    }
    reader.fail_expecting("a type (" + names + ")", suggestion.text());
}

Field parse_field(Reader& reader) {
    using enum FieldType;
    Field field{reader.expect(TokenKind::name, "a field name")};
    field.type = parse_type(reader, {byte, integer, uint, float32, float64, string});
    if (reader.accept("[")) {
        field.count = static_cast<std::size_t>(reader.whole_number("a size", 1, max_extent));
        reader.expect("]");
    }
    return field;
}

Directive parse_text(Reader& reader, const std::string& what) {
    const Location where = reader.location();
    std::string text = reader.expect(TokenKind::string, what + " in single quotes");
    if (text.empty()) throw RQLSyntaxError(where, what + " cannot be empty");
    return {std::move(text), where};
}

Directive parse_name(Reader& reader, std::string_view what) {
    const Location where = reader.location();
    return {reader.expect(TokenKind::name, what), where};
}

void parse_stream_name(Reader& reader, Declaration& declaration) {
    reader.expect("STREAM");
    declaration.location = reader.location();
    declaration.name = reader.expect(TokenKind::name, "a stream name");
    if (declaration.name == "OUT_OF_BUSSINESS") {
        throw RQLSyntaxError(declaration.location, "the stream name OUT_OF_BUSSINESS is reserved");
    }
}

void parse_source_options(Reader& reader, SourceOptions& source, bool is_device) {
    const Location where = reader.location();
    if (reader.accept("TIMEOUT")) {
        if (!is_device) throw RQLSyntaxError(where, "TIMEOUT applies only to a DEVICE");
        const Literal seconds = reader.peek().kind == TokenKind::parameter
                                    ? reader.number("a timeout").literal
                                    : reader.literal("a timeout");
        if (seconds.negative || convert(seconds, FieldType::float64, where).number > max_timeout) {
            throw RQLSyntaxError(where, "a timeout must be from 0 to " + std::to_string(max_timeout));
        }
    }
    const auto option = [&](std::string_view word) {
        source.repeat = source.repeat || reader.accept_unreserved("REPEAT");
        return reader.accept(word);
    };
    source.disposable = option("DISPOSABLE");
    source.oneshot = option("ONESHOT");
    source.hold = option("HOLD");
    source.repeat = source.repeat || reader.accept_unreserved("REPEAT");
    if (is_device && (source.disposable || source.hold)) {
        throw RQLSyntaxError(where, "DISPOSABLE and HOLD do not apply to a DEVICE");
    }
    if (source.repeat && source.oneshot)
        throw RQLSyntaxError(where, "a source cannot be both REPEAT and ONESHOT");
}

void parse_push_options(Reader& reader, SourceOptions& source) {
    const Location where = reader.location();
    source.kind = SourceKind::push;
    parse_source_options(reader, source, /*is_device=*/false);
    if (source.disposable || source.repeat || source.hold)
        throw RQLSyntaxError(where, "DISPOSABLE, REPEAT and HOLD apply only to a file, not to PUSH");
}

StorageKind parse_storage_kind(Reader& reader) {
    for (const auto& [name, kind] : storage_kinds) {
        if (reader.accept(name)) return kind;
    }
    reader.fail_expecting(storage_kind_list);
}

class Parser {
  public:
    Script run(std::string_view text) {
        Lexer lexer(text);
        for (auto tokens = lexer.next_statement(); !tokens.empty(); tokens = lexer.next_statement()) {
            Reader reader(std::move(tokens), parameters_);
            statement(reader);
            reader.expect(TokenKind::end, "the end of the statement");
        }
        script_.hidden_storage = substrate_.value_or(default_storage_);
        script_.warnings.insert(script_.warnings.end(), reducer_warnings_.begin(), reducer_warnings_.end());
        return std::move(script_);
    }

  private:
    void statement(Reader& reader) {
        const Location where = reader.location();
        if (reader.accept("DECLARE")) {
            declare(reader);
        } else if (reader.accept("SELECT")) {
            select(reader);
        } else if (reader.accept("RULE")) {
            rule(reader);
        } else if (reader.at("LET") || reader.at("VAR")) {
            parameter(reader);
        } else if (reader.accept("STORAGE")) {
            script_.directory = parse_text(reader, "a directory");
        } else if (reader.accept("SUBSTRAT")) {
            substrate(reader);
        } else if (reader.accept("ROTATION")) {
            parse_text(reader, "a file name");
            refuse("ROTATION", where);
        } else if (reader.accept("DEFAULT")) {
            reader.expect("VOLATILE");
            default_volatile(where);
        } else {
            Suggestion suggestion(reader.peek().text);
            for (const std::string_view word : statements) suggestion.consider(word);
            reader.fail_expecting("a statement such as DECLARE or SELECT", suggestion.text());
        }
    }

    void declare(Reader& reader) {
        Declare statement;
        Declaration& declaration = statement.declaration;
        declaration.declared = true;
        do {
            declaration.fields.push_back(parse_field(reader));
        } while (reader.accept(","));
        parse_stream_name(reader, declaration);
        reader.expect(",");
        statement.interval = reader.rate();
        source(reader, declaration);
        script_.declares.push_back(std::move(statement));
    }

    void source(Reader& reader, Declaration& declaration) {
        if (reader.accept_unreserved("PUSH")) {
            parse_push_options(reader, declaration.source);
        } else if (reader.accept_unreserved("TABLEFILE")) {
            declaration.source = {SourceKind::table_file, parse_text(reader, "a path").text};
            parse_source_options(reader, declaration.source, /*is_device=*/false);
        } else {
            plain_file(reader, declaration);
        }
    }

    void plain_file(Reader& reader, Declaration& declaration) {
        const Location where = reader.location();
        bool is_text = reader.at("TEXTFILE");
        bool is_device = reader.at("DEVICE");
        const bool is_guessed = reader.at("FILE");
        if (!is_text && !is_device && !is_guessed && !reader.at("BINFILE")) {
            reader.fail_expecting("TEXTFILE, BINFILE, TABLEFILE or PUSH");
        }
        reader.take();
        SourceOptions& options = declaration.source;
        options.path = parse_text(reader, "a path").text;
        if (is_guessed) {
            is_text = !std::ranges::search(options.path, std::string_view(".txt"), {}, lower_case).empty();
            is_device = !is_text && options.path.starts_with("/dev/");
            script_.warnings.push_back("line " + std::to_string(where.line) + ": DECLARE " +
                                       declaration.name + " uses FILE, which is deprecated; write " +
                                       (is_text ? "TEXTFILE" : "BINFILE"));
        }
        options.kind = is_text ? SourceKind::text_file : SourceKind::binary_file;
        parse_source_options(reader, options, is_device);
        if (is_device) refuse("DEVICE", where);
    }

    void select(Reader& reader) {
        Select statement;
        select_list(reader, statement);
        parse_stream_name(reader, statement.declaration);
        if (reader.accept("[")) {
            statement.family_size = reader.whole_number("a family's size", 1, max_streams);
            reader.expect("]");
        }
        reader.expect("FROM");
        statement.from = parse_stream_expression(reader, script_.constants, reducer_warnings_);
        statement.declaration.storage = storage(reader);
        selects_.emplace(statement.declaration.name, script_.selects.size());
        script_.selects.push_back(std::move(statement));
    }

    void select_list(Reader& reader, Select& statement) {
        if (reader.at(".", 1) && reader.at("*", 2)) {
            statement.star_of = parse_name(reader, "a stream name");
            reader.take();
        }
        if (reader.accept("*")) return;
        do {
            Item item{parse_expression(reader, script_.constants)};
            if (reader.accept_unreserved("AS")) item.alias = parse_name(reader, "a field name");
            statement.items.push_back(std::move(item));
        } while (reader.accept(","));
    }

    StorageOptions storage(Reader& reader) const {
        StorageOptions options;
        if (reader.accept("FILE")) options.file = parse_text(reader, "a file name").text;
        const Location where = reader.location();
        bool has_segments = false;
        if (reader.accept("RETENTION")) {
            options.capacity = reader.whole_number("a capacity", 1, INT32_MAX);
            has_segments = reader.at_number();
            if (has_segments) options.segments = reader.whole_number("a number of segments", 0, INT32_MAX);
        }
        options.kind = storage_kind(reader);
        const bool in_memory = options.kind == StorageKind::memory;
        if (in_memory && has_segments) {
            throw RQLSyntaxError(where,
                                 "a stream in memory has no segments: write RETENTION with one number");
        }
        if (!in_memory && options.capacity > 0 && !has_segments) {
            throw RQLSyntaxError(where,
                                 "on disk RETENTION needs a capacity and a number of segments; "
                                 "for a ring in memory add VOLATILE");
        }
        const bool has_retention =
            in_memory || options.kind == StorageKind::standard || options.kind == StorageKind::direct;
        if (!has_retention) options.capacity = options.segments = 0;
        return options;
    }

    StorageKind storage_kind(Reader& reader) const {
        const Location where = reader.location();
        const bool is_volatile = reader.accept("VOLATILE");
        const bool is_persistent = !is_volatile && reader.accept("PERSISTENT");
        StorageKind kind = is_persistent ? StorageKind::standard : default_storage_;
        if (reader.accept("STORAGE")) kind = parse_storage_kind(reader);
        if (is_persistent && kind == StorageKind::memory) {
            throw RQLSyntaxError(where, "PERSISTENT contradicts STORAGE MEMORY");
        }
        return is_volatile ? StorageKind::memory : kind;
    }

    void rule(Reader& reader) {
        Rule statement;
        statement.location = reader.location();
        statement.name = reader.expect(TokenKind::name, "a rule name");
        reader.expect("ON");
        statement.select = rule_target(parse_name(reader, "a stream name"));
        if (!rule_names_.emplace(statement.select, statement.name).second) {
            throw RQLSyntaxError(statement.location,
                                 "its stream already has a rule " + quoted(statement.name));
        }
        reader.expect("WHEN");
        statement.condition = parse_condition(reader, script_.constants);
        reader.expect("DO");
        if (reader.accept("SET")) {
            assignment(reader, statement);
            script_.rules.push_back(std::move(statement));
        } else {
            service_action(reader);
        }
    }

    std::size_t rule_target(const Directive& target) const {
        if (const auto found = selects_.find(target.text); found != selects_.end()) return found->second;
        Suggestion suggestion(target.text);
        for (const auto& [name, place] : selects_) suggestion.consider(name);
        throw RQLSyntaxError(target.location, "a rule needs the stream of a SELECT before it, and " +
                                                  quoted(target.text) + " is none" + suggestion.text());
    }

    void assignment(Reader& reader, Rule& statement) {
        const std::optional<std::size_t> variable = reader.peek().kind == TokenKind::parameter
                                                        ? reader.parameter(reader.peek()).variable
                                                        : std::nullopt;
        if (!variable) reader.fail_expecting("a VAR, as ?name");
        statement.variable = *variable;
        reader.take();
        reader.expect("=");
        if (!reader.at_number() || reader.peek(reader.at("-") ? 2 : 1).kind != TokenKind::end) {
            statement.value = parse_expression(reader, script_.constants);
            return;
        }
        const Location where = reader.location();
        statement.value = {
            {.location = where, .number = static_cast<std::int64_t>(script_.constants.size())}};
        const FieldType type = script_.variables[*variable].initial.type;
        script_.constants.push_back(convert(reader.number("a number").literal, type, where));
    }

    void service_action(Reader& reader) {
        const Location where = reader.location();
        if (reader.accept("SYSTEM")) {
            parse_text(reader, "a command");
            refuse("SYSTEM", where);
            return;
        }
        if (!reader.accept("DUMP")) reader.fail_expecting("SET");
        reader.whole_number("a record's offset", INT32_MIN, INT32_MAX);
        reader.expect("TO");
        reader.whole_number("a record's offset", INT32_MIN, INT32_MAX);
        if (reader.accept("RETENTION")) reader.whole_number("a capacity", 1, INT32_MAX);
        refuse("DUMP", where);
    }

    void parameter(Reader& reader) {
        using enum FieldType;
        const bool is_variable = spells(reader.take().text, "VAR");
        const Directive name = parse_name(reader, "a name");
        if (name.text.find('$') != std::string::npos) {
            throw RQLSyntaxError(name.location, "the name of a LET or VAR cannot hold '$'");
        }
        Parameter entry;
        if (reader.accept(":")) entry.type = parse_type(reader, {integer, uint, rational, float32, float64});
        reader.expect("=");
        const Location where = reader.location();
        entry.literal = reader.literal("a number");
        const Value value = convert(entry.literal, entry.type.value_or(entry.literal.natural_type()), where);
        if (is_variable) {
            entry.variable = script_.variables.size();
            script_.variables.push_back({name.text, value});
        }
        if (!parameters_.emplace(name.text, std::move(entry)).second) {
            throw RQLSyntaxError(name.location, quoted(name.text) + " already has a LET or VAR");
        }
    }

    void substrate(Reader& reader) {
        const Directive text = parse_text(reader, "a storage kind");
        for (const auto& [name, kind] : storage_kinds) {
            if (!equal_in_any_case(text.text, name)) continue;
            substrate_ = kind;
            return;
        }
        throw RQLSyntaxError(text.location,
                             "expected " + std::string(storage_kind_list) + ", found " + quoted(text.text));
    }

    void default_volatile(Location where) {
        if (default_storage_ == StorageKind::memory || !script_.declares.empty() ||
            !script_.selects.empty()) {
            throw RQLSyntaxError(where, "DEFAULT VOLATILE may appear once, before every DECLARE and SELECT");
        }
        default_storage_ = StorageKind::memory;
    }

    void refuse(const std::string& feature, Location where) {
        if (!script_.unsupported) script_.unsupported = {feature, where};
    }

    Script script_;
    Parameters parameters_;
    std::map<std::string, std::size_t> selects_;
    std::set<std::pair<std::size_t, std::string>> rule_names_;
    std::vector<std::string> reducer_warnings_;
    StorageKind default_storage_ = StorageKind::standard;
    std::optional<StorageKind> substrate_;
};

}  // namespace

Script parse(std::string_view text) { return Parser().run(text); }

}  // namespace rabbet::stream::rql
