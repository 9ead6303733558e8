#include "stream/exec/node.hpp"

#include <utility>

namespace rabbet::stream::exec {
namespace {

Timing earliest_timing(const std::vector<Input>& inputs) {
    Timing timing{0, INT64_MIN, INT64_MIN};
    for (const auto& [node, reach] : inputs) {
        if (node->is_constant) continue;
        if (timing.interval == 0) {
            timing.interval = node->timing.interval * Fraction(reach.last.scale, reach.last.divisor);
        }
        timing.origin = std::max(timing.origin, static_cast<std::int64_t>(reach.origin(node->timing.origin)));
        timing.tail = std::max(timing.tail, static_cast<std::int64_t>(reach.tail(node->timing.tail)));
    }
    return timing;
}

}  // namespace

Node::Node(Element element, Timing timing)
    : element(element), timing(timing), series(element.width, timing.origin) {}

Node::Node(Element element, std::vector<Input> inputs) : Node(element, earliest_timing(inputs)) {
    this->inputs = std::move(inputs);
}

}  // namespace rabbet::stream::exec
