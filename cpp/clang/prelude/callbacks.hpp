// A compiled Python function as a C++ callable.
//
// Only the compiler knows what it is called with, and only Numba what it then returns. So each call leaves
// a Question in the module, and the thunk is compiled again with an Answer to it.
#pragma once

#include <functional>

#include "clang/prelude/arguments.hpp"
#include "clang/prelude/results.hpp"

namespace rabbet::thunk {

// `owners` gets what must be released once the result has been read.
using Function = std::int32_t(const Word* arguments, Word* result, MemInfo** owners,
                              void** exception) noexcept;

template <class T>
constexpr std::int64_t hash_of() {
    std::uint64_t hash = 0xCBF29CE484222325;
    for (const char letter : std::string_view(name_of<T>())) hash = (hash ^ letter) * 0x100000001B3;
    return static_cast<std::int64_t>(hash >> 1) | 1;
}

// A specialization has the Holder of the result, and the Function.
template <std::int64_t hash>
struct Answer {};

// What a callback is lent: an object is never copied, and a vector of numbers is an array.
template <class A, class T = std::remove_cvref_t<A>>
struct LentAs {
    using type = std::conditional_t<std::is_scalar_v<T>, T, std::remove_reference_t<A>&>;
};
template <class A, Element E>
    requires(!std::is_same_v<E, bool>)
struct LentAs<A, std::vector<E>> {
    using type = std::span<std::remove_reference_t<decltype(*std::declval<A&>().data())>>;
};

template <int position, class... A>
struct Question {
    using Arguments = TupleResult<std::tuple<A...>>;
    using Of = Parts<Arguments>;
    static constexpr Node node() { return {Kind::callback, hash_of<Question>(), position}; }
};

template <class Asked>
[[gnu::used]] inline constexpr Description<Asked> question;

// A result that suits any use, for the first compilation.
struct Anything {
    template <class T>
    operator T() const;  // NOLINT(misc-explicit-constructor)
};

// `Guess` is the result until there is an answer. With `R` void, the result has its natural type.
template <int position, class Guess, class R, class... A>
auto call_back(A... argument) {
    using Asked = Question<position, A...>;
    using Given = Answer<hash_of<Asked>()>;
    static_cast<void>(question<Asked>);
    if constexpr (requires { typename Given::Holder; }) {
        using Holder = Given::Holder;
        Word arguments[Asked::Arguments::words + 1]{};
        const DropGuard<typename Asked::Arguments> lent{arguments};
        Asked::Arguments::put(
            arguments, [&] { return std::tuple<A...>(static_cast<A&&>(argument)...); },
            [] { return Lenders(); });
        Word result[Holder::words + 1]{};
        Owner owners[Holder::lenders == 0 ? 1 : Holder::words];
        void* exception = nullptr;
        if (Given::function(arguments, result, reinterpret_cast<MemInfo**>(owners), &exception) != 0) {
            rabbet_cpp_pass_on(exception);
        }
        Holder holder(result);
        using Wanted = std::conditional_t<std::is_void_v<R>, typename Holder::Value, R>;
        if constexpr (!std::is_same_v<Wanted, std::nullopt_t>) {
            static_assert(can_convert<Wanted, Holder>, "the function's result does not convert to this type");
            static_assert(!(Holder::lenders != 0 && std::is_trivially_destructible_v<Wanted> &&
                            !std::is_same_v<Wanted, typename Holder::Value>),
                          "the function's result cannot be a pointer or a view, which nothing would own");
            return convert<Wanted>(holder);
        }
    } else {
        return *static_cast<std::conditional_t<std::is_void_v<R>, Guess, R>*>(nullptr);
    }
}

template <int position, class Guess>
struct Callback : WithoutMemory {
    static constexpr std::size_t words = 0;
    explicit Callback(const Word* /*source*/) {}

    template <class R, class... A>
    static R typed(A... argument) {
        using Value = std::remove_cv_t<R>;
        return static_cast<R>(call_back<position, Guess, Value, typename LentAs<A>::type...>(argument...));
    }

    struct Callable {
        template <class... A>
        auto operator()(A&&... argument) const {
            return call_back<position, Guess, void, typename LentAs<A>::type...>(argument...);
        }
    };

    // For a parameter that names the signature, whose result can then be checked.
    struct Typed {
        template <class R, class... A>
        using Pointer = R (*)(A...);
        template <class R, class... A>
        operator Pointer<R, A...>() const {  // NOLINT(misc-explicit-constructor)
            return typed<R, A...>;
        }
        template <class R, class... A>
        operator std::function<R(A...)>() const {  // NOLINT(misc-explicit-constructor)
            return [](A... argument) -> R { return typed<R, A&&...>(static_cast<A&&>(argument)...); };
        }
    };

    static Callable get() { return {}; }
    static Typed pointer() { return {}; }
};

}  // namespace rabbet::thunk
