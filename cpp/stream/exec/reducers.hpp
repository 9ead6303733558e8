// RQL's reducers as nodes: finds the windows and the filters among their operands.
#pragma once

#include <cstdint>
#include <vector>

#include "stream/exec/scalars.hpp"

namespace rabbet::stream::exec {

class Reducers {
  public:
    Reducers(Graph& graph, Scalars& scalars) : graph_(graph), scalars_(scalars) {}

    // Over the elements of one record. None is constant, here or below.
    View of_record(Reducer reducer, const std::vector<View>& elements);
    // Over an element's latest `width` records.
    View of_window(Reducer reducer, View element, std::int64_t width);

  private:
    // What is reduced for record n: of each column, the `width` records that end at n * step.
    struct Group {
        std::vector<View> columns;
        std::int64_t width = 1;
        std::int64_t step = 1;
        bool newest_first = true;
    };

    static Group group_of(Reducer reducer, const std::vector<View>& elements);
    View reduce(Reducer reducer, const Group& group);
    std::optional<View> fits_rational(const Group& group);
    View fold(Reducer reducer, const Group& group);
    View extreme_by_doubling(Reducer reducer, const Group& window);
    std::optional<View> filter(const std::vector<View>& products);
    template <class Kind>
    View add(Reducer reducer, Element result, const Group& group);

    Graph& graph_;
    Scalars& scalars_;
};

}  // namespace rabbet::stream::exec
