#include "stream/exec/failures.hpp"

#include <utility>

namespace rabbet::stream::exec {

const Failure* Failures::earliest() {
    if (failures_.empty()) return nullptr;
    // A rule may have taken the record back.
    std::erase_if(failures_, [](const Failure& each) { return each.record >= each.node->series.end(); });
    const auto first = std::ranges::min_element(
        failures_, {}, [](const Failure& each) { return std::pair(each.slot, each.node->number); });
    return first == failures_.end() ? nullptr : &*first;
}

bool Failures::includes(const Node& node) const {
    return std::ranges::find(failures_, &node, &Failure::node) != failures_.end();
}

}  // namespace rabbet::stream::exec
