// Each round counts the values on either side of a pivot, and keeps only the side that holds the middle. No
// branch depends on a single value, since that would be a coin toss.
#include "numba/median.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace rabbet::numba {
namespace {

using Values = std::span<const double>;
constexpr std::size_t short_size = 8;

struct Counts {
    std::size_t below = 0;
    std::size_t above = 0;
    std::size_t equal = 0;  // NaN is in none of the three
};

struct Portable {
    static Counts count(Values values, double pivot) {
        Counts counts;
        for (const double value : values) {
            counts.below += value < pivot ? 1 : 0;
            counts.above += value > pivot ? 1 : 0;
            counts.equal += value == pivot ? 1 : 0;
        }
        return counts;
    }

    // Copies the values of one side. `kept` may be where they are, and needs room for short_size more.
    template <bool below>
    static void keep(Values values, double pivot, double* kept) {
        for (const double value : values) {
            *kept = value;
            kept += static_cast<int>(below ? value < pivot : value > pivot);
        }
    }
};

#ifdef __x86_64__
struct Avx512 {
    static __mmask8 first_lanes(std::size_t count) { return (1U << std::min<std::size_t>(count, 8)) - 1; }

    [[gnu::target("avx512f,popcnt")]] static Counts count(Values values, double pivot) {
        const __m512d pivots = _mm512_set1_pd(pivot);
        Counts counts;
        for (std::size_t i = 0; i < values.size(); i += 8) {
            const __mmask8 used = first_lanes(values.size() - i);
            const __m512d some = _mm512_maskz_loadu_pd(used, &values[i]);
            counts.below += std::popcount(_mm512_mask_cmp_pd_mask(used, some, pivots, _CMP_LT_OQ));
            counts.above += std::popcount(_mm512_mask_cmp_pd_mask(used, some, pivots, _CMP_GT_OQ));
            counts.equal += std::popcount(_mm512_mask_cmp_pd_mask(used, some, pivots, _CMP_EQ_OQ));
        }
        return counts;
    }

    template <bool below>
    [[gnu::target("avx512f,popcnt")]] static void keep(Values values, double pivot, double* kept) {
        const __m512d pivots = _mm512_set1_pd(pivot);
        for (std::size_t i = 0; i < values.size(); i += 8) {
            const __mmask8 used = first_lanes(values.size() - i);
            const __m512d some = _mm512_maskz_loadu_pd(used, &values[i]);
            const __mmask8 wanted =
                _mm512_mask_cmp_pd_mask(used, some, pivots, below ? _CMP_LT_OQ : _CMP_GT_OQ);
            _mm512_mask_storeu_pd(kept, used, _mm512_maskz_compress_pd(wanted, some));
            kept += std::popcount(wanted);
        }
    }
};
#endif

double middle_of(double a, double b, double c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// A value near the wanted rank. In a long range it errs towards the longer side, so that the wanted value
// most likely ends up near the edge of the shorter part.
double choose_pivot(Values values, std::size_t rank) {
    const std::size_t size = values.size();
    if (size < 16384) return middle_of(values[size / 4], values[size / 2], values[size - size / 4 - 1]);
    constexpr std::size_t margin = 8;
    std::array<double, 255> sample{};
    const std::size_t stride = size / sample.size();
    for (std::size_t i = 0; i < sample.size(); ++i) {
        sample[i] = values[i * stride + stride / 2];
        if (std::isnan(sample[i])) return sample[i];
    }
    const std::size_t position =
        2 * rank < size ? rank / (stride + 1) + margin : rank / (stride + 1) - margin;
    std::ranges::nth_element(sample, sample.begin() + position);
    return sample[position];
}

void sort_short(std::span<double> values) {
    for (std::size_t next = 1; next < values.size(); ++next) {
        double value = values[next];
        for (std::size_t place = next; place != 0; --place) {
            values[place] = std::max(values[place - 1], value);
            value = std::min(values[place - 1], value);
        }
        values[0] = value;
    }
}

// Room that is asked for several times, and never for more than the first time.
class Scratch {
  public:
    double* room_for(std::size_t count) {
        if (count + short_size <= near_.size() && !far_) return near_.data();
        if (!far_) far_ = std::make_unique_for_overwrite<double[]>(count + short_size);
        return far_.get();
    }

  private:
    std::array<double, 2048> near_;
    std::unique_ptr<double[]> far_;
};

// All NaN if one is.
Values sorted(Values values, Scratch& scratch) {
    const std::span copy(scratch.room_for(values.size()), values.size());
    std::memmove(copy.data(), values.data(), values.size_bytes());
    if (std::ranges::any_of(copy, [](double value) { return std::isnan(value); })) {
        std::ranges::fill(copy, std::numeric_limits<double>::quiet_NaN());
    } else if (copy.size() > short_size) {
        std::ranges::sort(copy);
    } else {
        sort_short(copy);
    }
    return copy;
}

// The mean of the values at the ranks `low` and `high`, which are equal or neighbours.
template <class Passes>
double mean_at(Values values, std::size_t low, std::size_t high) {
    Scratch scratch;
    const bool is_single = low == high;
    const auto mean = [is_single](double a, double b) { return is_single ? a : (a + b) / 2; };
    // When one of the two ranks drops out of the range, it holds the pivot.
    std::optional<double> dropped;
    // Input that defeats the pivots gets sorted in the end.
    for (auto budget = 3 * std::bit_width(values.size()); values.size() > short_size && budget > 0;
         --budget) {
        const double pivot = choose_pivot(values, low);
        const auto [below, above, equal] = Passes::count(values, pivot);
        if (below + above + equal != values.size()) return std::numeric_limits<double>::quiet_NaN();
        const bool needs_below = low < below;
        const bool needs_above = high >= below + equal;
        if (!needs_below && !needs_above) return mean(dropped.value_or(pivot), pivot);
        if (needs_below ? high >= below : low < below + equal) {
            dropped = pivot;
            low = high = needs_below ? low : high;
        }
        const std::size_t count = needs_below ? below : above;
        double* kept = scratch.room_for(count);
        if (needs_below) {
            Passes::template keep<true>(values, pivot, kept);
        } else {
            Passes::template keep<false>(values, pivot, kept);
            low -= below + equal;
            high -= below + equal;
        }
        values = {kept, count};
    }
    const Values rest = sorted(values, scratch);
    return mean(dropped.value_or(rest[low]), rest[high]);
}

double middle(Values values) {
    if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
    const std::size_t low = (values.size() - 1) / 2;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return mean_at<Avx512>(values, low, values.size() / 2);
#endif
    return mean_at<Portable>(values, low, values.size() / 2);
}

}  // namespace

bool median(const double* values, std::size_t count, double* result) noexcept try {
    *result = middle({values, count});
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

}  // namespace rabbet::numba
