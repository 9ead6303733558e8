// Calls of registered functions as nodes.
#pragma once

#include <optional>
#include <span>

#include "stream/exec/lowering.hpp"
#include "stream/exec/scalars.hpp"

namespace rabbet::stream::exec {

struct Frame;

// The node has the timing of `stream`, where the call stands.
class Calls {
  public:
    Calls(Circuit& circuit, Scalars& scalars) : circuit_(circuit), scalars_(scalars) {}

    // Where the INTEGER `skip` is not 0, the result is NULL without a call.
    View scalar(const Call& call, const Stream& stream, std::span<const View> arguments,
                std::optional<View> skip);
    // Record n is the aggregate of the arguments' `width` records that end at n * step.
    View of_window(const Call& call, const Stream& stream, std::span<const View> arguments,
                   std::int64_t width, std::int64_t step);
    // The aggregate of one record's elements, with constants as further arguments.
    View of_record(const Call& call, const Stream& stream, std::span<const View> elements,
                   std::span<const View> constants);

  private:
    View for_parameter(View argument, const Call& call, std::size_t parameter);
    View aggregation(const Call& call, const Stream& stream, std::vector<Input> inputs, const Frame& frame);
    template <class Kind, class... More>
    View add(const Call& call, const Stream& stream, std::vector<Input> inputs, std::size_t first_argument,
             More... more);

    Circuit& circuit_;
    Scalars& scalars_;
};

}  // namespace rabbet::stream::exec
