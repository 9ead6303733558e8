// All that a thunk needs. It is precompiled once, and comes before the user's source.
#pragma once

#include <cassert>
#include <cmath>

#include "clang/prelude/callbacks.hpp"
#include "clang/prelude/protocols.hpp"

extern "C" const rabbet::thunk::Limit rabbet_limits[];

namespace rabbet::thunk {

template <class T>
inline constexpr bool has_numbers_alone = Numeric<T> || std::is_enum_v<T>;
template <template <class...> class Tuple, class... Item>
    requires TupleLike<Tuple<Item...>>
inline constexpr bool has_numbers_alone<Tuple<Item...>> = (has_numbers_alone<Item> && ...);

// Numbers are read while the temporaries that they may refer to still exist.
template <class R, class T = std::remove_cvref_t<R>>
using Returned = std::conditional_t<has_numbers_alone<T>, T, R>;

// A failed assert() would end the process.
[[noreturn, gnu::cold]] inline void failed_assertion(const char* condition, const char* file, unsigned line,
                                                     const char* /*function*/) {
    char message[1000];
    const char* shown = std::string_view(file).starts_with("/<") ? file + 1 : file;
    std::snprintf(message, sizeof message, "%s:%u: assertion failed: %s", shown, line, condition);
    rabbet_cpp_refuse(Status::thrown, message);
}

inline Status unfit(std::size_t position, Fit fit) {
    const auto first = static_cast<std::size_t>(Status::first_unfit) + 2 * position;
    return static_cast<Status>(first + static_cast<std::size_t>(fit));
}

// Writes the result of `make()`, which uses the holders.
template <class Written, class... Holder>
[[gnu::always_inline]] inline void finish(Word* result, void* place, auto make, const Holder&... holder) {
    constexpr std::size_t count = (Holder::lenders + ... + 0);
    Lender items[count + 1];
    const auto lenders = [&] {
        [[maybe_unused]] Lender* next = items;
        (holder.lend(next), ...);
        return Lenders{items, count};
    };
    if constexpr (requires { Written::needs_no_destructor; }) {
        Written::put(result, make, lenders, place);
    } else {
        __builtin_memset(result, 0, Written::words * sizeof(Word));
        DropGuard<Written> unfinished{result};
        Written::put(result, make, lenders);
        unfinished.words = nullptr;
    }
}

// After a call that may have left the object with a pointer into an argument.
template <class T, class Holder>
[[gnu::always_inline]] inline void adopt(const Object<T>& holder, const Holder& argument) {
    Lender items[1 + Holder::lenders];
    Lender* next = items;
    holder.lend(next);
    argument.lend(next);
    const Lender& object = items[0];
    if (object.owner == nullptr || object.begin == nullptr) return;
    for (const Lender* each = items + 1; each != next; ++each) {
        if (each->owner != nullptr && each->owner != object.owner &&
            points_into(object.begin, object.size, *each))
            rabbet_cpp_adopt(&object, each, allocator);
    }
}

// Few functions expect a null pointer for text, so NULL does not reach this one.
template <class A>
using Parameter =
    std::conditional_t<std::is_same_v<A, const char*>, std::string_view, std::remove_cvref_t<A>>;

// A function's result and parameters as one tuple's types, for rb.udf and rb.aggregate.
template <class R, class... A>
using Prototype = std::tuple<std::conditional_t<std::is_void_v<R>, std::nullopt_t, std::remove_cvref_t<R>>,
                             Parameter<A>...>;
template <class R, class... A>
Prototype<R, A...> prototype(R (*function)(A...));
template <class R, class C, class... A>
Prototype<R, A...> prototype(R (C::*method)(A...));
template <class R, class C, class... A>
Prototype<R, A...> prototype(R (C::*method)(A...) const);

// Spares a copy where the function is not overloaded, and its parameter is known to be a view. For a
// `const char*`, what this gives does not convert.
template <std::size_t position, class F>
    requires(position + 1 < std::tuple_size_v<decltype(prototype(F()))>) &&
            std::is_same_v<std::tuple_element_t<position + 1, decltype(prototype(F()))>, std::string_view>
std::string_view view_for(Text& text, F /*function*/) {
    return text.view();
}

// Valid for a static member's address, and for a constant.
template <auto member>
    requires(!std::is_member_pointer_v<decltype(member)>)
void is_static();

// The bytes of a new T.
template <class T>
auto initial_words() {
    std::array<Word, words_of<T>> words{};
    ::new (static_cast<void*>(words.data())) T();
    return words;
}

// Never called. What most thunks need is instantiated here, once, which spares each a fifth of Clang's time.
template <class... T>
void instantiate() {
    const auto for_array = []<class E>(Array<E> array) {
        for (const E& item : array.span()) (void)item;
        (void)array.span()[array.span().size()];
    };
    (for_array(Array<T>(nullptr)), ...);
    (for_array(Array<const T>(nullptr)), ...);
    (fit(Number<T>(nullptr).get(), rabbet_limits[0]), ...);
    ((void)Description<Result<Returned<T>>>(), ...);
}
inline constexpr auto instantiated = instantiate<double, float, long, int, short, signed char, unsigned long,
                                                 unsigned, unsigned short, unsigned char, bool>;

}  // namespace rabbet::thunk

namespace rabbet_ = rabbet::thunk;  // NOLINT(misc-unused-alias-decls): for generated source

#define __assert_fail ::rabbet::thunk::failed_assertion
