// A plan runs on sources and sinks in memory, so that no path in its text is ever opened or deleted.
#include <cstring>
#include <deque>

#include "../check.hpp"
#include "stream/engine/outline.hpp"
#include "stream/exec/executor.hpp"
#include "stream/plan/compile.hpp"
#include "stream/source/filler.hpp"
#include "stream/storage/ring.hpp"
#include "targets.hpp"

namespace rabbet::stream::tests {
namespace {

constexpr std::int64_t slots = 120;

// Small numbers and the edges of each type. A record depends only on its index.
class Edges final : public Source {
  public:
    explicit Edges(const Descriptor& descriptor) : descriptor_(descriptor) {}

    std::size_t read(Block block) override {
        constexpr double numbers[]{0,          1,    2,   -1, 7, 255, 46341, 2147483647, -2147483648.,
                                   4294967295, -2.5, 3e38};
        for (Column& column : block.columns) column.has_nulls = false;
        const Filler filler(descriptor_, block, {.misfits_are_null = true});
        for (std::size_t row = 0; row < block.count; ++row, ++index_) {
            for (std::size_t element = 0; element < block.columns.size(); ++element) {
                const std::size_t choice =
                    (index_ * index_ / 3 + element) % (index_ < 20 ? 3 : std::size(numbers));
                if (filler.type(element) == FieldType::string) {
                    filler.put_text(element, row, std::string_view("-12.5e1x").substr(choice % 9));
                } else {
                    filler.put_real(element, row, numbers[choice]);
                }
            }
        }
        filler.finish();
        return block.count;
    }

    std::optional<std::int64_t> exhausted_at() const override { return std::nullopt; }

  private:
    const Descriptor& descriptor_;
    std::size_t index_ = 0;
};

// The records that the streams have kept after some slots, taken in steps of at most `stride`.
std::string records_of(const Plan& plan, std::int64_t stride) {
    std::vector<std::shared_ptr<const Descriptor>> descriptors;
    std::deque<Edges> sources;
    std::deque<Ring> rings;
    std::vector<Port> ports;
    for (const Stream& stream : plan.streams) {
        const Descriptor& descriptor =
            *descriptors.emplace_back(std::make_shared<const Descriptor>(stream.declaration, stream.depth));
        ports.push_back({stream.declaration.declared ? &sources.emplace_back(descriptor) : nullptr,
                         stream.needs_sink() ? &rings.emplace_back(descriptor, slots) : nullptr});
    }
    Executor executor(plan);
    executor.connect(ports, false);
    while (executor.slots_done() < slots) {
        check(executor.advance(std::min(stride, slots - executor.slots_done())) > 0, "the input never ends");
    }
    std::string text;
    auto ring = rings.begin();
    for (std::size_t index = 0; index < ports.size(); ++index) {
        const std::int64_t count = executor.record_count(index);
        text += '\n' + plan.streams[index].declaration.name + ' ' + std::to_string(count) + ':';
        if (ports[index].sink) {
            text += text_of(descriptors[index], *ring++);
        } else if (const std::int64_t kept = count - executor.retained_from(index); kept > 0) {
            BlockBuffer buffer(*descriptors[index], kept);
            executor.read(index, count - kept, buffer.block(kept));
            Ring latest(*descriptors[index], kept);
            latest.append(buffer.block(kept));
            text += text_of(descriptors[index], latest);
        }
    }
    return text;
}

bool is_quick(const Plan& plan) {
    std::size_t bytes = 0;
    for (const Stream& stream : plan.streams) {
        for (const Field& field : stream.declaration.fields) bytes += field.size_bytes() * stream.depth;
    }
    return bytes < 5000;
}

}  // namespace

void fuzz_rql(std::string_view input) {
    Plan plan;
    try {
        plan = compile(input);
        if (!is_quick(plan)) return;
        check(outline(plan).size() == plan.streams.size(), "each stream is explained");
    } catch (const PlanError&) {
        return;
    }
    const std::string whole = records_of(plan, slots);
    const std::string split = records_of(plan, 1 + static_cast<std::int64_t>(input.size() % 11));
    check(whole == split, "a run in one piece gave" + whole + "\nand in several" + split);
}

}  // namespace rabbet::stream::tests
