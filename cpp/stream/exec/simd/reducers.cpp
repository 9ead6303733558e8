// Filters and sliding reducers. Each lane of a vector is another record, so every sum keeps its order.
#include <utility>

#include "stream/exec/simd/loops.hpp"
#include "stream/exec/simd/order.hpp"

namespace rabbet::stream::exec::RABBET_ISA {
namespace {

using std::int32_t;
using std::size_t;
using std::uint32_t;

template <class T>
struct Lanes {
    using Vector [[gnu::vector_size(RABBET_VECTOR_BYTES)]] = T;
    static constexpr size_t count = RABBET_VECTOR_BYTES / sizeof(T);

    static Vector load(const void* from) {
        Vector vector;
        __builtin_memcpy(&vector, from, sizeof vector);
        return vector;
    }
    static void store(void* to, Vector vector) { __builtin_memcpy(to, &vector, sizeof vector); }
    static Vector min(Vector a, Vector b) { return b < a ? b : a; }
};

// Fills `vectors` vectors of the output, from byte `offset` on.
template <class T, bool weighted, size_t vectors>
void sum_strip(const std::byte* const* columns, const T* weights, const Windows& windows, size_t offset) {
    typename Lanes<T>::Vector sums[vectors] = {};
    for (size_t j = 0; j < windows.width; ++j) {
        const std::byte* column = columns[j] + offset;
#pragma GCC unroll 8
        for (size_t k = 0; k < vectors; ++k) {
            const auto values = Lanes<T>::load(column + k * RABBET_VECTOR_BYTES);
            sums[k] += weighted ? values * weights[j] : values;
        }
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < vectors; ++k)
        Lanes<T>::store(windows.out + offset + k * RABBET_VECTOR_BYTES, sums[k]);
}

template <class T, bool weighted>
void sum_strips(const std::byte* const* columns, const T* weights, const Windows& windows) {
    // Enough independent sums to hide the latency of an addition.
    constexpr size_t wide = 8;
    const size_t bytes = windows.count * sizeof(T);
    size_t offset = 0;
    for (; offset + wide * RABBET_VECTOR_BYTES <= bytes; offset += wide * RABBET_VECTOR_BYTES) {
        sum_strip<T, weighted, wide>(columns, weights, windows, offset);
    }
    for (; offset < bytes; offset += size_t{2} * RABBET_VECTOR_BYTES) {
        sum_strip<T, weighted, 2>(columns, weights, windows, offset);
    }
}

template <class T>
void weighted_sum(const std::byte* const* columns, const void* weights, const Windows& windows) {
    (weights ? sum_strips<T, true> : sum_strips<T, false>)(columns, static_cast<const T*>(weights), windows);
}

// keys[i] = min(keys[i], keys[i + distance])
template <class Key>
void min_with_later(Key* keys, size_t count, size_t distance) {
    using L = Lanes<Key>;
    for (size_t i = 0; i < count; i += L::count) {
        L::store(keys + i, L::min(L::load(keys + i), L::load(keys + i + distance)));
    }
}

// Van Herk's method on whole vectors: each becomes the least of those in the `span` keys from it on. Such a
// window is the end of one chunk of that size and the start of the next.
template <class Key>
void min_over_chunks(Key* keys, size_t count, size_t span) {
    using L = Lanes<Key>;
    for (size_t chunk = 0; chunk < count; chunk += span) {
        auto least = L::load(keys + chunk + span - L::count);
        for (size_t i = chunk + span; i > chunk;) {
            i -= L::count;
            least = L::min(least, L::load(keys + i));
            L::store(keys + i, least);
        }
        least = L::load(keys + chunk + span);
        for (size_t i = chunk + L::count; i < chunk + span && i < count; i += L::count) {
            L::store(keys + i, L::min(L::load(keys + i), least));
            least = L::min(least, L::load(keys + i + span));
        }
    }
}

template <class Key>
void sliding_min(Key* keys, size_t count, size_t width) {
    constexpr size_t lanes = Lanes<Key>::count;
    const bool is_wide = width >= 8 * lanes;
    // Each key is the least of `span` that it had.
    size_t span = 1;
    for (; 2 * span <= (is_wide ? lanes : width); span *= 2)
        min_with_later(keys, count + width - 2 * span, span);
    if (is_wide) {
        span = width - width % lanes;
        min_over_chunks(keys, count + width - span, span);
    }
    if (span < width) min_with_later(keys, count, width - span);
}

template <class T>
void extreme(const Argument& argument, bool greatest, std::byte* scratch, const Windows& windows) {
    using Key = Order<T>::Key;
    const Key flip = greatest ? -1 : 0;
    const auto* __restrict values = reinterpret_cast<const T*>(argument.values);
    auto* __restrict keys = reinterpret_cast<Key*>(scratch);
    auto* __restrict out = reinterpret_cast<T*>(windows.out);
    const size_t count = windows.count;
    const size_t inputs = count + windows.width - 1;
    for (size_t i = 0; i < inputs; ++i) keys[i] = Order<T>::key(values[i], flip);
    if (const std::uint8_t* __restrict nulls = argument.nulls) {
        for (size_t i = 0; i < inputs; ++i) keys[i] = nulls[i] ? Order<T>::last : keys[i];
    }
    sliding_min(keys, count, windows.width);
    for (size_t i = 0; i < count; ++i) out[i] = Order<T>::value(keys[i], flip);
}

int32_t wrapping_total(const int32_t* values, size_t count) {
    uint32_t total = 0;
    for (size_t i = 0; i < count; ++i) total += static_cast<uint32_t>(values[i]);
    return static_cast<int32_t>(total);
}

uint32_t peak_magnitude(const int32_t* values, size_t count) {
    uint32_t peak = 0;
    for (size_t i = 0; i < count; ++i) {
        const auto bits = static_cast<uint32_t>(values[i]);
        const uint32_t magnitude = values[i] < 0 ? 0 - bits : bits;
        peak = magnitude > peak ? magnitude : peak;
    }
    return peak;
}

using Words = Lanes<uint32_t>;

template <size_t distance = 1, size_t... lane>
Words::Vector running_sums(Words::Vector vector, std::index_sequence<lane...> lanes) {
    if constexpr (distance < Words::count) {
        const Words::Vector earlier =
            __builtin_shufflevector(Words::Vector{}, vector, Words::count + lane - distance...);
        return running_sums<2 * distance>(vector + earlier, lanes);
    }
    return vector;
}

void sliding_sum(const int32_t* values, const Windows& windows) {
    auto* out = reinterpret_cast<int32_t*>(windows.out);
    const size_t width = windows.width;
    const size_t count = windows.count;
    Words::Vector sum = Words::Vector{} + static_cast<uint32_t>(wrapping_total(values, width));
    for (size_t i = 0; i < count; i += Words::count) {
        const Words::Vector steps = Words::load(values + i + width) - Words::load(values + i);
        const Words::Vector changes = running_sums(steps, std::make_index_sequence<Words::count>());
        Words::store(out + i, sum + (changes - steps));
        sum += changes[Words::count - 1];
    }
}

}  // namespace

constinit const ReducerLoops reducers{
    .integer = {weighted_sum<uint32_t>, extreme<int32_t>},
    .float32 = {weighted_sum<float>, extreme<float>},
    .float64 = {weighted_sum<double>, extreme<double>},
    .sliding_sum = sliding_sum,
    .wrapping_total = wrapping_total,
    .peak_magnitude = peak_magnitude,
    .sliding_min = sliding_min<std::int64_t>,
};

}  // namespace rabbet::stream::exec::RABBET_ISA
