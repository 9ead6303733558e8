#include "stream/plan/size.hpp"

#include "stream/rql/limits.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

void check(std::size_t count, std::size_t limit, Location where, const char* what) {
    if (count > limit)
        throw CompileError(where, "a plan may have at most " + std::to_string(limit) + " " + what);
}

}  // namespace

void check_stream_count(std::size_t streams, Location where) {
    check(streams, max_streams, where, "streams, hidden and generated ones included");
}

void check_operation_count(std::size_t operations, Location where) {
    check(operations, max_operations, where, "operations once generators and [_] are expanded");
}

void check_element_count(std::size_t elements, Location where) {
    check(elements, max_elements, where, "elements in the records of all its streams");
}

void check_elements_read(std::size_t elements, Location where) {
    check(elements, max_elements_read, where, "elements in the operands and FROM records of all its streams");
}

void check_interval_count(std::size_t intervals, Location where) {
    check(intervals, max_intervals, where, "different intervals");
}

void check_record_size(const Declaration& declaration) {
    const auto refuse = [&](const std::string& what, std::size_t bytes, std::size_t limit) {
        throw CompileError(declaration.location, what + " of " + rql::quoted(declaration.name) + " takes " +
                                                     std::to_string(bytes) + " bytes, and the limit is " +
                                                     std::to_string(limit));
    };
    std::size_t total_bytes = 0;
    for (const Field& field : declaration.fields) {
        const std::size_t bytes = field.element().width;
        if (bytes > max_field_bytes) refuse("the field " + rql::quoted(field.name), bytes, max_field_bytes);
        total_bytes += field.size_bytes();
    }
    if (total_bytes > max_record_bytes) refuse("a record", total_bytes, max_record_bytes);
}

}  // namespace rabbet::stream
