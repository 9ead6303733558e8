// What Python's len(), for, in, bool() and str() mean for a C++ object.
#pragma once

#include <algorithm>
#include <iterator>
#include <sstream>

#include "clang/prelude/ownership.hpp"

namespace rabbet::thunk {

// A container that is indexed by position.
template <class T>
concept Indexed = requires(T& items) {
    std::size(items);
    std::begin(items)[1];
    std::end(items) - std::begin(items);
};

// Checks the bounds, and counts a negative index from the end.
template <Indexed T, Whole I>
std::size_t position(T& items, I index) {
    const auto size = static_cast<std::size_t>(std::size(items));
    const std::size_t found = static_cast<std::size_t>(index) + (index < I{} ? size : 0);
    if (found >= size) rabbet_cpp_refuse(Status::bad_index, "index out of range");
    return found;
}

template <class T>
    requires(!std::is_class_v<T> && !std::is_array_v<T>)
T* pointer_to(T& first) {
    return &first;
}

template <class T>
bool truth(T& object) {
    if constexpr (requires { static_cast<bool>(object); } && std::is_class_v<T>) {
        return static_cast<bool>(object);
    } else if constexpr (requires { std::size(object) != 0; }) {
        return std::size(object) != 0;
    } else {
        return true;
    }
}

template <class T>
std::optional<std::string> shown(T& object) {
    if constexpr (std::is_class_v<T> && requires(std::ostream& out) { operator<<(out, object); }) {
        std::ostringstream out;
        out << object;
        return out.str();
    }
    return std::nullopt;
}

template <class T>
std::optional<std::size_t> hash(T& object) {
    if constexpr (requires { std::hash<std::remove_const_t<T>>()(object); }) {
        return std::hash<std::remove_const_t<T>>()(object);
    } else if constexpr (requires { object == object; }) {
        return std::nullopt;
    } else {
        return reinterpret_cast<std::size_t>(std::addressof(object));
    }
}

template <class T>
std::remove_const_t<T> copy(T& object) {
    return object;
}

template <class T, class Item>
    requires requires(T& items, const Item& item) { *std::begin(items) == item; }
bool contains(T& items, const Item& sought) {
    return std::find(std::begin(items), std::end(items), sought) != std::end(items);
}

// A matrix becomes its rows.
template <class T>
auto to_array(T& items) {
    if constexpr (requires { requires !T::IsVectorAtCompileTime; }) {
        std::vector<std::vector<typename T::Scalar>> rows;
        const auto matrix = items.eval();
        for (const auto& row : matrix.rowwise()) rows.emplace_back(row.begin(), row.end());
        return rows;
    } else if constexpr (requires { T::IsVectorAtCompileTime; }) {
        const auto& column = items.eval();
        return std::vector(column.begin(), column.end());
    } else {
        return std::vector(std::begin(items), std::end(items));
    }
}

// It goes by position where it can, so that it survives a vector's growth.
template <Indexed T>
auto cursor(T& items) {
    struct Cursor {
        T* items;
        std::size_t next = 0;
        bool advance() { return next++ < static_cast<std::size_t>(std::size(*items)); }
        decltype(auto) item() { return std::begin(*items)[next - 1]; }
    };
    return Cursor{std::addressof(items)};
}

template <class T>
    requires(!Indexed<T>)
auto cursor(T& items) {
    using std::begin, std::end;
    struct Cursor {
        T* items;  // tells that the cursor must keep them alive
        decltype(begin(*items)) current;
        decltype(end(*items)) last;
        bool has_item = false;
        bool advance() {
            if (has_item) ++current;
            return has_item = current != last;
        }
        decltype(auto) item() { return *current; }
    };
    return Cursor{std::addressof(items), begin(items), end(items)};
}

// Python's operators are eager, so Eigen's lazy expressions are worked out.
template <class T>
    requires requires(T lazy) { typename T::PlainObject(lazy.eval()); }
auto evaluated(const T& lazy) {
    return typename T::PlainObject(lazy);
}

template <class T>
T&& assignable(T&& target) {
    using Plain = std::remove_cvref_t<T>;
    static_assert(
        !is_span<Plain> && !std::is_same_v<Plain, std::string_view> && !std::is_same_v<Plain, const char*>,
        "a view cannot be assigned to, since nothing would own what it shows");
    return static_cast<T&&>(target);
}

// Only a trial tells whether a bit-field holds a value. If not, it gets its old one back before the error.
template <class T, class Wanted>
    requires std::is_scalar_v<Wanted>
struct BitField {
    T before;
    T after;
    Wanted wanted;

    T kept() const { return after == static_cast<T>(wanted) ? after : before; }
    ~BitField() noexcept(false) {  // NOLINT(bugprone-unsafe-to-allow-exceptions)
        if (after != static_cast<T>(wanted))
            rabbet_cpp_refuse(Status::overflow, "a number does not fit its bit-field");
    }
};

}  // namespace rabbet::thunk
