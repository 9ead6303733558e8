#include "stream/plan/scope.hpp"

#include <algorithm>
#include <utility>

#include "stream/plan/typing.hpp"
#include "stream/rql/lexer.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

using rql::quoted;

void suggest_fields(rql::Suggestion& suggestion, const Stream& stream) {
    for (const Field& field : stream.declaration.fields) suggestion.consider(field.name);
}

[[noreturn]] void refuse_index(const rql::Term& term, std::int64_t index, std::size_t width) {
    throw CompileError(term.location, term.name + "[" + std::to_string(index) + "] is out of range: " +
                                          quoted(term.name) + " has " + std::to_string(width) +
                                          (width == 1 ? " element here" : " elements here"));
}

}  // namespace

Scope::Scope(const Stream& stream, std::span<const Stream> streams, bool is_interleaving)
    : elements_(stream.from),
      record_name_("the FROM of " + quoted(stream.declaration.name)),
      is_interleaving_(is_interleaving) {
    const Share whole{&stream, {0, elements_.size()}};
    if (!is_interleaving) operands_ = operand_shares(whole, streams);
    // The first occurrence counts: hidden operands are searched before named ones, and left before right.
    for (std::vector<Share> pending{whole}; !pending.empty();) {
        const Share share = pending.back();
        pending.pop_back();
        const std::string& name = share.stream->declaration.name;
        const bool is_new =
            share.interleaved ? interleaved_.insert(name).second : shares_.emplace(name, share).second;
        if (!is_new || (!share.stream->hidden && share.stream != &stream)) continue;
        std::vector<Share> operands = operand_shares(share, streams);
        if (!operands.front().stream->hidden && operands.back().stream->hidden)
            std::ranges::reverse(operands);
        pending.insert(pending.end(), operands.rbegin(), operands.rend());
    }
}

Scope::Scope(const Stream& stream)
    : elements_(elements_of(stream.declaration.fields)),
      record_name_("the record of " + quoted(stream.declaration.name) + ", which is all that its rules read"),
      operands_{{&stream, {0, elements_.size()}}} {
    shares_.emplace(stream.declaration.name, operands_.front());
}

std::vector<Scope::Share> Scope::operand_shares(const Share& parent, std::span<const Stream> streams) {
    const StreamOperator kind = parent.stream->transform.kind;
    std::vector<Share> shares;
    std::size_t offset = 0;
    for (const Operand& operand : parent.stream->operands) {
        Share& share = shares.emplace_back(parent);
        share.stream = &streams[operand.stream];
        share.reshaped = parent.reshaped || kind == StreamOperator::window || kind == StreamOperator::reduce;
        share.interleaved = parent.interleaved || kind == StreamOperator::interleave;
        if (kind != StreamOperator::join) continue;
        const std::size_t width = element_count(share.stream->declaration.fields);
        share.mixed = parent.reshaped;
        share.range.offset += offset;
        share.range.width = share.mixed ? parent.range.width - std::min(parent.range.width, offset) : width;
        offset += width;
    }
    return shares;
}

std::size_t Scope::field(const rql::Term& term) {
    const Named named = bare_field(term);
    if (named.range.width > 1) {
        throw CompileError(term.location,
                           quoted(term.name) + " is an array: name an element, such as " + term.name + "[0]");
    }
    return place(named, 0, term);
}

std::size_t Scope::stream_field(const rql::Term& term) {
    const Share& share = share_of(term.name, term.location);
    const std::optional<Named> named = find_field(share, term.field);
    if (!named) {
        rql::Suggestion suggestion(term.field);
        suggest_fields(suggestion, *share.stream);
        throw CompileError(term.location,
                           quoted(term.name) + " has no field " + quoted(term.field) + suggestion.text());
    }
    if (named->range.width > 1) {
        throw CompileError(term.location, quoted(term.field) + " is an array: name an element, such as " +
                                              term.name + "[" + std::to_string(named->range.offset) + "]");
    }
    return place(*named, 0, term);
}

std::size_t Scope::indexed(const rql::Term& term, std::int64_t index) {
    const auto within = [&](Range range) {
        if (index < 0 || std::cmp_greater_equal(index, range.width)) refuse_index(term, index, range.width);
        return static_cast<std::size_t>(index);
    };
    if (names_stream(term)) {
        const Range range = share_of(term.name, term.location).range;
        return range.offset + within(range);
    }
    const Named named = bare_field(term);
    return place(named, within(named.range), term);
}

Scope::Range Scope::each(const rql::Term& term) {
    if (!names_stream(term)) {
        const Named named = bare_field(term);
        place(named, named.range.width - 1, term);
        return {place(named, 0, term), named.range.width};
    }
    const Share& share = share_of(term.name, term.location);
    if (share.mixed) {
        throw CompileError(term.location,
                           term.name + "[_] needs a block of elements, but a window or reducer mixes " +
                               quoted(term.name) + " with another stream");
    }
    return share.range;
}

void Scope::require_stream(const std::string& name, Location where) const { share_of(name, where); }

const Scope::Share& Scope::share_of(const std::string& name, Location where) const {
    if (const auto found = shares_.find(name); found != shares_.end()) return found->second;
    if (interleaved_.contains(name)) {
        throw CompileError(where, quoted(name) +
                                      " is an operand of '#', whose records alternate: write * or "
                                      "index the query's own name");
    }
    rql::Suggestion suggestion(name);
    for (const auto& [known, share] : shares_) suggestion.consider(known);
    throw CompileError(where, quoted(name) + " is not in " + record_name_ + suggestion.text());
}

std::optional<Scope::Named> Scope::find_field(const Share& share, std::string_view name) {
    std::map<std::string_view, Range>& fields = fields_[share.stream];
    if (fields.empty()) {
        std::size_t offset = 0;
        for (const Field& field : share.stream->declaration.fields) {
            fields.emplace(field.name, Range{offset, field.element_count()});
            offset += field.element_count();
        }
    }
    const auto found = fields.find(name);
    if (found == fields.end()) return {};
    return Named{&share, found->second};
}

Scope::Named Scope::bare_field(const rql::Term& term) {
    if (rql::is_keyword(term.name)) {
        throw CompileError(term.location,
                           quoted(term.name) + " is a reducer, not a field: read its result by index");
    }
    if (is_interleaving_) {
        throw CompileError(term.location, "the records of '#' alternate, so " + quoted(term.name) +
                                              " names no field: write * or index the query's own name");
    }
    for (const Share& share : operands_) {
        if (const std::optional<Named> named = find_field(share, term.name)) return *named;
    }
    rql::Suggestion suggestion(term.name);
    for (const Share& share : operands_) suggest_fields(suggestion, *share.stream);
    std::string advice = suggestion.text();
    for (const auto& [name, share] : shares_) {
        if (name == term.name) advice = "; did you mean " + quoted(term.name + "[0]") + "?";
        if (share.stream->hidden || !find_field(share, term.name)) continue;
        advice = "; did you mean " + quoted(std::string(name) + "." + term.name) + "?";
    }
    throw CompileError(term.location,
                       "there is no field " + quoted(term.name) + " in " + record_name_ + advice);
}

// Of name[...]. A name that is neither counts as a stream's, for the message.
bool Scope::names_stream(const rql::Term& term) {
    if (shares_.contains(term.name)) return true;
    return std::ranges::none_of(operands_,
                                [&](const Share& share) { return find_field(share, term.name).has_value(); });
}

std::size_t Scope::place(const Named& field, std::size_t index, const rql::Term& term) {
    const std::size_t position = field.range.offset + index;
    if (position < field.share->range.width) return field.share->range.offset + position;
    throw CompileError(term.location, "this field stands for element " + std::to_string(position) + " of " +
                                          quoted(field.share->stream->declaration.name) +
                                          ", but a window or reducer leaves only " +
                                          std::to_string(field.share->range.width));
}

}  // namespace rabbet::stream
