#include "numba/median.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace rabbet::numba {
namespace {

constexpr std::ptrdiff_t short_range = 8;

double middle_of(double a, double b, double c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// Moves the values that pass `test` to the front, without a branch on them: it would be a coin toss.
template <class Test>
double* partition(double* first, const double* last, Test test) {
    double* boundary = first;
    for (double* next = first; next != last; ++next) {
        const double value = *next;
        *next = *boundary;
        *boundary = value;
        boundary += test(value) ? 1 : 0;
    }
    return boundary;
}

// A value near the wanted rank, from an even sample. In a long range it errs towards the longer side, so
// that the wanted value most likely ends up near the edge of the shorter part.
double choose_pivot(const double* first, std::ptrdiff_t size, std::ptrdiff_t rank) {
    if (size < 256) return middle_of(first[size / 4], first[size / 2], first[size - size / 4 - 1]);
    std::array<double, 255> sample{};
    const std::ptrdiff_t count = size < 2048 ? 15 : size < 65536 ? 63 : 255;
    for (std::ptrdiff_t i = 0; i < count; ++i) sample[i] = first[i * (size / count) + size / count / 2];
    const std::ptrdiff_t margin = count < 255 ? count / 15 : 8;
    const std::ptrdiff_t position = rank / (size / count + 1) + (2 * rank < size ? margin : -margin);
    std::nth_element(sample.begin(), sample.begin() + position, sample.begin() + count);
    return sample[position];
}

void sort_short(double* first, const double* last) {
    for (double* next = first + 1; next < last; ++next) {
        double value = *next;
        for (double* place = next; place != first; --place) {
            *place = std::max(place[-1], value);
            value = std::min(place[-1], value);
        }
        *first = value;
    }
}

// As std::nth_element, which takes over on input that defeats the pivots.
void select(double* first, double* wanted, double* last) {
    for (int budget = 2 * std::bit_width(static_cast<std::size_t>(last - first));
         last - first > short_range;) {
        if (budget-- == 0) {
            std::nth_element(first, wanted, last);
            return;
        }
        const double pivot = choose_pivot(first, last - first, wanted - first);
        double* boundary = partition(first, last, [pivot](double value) { return value < pivot; });
        if (boundary == first) {
            boundary = partition(first, last, [pivot](double value) { return value <= pivot; });
            if (wanted < boundary) return;
        }
        (wanted < boundary ? last : first) = boundary;
    }
    sort_short(first, last);
}

}  // namespace

double median(double* values, std::size_t count) noexcept {
    std::size_t missing = 0;
    for (std::size_t i = 0; i < count; ++i) missing += std::isnan(values[i]) ? 1 : 0;
    if (count == 0 || missing != 0) return std::numeric_limits<double>::quiet_NaN();
    double* upper = values + count / 2;
    select(values, upper, values + count);
    if (count % 2 == 1) return *upper;
    std::array<double, 4> largest{values[0], values[0], values[0], values[0]};  // four chains of latency
    for (std::size_t i = 0; i < count / 2; ++i) largest[i % 4] = std::max(largest[i % 4], values[i]);
    return (std::ranges::max(largest) + *upper) / 2;
}

}  // namespace rabbet::numba
