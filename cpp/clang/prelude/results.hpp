// A thunk's result. Result<R> says which kind an expression of type R becomes, and has:
//
//   Parts, node()  its description, for src/rabbet/cpp/shapes.py
//   put()          writes the words of what `make()` returns
//   drop()         releases words that were written, or are still zero
#pragma once

#include "clang/prelude/ownership.hpp"

namespace rabbet::thunk {

// What is known of a type, in a form that can be read from the compiled module.
struct Node {
    Kind kind;
    std::int64_t detail = 0;  // a number's letter in NumPy, or the traits of an array or an object
    std::int64_t size = 0;
    std::int64_t alignment = 0;
    const char* name = nullptr;
    const void* sample = nullptr;
    const bool* holds_pointers = nullptr;
    std::int64_t parts = 0;  // the nodes of that many parts follow
};

enum Trait : std::int64_t { is_const = 1, is_new = 2, needs_no_destructor = 4, is_trivially_copyable = 8 };

// These two are never defined in C++. The first shows LLVM's layout of T under a name that identifies it,
// and rabbet defines the second from that.
template <class T, class Layout>
extern Layout sample;
template <class T>
extern const bool holds_pointers;

template <class T>
constexpr const char* name_of() {
    return __PRETTY_FUNCTION__;
}

template <class T>
constexpr Node node_of(Kind kind, std::int64_t traits) {
    if constexpr (!requires { sizeof(T); }) {
        return {kind, traits, 0, 0, name_of<T>(), &sample<T, char>, &holds_pointers<T>};
    } else {
        using Layout = std::conditional_t<std::is_abstract_v<T>, void*, T>;
        traits |= __is_trivially_destructible(T) ? needs_no_destructor : 0;
        traits |= std::is_trivially_copyable_v<T> ? is_trivially_copyable : 0;
        return {kind,
                traits,
                sizeof(T),
                alignof(T),
                name_of<T>(),
                std::addressof(sample<T, Layout>),
                &holds_pointers<T>};
    }
}

template <class... Part>
struct Parts {};

template <class R>
struct Choice;
template <class R>
using Result = decltype(Choice<R>::choose())::type;

template <class Described, class... Part>
constexpr std::size_t count_nodes(Parts<Part...>) {
    return (count_nodes<Part>(typename Part::Of()) + ... + 1);
}

template <class Described, class... Part>
constexpr void write_nodes(Node*& next, Parts<Part...>) {
    *next = Described::node();
    next++->parts = sizeof...(Part);
    (write_nodes<Part>(next, typename Part::Of()), ...);
}

template <class Described>
struct Description {
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the constructor writes each
    Node nodes[count_nodes<Described>(typename Described::Of())]{};
    constexpr Description() {
        Node* next = nodes;
        write_nodes<Described>(next, typename Described::Of());
    }
};

// For spelling the type of a part, in later thunks.
template <std::size_t index, class... Part>
auto part_of(Parts<Part...>) -> std::tuple_element_t<index, std::tuple<Part...>>;
template <class Described, std::size_t index>
using Part = decltype(part_of<index>(typename Described::Of()));

struct Leaf {
    using Of = Parts<>;
    static void drop(const Word* /*words*/) {}
};

// Its first word is its owner.
struct Owning {
    using Of = Parts<>;
    static void drop(const Word* words) { NRT_decref(load<MemInfo*>(words)); }
};

struct NoResult : Leaf {
    static constexpr std::size_t words = 0;
    static constexpr Node node() { return {Kind::nothing}; }
    static void put(Word* /*target*/, auto&& make, auto&& /*lenders*/) { make(); }
};

template <class T>
struct NumberResult : Leaf {
    static constexpr std::size_t words = words_of<T>;
    static constexpr Node node() {
        std::int64_t letter = std::is_signed_v<T> ? 'i' : 'u';
        if (!std::is_integral_v<T>) letter = is<T, std::complex> ? 'c' : 'f';
        return {Kind::number, std::is_same_v<T, bool> ? 'b' : letter, sizeof(T)};
    }
    static void put(Word* target, auto&& make, auto&& /*lenders*/) { store(target, static_cast<T>(make())); }
};

template <class T>
struct EnumerationResult : NumberResult<std::underlying_type_t<T>> {
    using Type = T;
    using Of = Parts<NumberResult<std::underlying_type_t<T>>>;
    static constexpr Node node() { return node_of<T>(Kind::enumeration, 0); }
};

struct TextResult : Leaf {
    static constexpr std::size_t words = words_of<Unicode>;
    static constexpr Node node() { return {Kind::text}; }
    static void drop(const Word* words) { NRT_decref(load<Unicode>(words).owner); }
    static void put(Word* target, auto&& make, auto&& /*lenders*/) {
        auto&& made = make();
        if constexpr (std::is_array_v<std::remove_reference_t<decltype(made)>>) {
            write(target, {made, strnlen(made, sizeof made)});
        } else {
            write(target, made);
        }
    }
    static void write(Word* target, std::string_view bytes) {
        Unicode text;
        rabbet_cpp_decode(bytes.data(), bytes.size(), &text, NRT_MemInfo_alloc);
        store(target, text);
    }
};

// A view of `E`s, or with `Container` the owner of them.
template <class E, class Container = void>
struct ArrayResult : Owning {
    using Of = Parts<NumberResult<std::remove_const_t<E>>>;
    static constexpr std::size_t words = words_of<Run>;
    static constexpr Node node() {
        return {Kind::array, (std::is_const_v<E> ? is_const : 0) | (std::is_void_v<Container> ? 0 : is_new)};
    }
    static void put(Word* target, auto&& make, auto&& lenders) {
        if constexpr (std::is_void_v<Container>) {
            const std::span<E> items = make();
            auto* data = const_cast<std::remove_const_t<E>*>(items.data());
            store(target, Run{lenders().owner_of(data), data, items.size()});
        } else {
            Owner owner = make_object<Container>(make);
            Container& items = *static_cast<Container*>(owner.get()->data);
            store(target, Run{owner.give_up(), items.data(), items.size()});
        }
    }
};

template <class Written>
struct DropGuard {
    const Word* words;
    ~DropGuard() {
        if (words != nullptr) Written::drop(words);
    }
};

template <class T>
struct ListResult {
    using Moved = T::value_type;
    using Item = Result<Moved>;
    using Of = Parts<Item>;
    static constexpr std::size_t words = words_of<Run>;
    static constexpr Node node() { return {Kind::list}; }
    static void drop(const Word* words) {
        const auto run = load<Run>(words);
        for (std::size_t i = 0; i < run.count; ++i)
            Item::drop(static_cast<Word*>(run.data) + i * Item::words);
        NRT_decref(run.owner);
    }
    static void put(Word* target, auto&& make, auto&& lenders) {
        T items = make();
        const std::size_t size = items.size() * Item::words * sizeof(Word);
        MemInfo* owner = allocate(size, alignof(Word)).give_up();
        auto* next = static_cast<Word*>(std::memset(owner->data, 0, size));
        store(target, Run{owner, next, items.size()});
        for (auto&& item : items) {
            Item::put(next, [&]() -> Moved { return std::move(item); }, lenders);
            next += Item::words;
        }
    }
};

// The part of a value is moved, and the part of a reference is referred to.
template <class Whole, class Member>
using PartType = std::conditional_t<
    std::is_lvalue_reference_v<Whole>,
    std::conditional_t<std::is_const_v<std::remove_reference_t<Whole>>, const Member, Member>&, Member>;

template <class R, class = std::make_index_sequence<std::tuple_size_v<std::remove_cvref_t<R>>>>
struct TupleResult;
template <class R, std::size_t... index>
struct TupleResult<R, std::index_sequence<index...>> {
    template <std::size_t position>
    using Item = PartType<R, std::tuple_element_t<position, std::remove_cvref_t<R>>>;
    template <std::size_t position>
    static constexpr std::size_t start = offset_of<position, Result<Item<index>>...>;

    using Of = Parts<Result<Item<index>>...>;
    static constexpr std::size_t words = (Result<Item<index>>::words + ... + 0);
    static constexpr Node node() { return {Kind::tuple}; }
    static void drop([[maybe_unused]] const Word* words) {
        (Result<Item<index>>::drop(words + start<index>), ...);
    }
    static void put([[maybe_unused]] Word* target, auto&& make, auto&& lenders) {
        [[maybe_unused]] auto&& items = make();
        (Result<Item<index>>::put(
             target + start<index>,
             [&]() -> Item<index> { return std::get<index>(static_cast<decltype(items)>(items)); }, lenders),
         ...);
    }
};

// `Unwrap` takes the value out of something that is true.
template <class Item, class Unwrap>
struct OptionalResult {
    using Of = Parts<Item>;
    static constexpr std::size_t words = 1 + Item::words;
    static constexpr Node node() { return {Kind::optional}; }
    static void drop(const Word* words) { Item::drop(words + 1); }
    static void put(Word* target, auto&& make, auto&& lenders) {
        auto&& made = make();
        if (!made) return;
        target[0] = 1;
        Item::put(
            target + 1, [&]() -> decltype(auto) { return Unwrap()(static_cast<decltype(made)>(made)); },
            lenders);
    }
};

struct Itself {
    template <class T>
    T&& operator()(T&& value) const {
        return static_cast<T&&>(value);
    }
};

struct Content {
    template <class T>
    decltype(auto) operator()(T&& optional) const {
        return *static_cast<T&&>(optional);
    }
};

template <class T>
struct BorrowedResult;

// A smart pointer's part is its pointee.
template <class T>
struct ObjectResult : Owning {
    using Type = T;
    static constexpr std::size_t words = words_of<Reference>;
};
template <Smart T>
struct ObjectResult<T> : ObjectResult<void> {
    using Type = T;
    using Of = Parts<BorrowedResult<typename T::element_type>>;
};

// `make` returns a pointer or a reference.
template <class T>
struct BorrowedResult : ObjectResult<std::remove_cv_t<T>> {
    static constexpr Node node() {
        return node_of<std::remove_cv_t<T>>(Kind::object, std::is_const_v<T> ? is_const : 0);
    }
    static void put(Word* target, auto&& make, auto&& lenders) {
        auto&& made = make();
        const volatile void* address = nullptr;
        if constexpr (std::is_same_v<std::remove_cvref_t<decltype(made)>, T*>) {
            address = made;
        } else {
            address = std::addressof(made);
        }
        auto* plain = const_cast<void*>(address);
        store(target, Reference{lenders().owner_of(plain), plain});
    }
};

template <class T>
struct NewResult : ObjectResult<T> {
    static constexpr bool needs_no_destructor = std::is_trivially_destructible_v<T>;
    static constexpr Node node() { return node_of<T>(Kind::object, is_new); }

    static void put(Word* target, auto&& make, auto&& lenders, void* place = nullptr) {
        if (needs_no_destructor && place != nullptr) {
            put_at(place, target, make, lenders);
            return;
        }
        Owner owner = make_object<T>(make);
        const Lenders all = lenders();
        if (holds_pointers<T> && all.count != 0) {
            rabbet_cpp_keep(owner.get(), all.items, all.count, allocator);
        }
        void* address = owner.get()->data;
        store(target, Reference{owner.give_up(), address});
    }

    // Without pointers it may replace one of its own arguments. With them, it has one lender at most.
    static void put_at(void* place, Word* target, auto&& make, auto&& lenders) {
        if (holds_pointers<T>) {
            ::new (place) T(make());
            store(target, Reference{lenders().owner_of(nullptr), place});
        } else {
            alignas(T) char made[sizeof(T)];
            ::new (static_cast<void*>(made)) T(make());
            __builtin_memcpy(static_cast<T*>(place), reinterpret_cast<T*>(made), sizeof(T));
            store(target, Reference{nullptr, place});
        }
    }
};

template <class R>
struct Choice {
    using Target = std::remove_reference_t<R>;
    using T = std::remove_cv_t<Target>;
    static constexpr bool is_borrowed = std::is_lvalue_reference_v<R>;
    template <class U>
    using As = std::type_identity<U>;
    template <class Container>
    using ElementOf = std::remove_reference_t<decltype(*std::data(std::declval<Container&>()))>;
    static constexpr bool has_elements =
        requires { requires Element<std::remove_const_t<ElementOf<Target>>>; };

    static auto choose() {
        if constexpr (std::is_void_v<T> || std::is_null_pointer_v<T> || std::is_same_v<T, std::nullopt_t>) {
            return As<NoResult>();
        } else if constexpr (Element<T>) {
            return As<NumberResult<T>>();
        } else if constexpr (Numeric<T>) {
            return As<NumberResult<std::conditional_t<is<T, std::complex>, std::complex<double>, double>>>();
        } else if constexpr (std::is_same_v<T, std::vector<bool>::reference>) {
            return As<NumberResult<bool>>();
        } else if constexpr (std::is_enum_v<T>) {
            return As<EnumerationResult<T>>();
        } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view> ||
                             std::is_same_v<std::remove_extent_t<T>, char>) {
            return As<TextResult>();
        } else if constexpr (std::is_pointer_v<T>) {
            return choose_for_pointer<std::remove_pointer_t<T>>();
        } else if constexpr (TupleLike<T>) {
            return As<TupleResult<R>>();
        } else if constexpr (is<T, std::optional>) {
            return As<OptionalResult<Result<PartType<R, typename T::value_type>>, Content>>();
        } else if constexpr (Smart<T>) {
            constexpr bool stays = is_borrowed && !is<T, std::shared_ptr>;
            return As<
                OptionalResult<std::conditional_t<stays, BorrowedResult<Target>, NewResult<T>>, Itself>>();
        } else {
            return choose_for_container();
        }
    }

    template <class Pointee>
    static auto choose_for_pointer() {
        if constexpr (std::is_same_v<std::remove_const_t<Pointee>, char>) {
            return As<OptionalResult<TextResult, Itself>>();
        } else if constexpr (std::is_function_v<Pointee>) {
            return As<OptionalResult<NewResult<T>, Itself>>();
        } else {
            return As<OptionalResult<BorrowedResult<Pointee>, Itself>>();
        }
    }

    // A std::vector that stays in C++ may move its elements, so it is an object and not a view.
    static auto choose_for_container() {
        constexpr bool is_array = is_std_array<T> || std::is_array_v<T>;
        constexpr bool is_owned = !is_borrowed && (is_array || is<T, std::vector>);
        if constexpr (!(is_array || is_span<T> || is_owned)) {
            return As<std::conditional_t<is_borrowed, BorrowedResult<Target>, NewResult<T>>>();
        } else if constexpr (has_elements && is_owned) {
            return As<ArrayResult<typename T::value_type, T>>();
        } else if constexpr (has_elements) {
            return As<ArrayResult<ElementOf<Target>>>();
        } else if constexpr (is_owned) {
            return As<ListResult<T>>();
        } else {
            return As<std::conditional_t<is_borrowed, BorrowedResult<Target>, NewResult<T>>>();
        }
    }
};

// For what stays an object whatever its class, as a constructor's result does.
template <class T>
using Constructed = std::conditional_t<std::is_class_v<T> || std::is_union_v<T>, NewResult<T>, Result<T>>;
// For a type that has been named.
template <class T>
using Named = std::conditional_t<std::is_class_v<T> || std::is_union_v<T>, BorrowedResult<T>, Result<T>>;

}  // namespace rabbet::thunk
