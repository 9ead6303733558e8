#include "stream/exec/apply.hpp"

#include <cstring>

#include "stream/plan/typing.hpp"

namespace rabbet::stream::exec {
namespace {

template <class T>
Cell cell_of(FieldType type, T value) {
    return {scalar(type), std::string(reinterpret_cast<const char*>(&value), sizeof value)};
}

}  // namespace

Cell Cell::of(const Value& value) {
    switch (value.type) {
        case FieldType::integer:
            return cell_of(value.type, static_cast<std::int32_t>(value.number));
        case FieldType::uint:
            return cell_of(value.type, static_cast<std::uint32_t>(value.number));
        case FieldType::rational:
            return cell_of(value.type, value.rational);
        case FieldType::float32:
            return cell_of(value.type, static_cast<float>(value.number));
        case FieldType::float64:
            return cell_of(value.type, value.number);
        default:
            break;
    }
    std::string bytes = value.text.empty() ? std::string(1, '\0') : value.text;
    return {{value.type, bytes.size()}, std::move(bytes)};
}

bool Cell::equals(const Argument& column) const {
    return is_null == (column.nulls && *column.nulls) &&
           std::memcmp(bytes.data(), column.values, bytes.size()) == 0;
}

void Cell::assign(const Argument& column) {
    is_null = column.nulls && *column.nulls;
    std::memcpy(bytes.data(), column.values, bytes.size());
}

bool run_loop(Loop loop, Nulls nulls, const Rows& rows, FieldType result) {
    bool has_nulls = loop(rows);
    if (nulls == Nulls::handled) return has_nulls;
    for (const std::uint8_t* flags : {rows.left.nulls, rows.right.nulls}) {
        if (!flags) continue;
        if (has_nulls) {
            scalar_loops().merge_flags(rows.failed, flags, rows.count);
        } else {
            std::memcpy(rows.failed, flags, rows.count);
        }
        has_nulls = true;
    }
    if (has_nulls) clear_nulls(rows.out, rows.failed, rows.count, {result, rows.out_width});
    return has_nulls;
}

void clear_nulls(std::byte* values, const std::uint8_t* nulls, std::size_t count, Element element) {
    const Rational zero{0, element.type == FieldType::rational ? 1 : 0};
    if (element.width == 4 || element.width == 8) {
        (element.width == 4 ? scalar_loops().mask_4 : scalar_loops().mask_8).set(values, nulls, count, &zero);
        return;
    }
    for (std::size_t i = 0; i < count; ++i) {
        if (nulls[i]) std::memset(values + i * element.width, 0, element.width);
    }
}

double Apply::cost() const { return Node::cost() + static_cast<double>(inputs.front().node->element.width); }

void Apply::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    for_each_part(from, to, tile_rows, [&](std::int64_t first, std::size_t count) {
        const Argument left = rows_of(inputs[0], first, count, workspace);
        const Argument right = inputs.size() > 1 ? rows_of(inputs[1], first, count, workspace) : Argument{};
        const Rows rows{left, right, series.values(first), element.width, series.nulls(first), count};
        if (run_loop(loop, nulls_, rows, element.type)) {
            series.note_nulls(first, first + static_cast<std::int64_t>(count));
        }
    });
}

void Fill::compute(std::int64_t from, std::int64_t to, Workspace&) {
    std::byte* out = series.values(from);
    const std::size_t bytes = static_cast<std::size_t>(to - from) * element.width;
    std::memcpy(out, cell.bytes.data(), element.width);
    for (std::size_t done = element.width; done < bytes; done *= 2) {
        std::memcpy(out + done, out, std::min(done, bytes - done));
    }
    if (!cell.is_null) return;
    std::fill(series.nulls(from), series.nulls(to), 1);
    series.note_nulls(from, to);
}

}  // namespace rabbet::stream::exec
