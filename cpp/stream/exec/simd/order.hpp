// Numbers as integer keys whose minimum gives their minimum or maximum, in whatever order they are compared.
#pragma once

#include <cstdint>
#include <type_traits>

namespace rabbet::stream::exec::RABBET_ISA {

template <class T>
struct Order {
    using Key = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    // Loses every comparison. It is the key of a NULL and of a NaN.
    static constexpr Key last = static_cast<Key>(~std::make_unsigned_t<Key>{0} >> 1);

    // `flip` is 0 for a minimum and -1 for a maximum.
    static Key key(T value, Key flip) {
        const Key result = ordered(__builtin_bit_cast(Key, value)) ^ flip;
        if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(value) ? last : result;
        return result;
    }

    static T value(Key key, Key flip) {
        const T result = __builtin_bit_cast(T, ordered(key ^ flip));
        if constexpr (std::is_floating_point_v<T>)
            return key == last ? static_cast<T>(__builtin_nan("")) : result;
        return result;
    }

    // Its own inverse.
    static Key ordered(Key bits) { return std::is_floating_point_v<T> && bits < 0 ? bits ^ last : bits; }
};

}  // namespace rabbet::stream::exec::RABBET_ISA
