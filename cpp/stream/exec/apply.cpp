#include "stream/exec/apply.hpp"

#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "stream/plan/typing.hpp"

namespace rabbet::stream::exec {
namespace {

// A node that was taken over computes its latest records from one more of its inputs', so a longer tree would
// need a longer history.
constexpr std::size_t most_fused = 32;
constexpr std::size_t widest_fused = 8;
constexpr std::size_t tile_bytes = tile_rows * (1 + widest_fused) + overrun_bytes;  // flags, then values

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

Apply::Apply(Element element, std::vector<Input> arguments, Loop loop, Nulls nulls)
    : Node(element, std::move(arguments)), loop(loop), steps_{{loop, nulls, element}} {
    for (std::size_t side = 0; side < inputs.size(); ++side)
        steps_.front().operands[side] = {Operand::From::input, side};
}

// Lists the steps of a tree, each after those of its operands.
class Apply::Fusion {
  public:
    explicit Fusion(const std::function<bool(const Node&)>& takes) : takes_(takes) {}

    // Returns the tile of its result.
    std::size_t add(const Apply& node, std::int64_t shift) {
        ++nodes_;
        Step step = node.steps_.front();
        const std::uint64_t outer_tiles = busy_tiles_;
        for (std::size_t side = 0; side < node.inputs.size(); ++side)
            step.operands[side] = operand(node.argument(side, shift));
        step.tile = std::countr_one(busy_tiles_);
        busy_tiles_ = outer_tiles | std::uint64_t{1} << step.tile;
        return steps.emplace_back(step).tile;
    }

    std::vector<Step> steps;
    std::vector<Input> inputs;

  private:
    Operand operand(View view) {
        const auto* node = dynamic_cast<const Apply*>(view.node);
        if (node && nodes_ < most_fused && node->element.width <= widest_fused && takes_(*node))
            return {Operand::From::tile, add(*node, view.shift)};
        inputs.push_back(view.node->is_constant ? Input{view.node} : view.input());
        return {Operand::From::input, inputs.size() - 1};
    }

    const std::function<bool(const Node&)>& takes_;
    std::size_t nodes_ = 0;
    std::uint64_t busy_tiles_ = 0;
};

void Apply::fuse(const std::function<bool(const Node&)>& takes) {
    Fusion fusion(takes);
    fusion.add(*this, 0);
    if (fusion.steps.size() == 1) return;
    steps_ = std::move(fusion.steps);
    inputs = std::move(fusion.inputs);
    tiles_.resize(1 + std::ranges::max(steps_, {}, &Step::tile).tile);
}

double Apply::cost() const {
    const double each = Node::cost() + static_cast<double>(inputs.front().node->element.width);
    return each * static_cast<double>(steps_.size());
}

void Apply::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    std::byte* const memory = workspace.first.with_size(tiles_.size() * tile_bytes);
    for_each_part(from, to, tile_rows, [&](std::int64_t first, std::size_t count) {
        const auto read = [&](Operand operand) {
            if (operand.from == Operand::From::tile) return tiles_[operand.index];
            if (operand.from == Operand::From::nowhere) return Argument{};
            return rows_of(inputs[operand.index], first, count, workspace);
        };
        const auto run = [&](const Step& step, std::byte* values, std::uint8_t* nulls) {
            const Rows rows{
                read(step.operands[0]), read(step.operands[1]), values, step.result.width, nulls, count};
            return run_loop(step.loop, step.nulls, rows, step.result.type);
        };
        for (const Step& step : std::span(steps_).first(steps_.size() - 1)) {
            auto* nulls = reinterpret_cast<std::uint8_t*>(memory + step.tile * tile_bytes);
            std::byte* values = memory + step.tile * tile_bytes + tile_rows;
            tiles_[step.tile] = {values, run(step, values, nulls) ? nulls : nullptr, step.result.width};
        }
        if (run(steps_.back(), series.values(first), series.nulls(first)))
            series.note_nulls(first, first + static_cast<std::int64_t>(count));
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
