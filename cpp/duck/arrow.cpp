#include "duck/arrow.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace rabbet::duck {

namespace {

// By how a format string starts.
constexpr std::array<std::pair<std::string_view, Kind>, 9> formats{{
    {"C", Kind::uint8},
    {"i", Kind::int32},
    {"I", Kind::uint32},
    {"l", Kind::int64},
    {"f", Kind::float32},
    {"g", Kind::float64},
    {"u", Kind::text},
    {"+w:", Kind::list},
    {"+s", Kind::record},
}};

void copy_texts(const ArrowArray& array, std::int64_t first, Output& output) {
    const auto* offsets = static_cast<const std::int32_t*>(array.buffers[1]) + first;
    const auto* bytes = static_cast<const char*>(array.buffers[2]);
    for (std::int64_t row = 0; row < output.rows(); ++row) {
        output.write_text(row, {bytes + offsets[row], bytes + offsets[row + 1]});
    }
}

void copy_lists(const ArrowArray& array, std::int64_t first, Output& output) {
    const ArrowArray& elements = *array.children[0];
    const std::int64_t length = elements.length / array.length;
    output.append_list(0, length * output.rows());
    for (std::int64_t row = 0; row < output.rows(); ++row) output.at<ListEntry>(row) = {row * length, length};
    copy_rows(elements, first * length, output.child(0));
}

}  // namespace

Type type_of(const ArrowSchema& schema) {
    const std::string_view format = schema.format;
    const auto* found =
        std::ranges::find_if(formats, [&](const auto& known) { return format.starts_with(known.first); });
    if (found == formats.end()) throw std::invalid_argument("unknown Arrow format " + std::string(format));
    Type type;
    type.kind = found->second;
    for (const ArrowSchema* child : std::span(schema.children, schema.n_children)) {
        type.children.push_back(type_of(*child));
        if (type.kind == Kind::record) type.field_names.emplace_back(child->name);
    }
    return type;
}

void copy_rows(const ArrowArray& array, std::int64_t first, Output& output) {
    const std::int64_t rows = output.rows();
    if (array.null_count != 0) {
        std::memcpy(output.validity, static_cast<const char*>(array.buffers[0]) + first / 8, (rows + 7) / 8);
    }
    const Kind kind = output.type().kind;
    if (kind == Kind::record) {
        for (std::int64_t i = 0; i < array.n_children; ++i)
            copy_rows(*array.children[i], first, output.child(i));
    } else if (kind == Kind::list) {
        copy_lists(array, first, output);
    } else if (kind == Kind::text) {
        copy_texts(array, first, output);
    } else {
        const std::size_t width = traits(kind).width;
        std::memcpy(output.data, static_cast<const char*>(array.buffers[1]) + first * width, rows * width);
    }
}

}  // namespace rabbet::duck
