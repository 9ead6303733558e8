#include "stream/plan/from_record.hpp"

#include <algorithm>
#include <cstdlib>

#include "stream/plan/typing.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

using rql::quoted;

void append_numbered(std::vector<Field>& fields, const std::string& name, std::span<const Element> elements) {
    fields.reserve(fields.size() + elements.size());
    for (const Element element : elements) {
        fields.push_back(field_of(name + "_" + std::to_string(fields.size()), element));
    }
}

std::vector<Field> without_arrays(const std::vector<Field>& fields) {
    std::vector<Field> scalars;
    for (const Field& field : fields) {
        for (std::size_t i = 0; i < field.element_count(); ++i) {
            const std::string suffix = field.element_count() > 1 ? "_" + std::to_string(i) : "";
            scalars.push_back(field_of(field.name + suffix, field.element()));
        }
    }
    return scalars;
}

std::vector<Field> interleaved(const Declaration& left, const Declaration& right, Location where) {
    std::vector<Field> fields = without_arrays(left.fields);
    const std::vector<Element> others = elements_of(right.fields);
    if (fields.size() != others.size()) {
        throw CompileError(where, "'#' needs equally many elements on both sides, but " + quoted(left.name) +
                                      " has " + std::to_string(fields.size()) + " and " + quoted(right.name) +
                                      " has " + std::to_string(others.size()));
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const Element own = fields[i].element();
        // A number beside a string counts with its size in bytes.
        fields[i] = field_of(fields[i].name,
                             {std::max(own.type, others[i].type), std::max(own.width, others[i].width)});
    }
    return fields;
}

Field reduced(Reducer reducer, const Declaration& operand, Location where) {
    constexpr const char* names[] = {"min", "max", "avg", "sum"};
    const Element input = common_type(elements_of(operand.fields));
    if (input.type == FieldType::string) {
        throw CompileError(where, "a reducer needs numbers, but " + quoted(operand.name) + " holds a STRING");
    }
    return field_of(names[static_cast<std::size_t>(reducer)], reduced_type(input));
}

}  // namespace

std::vector<Field> from_fields(const Stream& stream, std::span<const Stream> streams) {
    const Declaration& left = streams[stream.operands.front().stream].declaration;
    const Declaration& right = streams[stream.operands.back().stream].declaration;
    const Transform& transform = stream.transform;
    std::vector<Field> fields;
    switch (transform.kind) {
        case StreamOperator::copy:
        case StreamOperator::join:
            for (const Operand& operand : stream.operands) {
                const Declaration& declaration = streams[operand.stream].declaration;
                append_numbered(fields, declaration.name, elements_of(declaration.fields));
            }
            return fields;
        case StreamOperator::window: {
            const auto length = static_cast<std::size_t>(std::abs(transform.length));
            append_numbered(fields, left.name, std::vector(length, common_type(elements_of(left.fields))));
            return fields;
        }
        case StreamOperator::interleave:
            return interleaved(left, right, stream.declaration.location);
        case StreamOperator::reduce:
            return {reduced(transform.reducer, left, stream.declaration.location)};
        default:
            return without_arrays(left.fields);
    }
}

}  // namespace rabbet::stream
