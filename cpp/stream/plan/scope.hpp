// What the names in an expression stand for: places in the one record that it reads.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stream/plan/plan.hpp"

namespace rabbet::stream {

// Every look-up that fails throws CompileError. A scope refers to the streams that it was made from.
class Scope {
  public:
    struct Range {
        std::size_t offset = 0;
        std::size_t width = 0;
    };

    // Of a SELECT list: the FROM record of `stream`. If that is written as an interleaving, its fields have
    // no names, whatever it was rewritten to.
    Scope(const Stream& stream, std::span<const Stream> streams, bool is_interleaving);
    // Of a rule: the output record.
    explicit Scope(const Stream& stream);

    const std::vector<Element>& elements() const { return elements_; }

    std::size_t field(const rql::Term& term);
    std::size_t stream_field(const rql::Term& term);
    std::size_t indexed(const rql::Term& term, std::int64_t index);
    Range each(const rql::Term& term);
    void require_stream(const std::string& name, Location where) const;

  private:
    // Where a stream's elements lie in the record.
    struct Share {
        const Stream* stream = nullptr;
        Range range;
        bool reshaped = false;  // by a window or a reducer
        bool mixed = false;     // with another stream's, by one of those
        bool interleaved = false;
    };

    // A field, at its place within its stream's share.
    struct Named {
        const Share* share;
        Range range;
    };

    static std::vector<Share> operand_shares(const Share& parent, std::span<const Stream> streams);
    const Share& share_of(const std::string& name, Location where) const;
    std::optional<Named> find_field(const Share& share, std::string_view name);
    Named bare_field(const rql::Term& term);
    bool names_stream(const rql::Term& term);
    static std::size_t place(const Named& field, std::size_t index, const rql::Term& term);

    std::vector<Element> elements_;
    std::string record_name_;  // for messages
    std::map<std::string_view, Share> shares_;
    std::set<std::string_view> interleaved_;
    std::vector<Share> operands_;  // those whose fields a bare name finds
    bool is_interleaving_ = false;
    std::map<const Stream*, std::map<std::string_view, Range>> fields_;  // filled on demand
};

}  // namespace rabbet::stream
