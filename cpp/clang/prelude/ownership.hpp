// Objects that Numba counts references to, and the traits that sort C++ types into kinds.
#pragma once

#include <array>
#include <complex>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "clang/wire.hpp"

// Numba's runtime, under the names that its optimizer knows. A kernel brings its own.
extern "C" {
rabbet::thunk::MemInfo* NRT_MemInfo_alloc(std::size_t size) noexcept;
void NRT_MemInfo_call_dtor(rabbet::thunk::MemInfo* object) noexcept;
void NRT_incref(rabbet::thunk::MemInfo* object) noexcept;
void NRT_decref(rabbet::thunk::MemInfo* object) noexcept;
}

namespace rabbet::thunk {

template <class T, template <class...> class Template>
inline constexpr bool is = false;
template <template <class...> class Template, class... A>
inline constexpr bool is<Template<A...>, Template> = true;

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t extent>
inline constexpr bool is_span<std::span<T, extent>> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t size>
inline constexpr bool is_std_array<std::array<T, size>> = true;

template <class T>
concept Whole = std::is_integral_v<T> && sizeof(T) <= sizeof(Word);
template <class T>
concept Numeric = Whole<T> || std::is_floating_point_v<T> || is<T, std::complex>;
// What a NumPy array may hold.
template <class T>
concept Element = Whole<T> || std::is_same_v<T, float> || std::is_same_v<T, double> ||
                  std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <class T>
concept Smart = (is<T, std::unique_ptr> || is<T, std::shared_ptr>) && requires(T smart) { *smart; };
template <class T>
concept TupleLike = is<T, std::tuple> || is<T, std::pair>;

template <class T>
inline constexpr std::size_t words_of = (sizeof(T) + sizeof(Word) - 1) / sizeof(Word);

// Where item `index` starts among the words of a tuple.
template <std::size_t index, class... Item>
inline constexpr std::size_t offset_of = [] {
    std::size_t offset = 0;
    std::size_t position = 0;
    ((offset += position++ < index ? Item::words : 0), ...);
    return offset;
}();

template <class T>
T load(const Word* words) {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
    return value;
}

template <class T>
void store(Word* words, const T& value) {
    __builtin_memcpy(words, &value, sizeof value);
}

inline constexpr Allocator allocator{NRT_MemInfo_alloc, NRT_MemInfo_call_dtor};

// One reference.
class Owner {
  public:
    explicit Owner(MemInfo* object = nullptr) : object_(object) {}
    Owner(Owner&& other) noexcept : object_(other.give_up()) {}
    Owner& operator=(Owner&& other) noexcept {
        MemInfo* old = object_;
        object_ = other.object_;
        other.object_ = old;
        return *this;
    }
    ~Owner() {
        if (object_ != nullptr) NRT_decref(object_);
    }

    MemInfo* get() const { return object_; }
    MemInfo* give_up() {
        MemInfo* object = object_;
        object_ = nullptr;
        return object;
    }

  private:
    MemInfo* object_;
};

inline Owner allocate(std::size_t size, std::size_t alignment) {
    MemInfo* object = NRT_MemInfo_alloc(size + alignment);
    if (object == nullptr) std::__throw_bad_alloc();
    const auto address = reinterpret_cast<std::uintptr_t>(object->data);
    object->data = static_cast<char*>(object->data) + (-address & (alignment - 1));
    object->size = size;
    return Owner(object);
}

template <class T>
void destroy(void* data, std::size_t /*size*/, void* /*argument*/) {
    try {
        static_cast<T*>(data)->~T();
    } catch (...) {  // NOLINT(bugprone-empty-catch): as in Python's __del__, nobody could receive it
    }
}

// `make` returns a T, which is neither copied nor moved.
template <class T, class Make>
Owner make_object(Make&& make) {
    Owner owner = allocate(sizeof(T), alignof(T));
    ::new (owner.get()->data) T(make());
    if (!std::is_trivially_destructible_v<T>) owner.get()->destructor = destroy<T>;
    return owner;
}

template <class T>
void note_elements(Lender& lender) {
    if constexpr ((is<T, std::vector> && !std::is_same_v<T, std::vector<bool>>) ||
                  std::is_same_v<T, std::string>) {
        if (const auto* items = static_cast<const T*>(lender.begin)) {
            lender.elements = items->data();
            lender.elements_size = items->size() * sizeof(typename T::value_type);
        }
    }
}

// The arguments of a call that a result may point into.
struct Lenders {
    const Lender* items = nullptr;
    std::size_t count = 0;

    // A new reference.
    [[gnu::always_inline]] MemInfo* owner_of(const void* target) const {
        if (count == 0) return nullptr;
        if (count > 1) return rabbet_cpp_owner_of(target, items, count, allocator);
        NRT_incref(items->owner);
        return items->owner;
    }
};

}  // namespace rabbet::thunk
