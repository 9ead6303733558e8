// Several code points at a time. Texts are short, so what counts is few branches: the last block overlaps
// the one before it, in place of a loop over the rest. Nothing outside the text is read.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace rabbet::numba {

static_assert(std::endian::native == std::endian::little);

template <class Unit, std::size_t size>
struct VectorOf {
    using Type [[gnu::vector_size(size)]] = Unit;
};

template <class Unit, std::size_t count>
using Block = VectorOf<Unit, count * sizeof(Unit)>::Type;

template <class T>
T load(const void* address) {
    T value;
    std::memcpy(&value, address, sizeof value);
    return value;
}

template <class T>
void store(void* address, const T& value) {
    std::memcpy(address, &value, sizeof value);
}

inline std::span<const std::uint8_t> as_units(std::string_view bytes) {
    return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

// Calls `visit(at, T{})` for vectors of type T that together cover `size` units. Some come several times.
template <class Unit, class Visit>
[[gnu::always_inline]] inline void for_each_block(std::size_t size, Visit visit) {
    const auto four_from = [&]<class T>(std::size_t at, T block) {
        constexpr std::size_t count = sizeof block / sizeof(Unit);
#pragma GCC unroll 4
        for (std::size_t i = 0; i < 4; ++i) visit(std::min(at + i * count, size - count), block);
    };
    constexpr std::size_t per_word = 8 / sizeof(Unit);
    if (size >= per_word) {
        for (std::size_t at = 0; at < size; at += 4 * per_word) four_from(at, Block<Unit, per_word>{});
    } else if (size >= 2) {
        four_from(0, Block<Unit, 2>{});
    } else if (size == 1) {
        visit(0, Block<Unit, 1>{});
    }
}

// `map` takes and gives a vector of units, of any size.
template <class Unit, class Map>
void map_blocks(std::span<const Unit> source, char* target, Map map) {
    for_each_block<Unit>(source.size(), [&]<class T>(std::size_t at, T) {
        store<T>(target + at * sizeof(Unit), map(load<T>(source.data() + at)));
    });
}

// The bitwise or of `map` over all units.
template <class Unit, class Map>
[[gnu::always_inline]] inline Unit or_blocks(std::span<const Unit> source, Map map) {
    std::uint64_t bits = 0;
    for_each_block<Unit>(source.size(), [&]<class T>(std::size_t at, T) {
        std::uint64_t word = 0;
        store<T>(&word, map(load<T>(source.data() + at)));
        bits |= word;
    });
    for (std::size_t shift = 32; shift >= 8 * sizeof(Unit); shift /= 2) bits |= bits >> shift;
    return static_cast<Unit>(bits);
}

template <class Unit>
Unit or_blocks(std::span<const Unit> source) {
    return or_blocks(source, [](auto block) { return block; });
}

inline constexpr std::int64_t most_positions = 64;

// Bit i says whether `test`, a comparison of vectors, holds for unit i. Takes up to most_positions units.
template <class Unit, class Test>
std::uint64_t positions_where(std::span<const Unit> source, Test test) {
    constexpr int bits = 8 * sizeof(Unit);
    constexpr int per_word = 64 / bits;
    constexpr std::uint64_t lowest_bits = UINT64_MAX / ((std::uint64_t{1} << bits) - 1);
    // A product with this has the lowest bit of each unit at its top.
    constexpr std::uint64_t gatherer = [] {
        std::uint64_t factor = 0;
        for (int i = 0; i < per_word; ++i) factor |= std::uint64_t{1} << (64 - per_word + i - i * bits);
        return factor;
    }();
    std::uint64_t positions = 0;
    for_each_block<Unit>(source.size(), [&]<class T>(std::size_t at, T) {
        std::uint64_t word = 0;
        store(&word, test(load<T>(source.data() + at)));
        positions |= (word & lowest_bits) * gatherer >> (64 - per_word) << at;
    });
    return positions;
}

}  // namespace rabbet::numba
