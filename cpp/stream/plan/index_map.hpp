// Every stream operator reads its operands at indices that are a rounded linear function of its own. Origins,
// tails and the history to keep all follow from those functions.
#pragma once

#include <cstdint>

namespace rabbet::stream {

using Wide = __int128;

// `divisor` is positive.
constexpr Wide floor_divide(Wide dividend, Wide divisor) {
    if (divisor == 1) return dividend;
    return (dividend < 0 ? dividend - divisor + 1 : dividend) / divisor;
}

constexpr Wide ceil_divide(Wide dividend, Wide divisor) { return -floor_divide(-dividend, divisor); }

// n -> floor((scale * n + phase) / divisor) + shift. The reader's interval is scale / divisor of the
// operand's.
struct IndexMap {
    std::int64_t scale = 1;
    std::int64_t phase = 0;
    std::int64_t divisor = 1;
    std::int64_t shift = 0;

    std::int64_t operator()(std::int64_t n) const {
        return static_cast<std::int64_t>(floor_divide(Wide{scale} * n + phase, divisor)) + shift;
    }
    // The least n that maps to `index` or beyond.
    Wide first_reaching(std::int64_t index) const {
        return ceil_divide(Wide{index - shift} * divisor - phase, scale);
    }
    IndexMap shifted(std::int64_t by) const { return {scale, phase, divisor, shift + by}; }
};

// What a reader takes from one operand. Whoever has the tail W emits record n after n + 1 + W intervals.
struct Reach {
    IndexMap first;  // the lowest index that record n or a later one reads
    IndexMap last;   // the highest that record n or an earlier one reads

    Wide origin(std::int64_t operand_origin) const { return first.first_reaching(operand_origin); }

    // The least tail with which no record comes before one that it reads.
    Wide tail(std::int64_t operand_tail) const {
        return ceil_divide(Wide{1 + operand_tail + last.shift} * last.divisor + last.phase, last.scale) - 1;
    }

    // How many of the operand's latest records a reader with this tail may need when it emits.
    Wide depth(Wide reader_tail, std::int64_t operand_tail) const {
        return ceil_divide((1 + reader_tail) * first.scale - first.phase, first.divisor) - first.shift -
               operand_tail;
    }

    Reach shifted(std::int64_t by) const { return {first.shifted(by), last.shifted(by)}; }
};

}  // namespace rabbet::stream
