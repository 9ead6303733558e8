// Each round counts the values on either side of a pivot, and keeps only the side that holds the middle. No
// branch depends on a single value, since that would be a coin toss.
#include "numba/median.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace rabbet::numba {
namespace {

using Values = std::span<double>;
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

    // Moves the values of one side to the front, over the others.
    template <bool below>
    static void keep(Values values, double pivot) {
        double* kept = values.data();
        for (const double value : values) {
            *kept = value;
            kept += (below ? value < pivot : value > pivot) ? 1 : 0;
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
    [[gnu::target("avx512f,popcnt")]] static void keep(Values values, double pivot) {
        const __m512d pivots = _mm512_set1_pd(pivot);
        double* kept = values.data();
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

void sort_short(Values values) {
    for (std::size_t next = 1; next < values.size(); ++next) {
        double value = values[next];
        for (std::size_t place = next; place != 0; --place) {
            values[place] = std::max(values[place - 1], value);
            value = std::min(values[place - 1], value);
        }
        values[0] = value;
    }
}

// The mean of the values at the ranks `low` and `high`, which are equal or neighbours.
template <class Passes>
double mean_at(Values values, std::size_t low, std::size_t high) {
    const bool is_single = low == high;
    const auto mean = [is_single](double a, double b) { return is_single ? a : (a + b) / 2; };
    // When one of the two ranks drops out of the range, it holds the pivot.
    double dropped = 0;
    bool has_dropped = false;
    // Input that defeats the pivots gets sorted in the end.
    for (auto budget = 3 * std::bit_width(values.size()); values.size() > short_size && budget > 0;
         --budget) {
        const double pivot = choose_pivot(values, low);
        const auto [below, above, equal] = Passes::count(values, pivot);
        if (below + above + equal != values.size()) return std::numeric_limits<double>::quiet_NaN();
        const bool needs_below = low < below;
        const bool needs_above = high >= below + equal;
        if (!needs_below && !needs_above) return mean(has_dropped ? dropped : pivot, pivot);
        if (needs_below ? high >= below : low < below + equal) {
            dropped = pivot;
            has_dropped = true;
            low = high = needs_below ? low : high;
        }
        if (needs_below) {
            Passes::template keep<true>(values, pivot);
            values = values.first(below);
        } else {
            Passes::template keep<false>(values, pivot);
            values = values.first(above);
            low -= below + equal;
            high -= below + equal;
        }
    }
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
        return std::numeric_limits<double>::quiet_NaN();
    if (values.size() > short_size)
        std::ranges::sort(values);
    else
        sort_short(values);
    return mean(has_dropped ? dropped : values[low], values[high]);
}

}  // namespace

double median(double* values, std::size_t count) noexcept {
    if (count == 0) return std::numeric_limits<double>::quiet_NaN();
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return mean_at<Avx512>({values, count}, (count - 1) / 2, count / 2);
#endif
    return mean_at<Portable>({values, count}, (count - 1) / 2, count / 2);
}

}  // namespace rabbet::numba
