// A thunk's arguments. Each class reads one kind of value from words, and offers it in the forms that
// src/rabbet/cpp/forms.py lists. All of them have:
//
//   Value, get()       its natural type, from which a template deduces
//   converts<T>, to()  the types that it can become, with a check of each number
//   lenders, lend()    the memory that a result may point into
#pragma once

#include "clang/prelude/limits.hpp"
#include "clang/prelude/ownership.hpp"

namespace rabbet::thunk {

template <class T, class Holder>
inline constexpr bool can_convert = Holder::template converts<T>;
template <class T, class Holder>
    requires(!Holder::template converts<std::optional<T>>)
inline constexpr bool can_convert<std::optional<T>, Holder> = can_convert<T, Holder>;

template <class T, class Holder>
T convert(Holder& holder) {
    if constexpr (Holder::template converts<T>) {
        return holder.template to<T>();
    } else {
        return T(convert<typename T::value_type>(holder));
    }
}

class WithMemory;

// Becomes whichever type the parameter has. A vector outlasts the call, since the result may refer to it.
template <class Holder>
struct Any {
    Holder& holder;
    static constexpr bool can_keep = std::is_base_of_v<WithMemory, Holder>;

    template <class T>
        requires(!std::is_const_v<T> && !(can_keep && is<T, std::vector>) && can_convert<T, Holder>)
    operator T() const {  // NOLINT(misc-explicit-constructor)
        return convert<T>(holder);
    }
    template <class... A>
        requires(can_keep && can_convert<std::vector<A...>, Holder>)
    operator std::vector<A...>&&() const {  // NOLINT(misc-explicit-constructor)
        return std::move(holder.keep([this] { return convert<std::vector<A...>>(holder); }));
    }
};

template <class Holder>
Any<Holder> any(Holder& holder) {
    return {holder};
}

template <class T>
T implicit(std::type_identity_t<T> value) {
    return value;
}

struct WithoutMemory {
    static constexpr std::size_t lenders = 0;
    static void lend(Lender*& /*next*/) {}
};

// A temporary is a counted object, so that a result can keep it.
class WithMemory {
  public:
    static constexpr std::size_t lenders = 1;
    void lend(Lender*& next) const {
        *next = lender_;
        note_elements_(*next++);
    }

    template <class Make, class T = std::invoke_result_t<Make>>
    T& keep(Make make) {
        temporary_ = make_object<T>(make);
        T& made = *static_cast<T*>(temporary_.get()->data);
        lender_ = {temporary_.get(), &made, sizeof made};
        note_elements_ = note_elements<T>;
        return made;
    }

  protected:
    // A std::vector, a std::array or a span of constants, from `item(index, type_identity<element>)`.
    template <class T, class Item>
    T sequence(std::size_t count, Item item) {
        using Element = T::value_type;
        if constexpr (is_span<T>) {
            return T(keep([&] { return sequence<std::vector<Element>>(count, item); }));
        } else if constexpr (is_std_array<T>) {
            T made;
            if (count != made.size())
                rabbet_cpp_refuse(Status::bad_value, "a std::array needs another length");
            for (std::size_t i = 0; i < count; ++i) made[i] = item(i, std::type_identity<Element>());
            return made;
        } else {
            T made;
            made.reserve(count);
            for (std::size_t i = 0; i < count; ++i) made.push_back(item(i, std::type_identity<Element>()));
            return made;
        }
    }

    Lender lender_{};
    Owner temporary_;

  private:
    void (*note_elements_)(Lender& lender) = note_elements<void>;  // after the call, which may move them
};

template <class T>
inline constexpr bool is_sequence = is<T, std::vector> || is_std_array<T>;
template <class T>
inline constexpr bool is_sequence<std::span<const T>> = true;

template <class T, class... Item>
concept SequenceOf = is_sequence<T> && (can_convert<typename T::value_type, Item> && ...);

// Also an enumeration's value.
template <class T>
struct Number : WithoutMemory {
    using Value = T;
    static constexpr std::size_t words = words_of<T>;
    T value;

    explicit Number(const Word* source) : value(load<T>(source)) {}
    T&& get() { return static_cast<T&&>(value); }
    T number() const { return value; }

    template <class U>
    static constexpr bool converts = std::is_same_v<U, T> || (Numeric<T> && is<U, std::complex>) ||
                                     (std::is_arithmetic_v<T> && Numeric<U> && !std::is_same_v<U, bool>);
    template <class U>
    U to() {
        if constexpr (std::is_same_v<U, T>) {
            return value;
        } else {
            return checked<U>(value);
        }
    }

    struct AnyWhole {
        T value;
        template <Whole U>
            requires(!std::is_same_v<U, bool>)
        operator U() const {  // NOLINT(misc-explicit-constructor)
            return checked<U>(value);
        }
    };
    AnyWhole whole() { return {value}; }
};

struct None : WithoutMemory {
    using Value = std::nullopt_t;
    static constexpr std::size_t words = 0;

    explicit None(const Word* /*source*/) {}
    static Value get() { return std::nullopt; }

    template <class U>
    static constexpr bool converts = std::is_pointer_v<U> || is<U, std::optional> || Smart<U>;
    template <class U>
    static U to() {
        return U{};
    }
};

// The item of an empty list.
struct Absent : None {
    using Value = long;
    using None::None;
    template <class U>
    static constexpr bool converts = true;
    template <class U>
    static U to() {
        __builtin_unreachable();
    }
};

class Text : public WithMemory {
  public:
    using Value = std::string;
    static constexpr std::size_t words = words_of<Unicode>;

    explicit Text(const Word* source) : text_(load<Unicode>(source)) {}

    std::string_view view() {
        Unicode bytes = text_;
        if (text_.is_ascii != 1 || text_.width != 1) {
            const Unicode copy = text_;
            Unicode encoded;
            rabbet_cpp_encode(&copy, &encoded, NRT_MemInfo_alloc);
            bytes = encoded;
            temporary_ = Owner(bytes.owner);
        }
        lender_ = {bytes.owner, bytes.data, static_cast<std::size_t>(bytes.length)};
        return {static_cast<const char*>(bytes.data), lender_.size};
    }
    std::string&& get() {
        std::string& made = keep([this] { return std::string(view()); });
        return static_cast<std::string&&>(made);
    }
    const char* pointer() {
        const std::string& made = get();
        if (std::strlen(made.c_str()) != made.size()) {
            rabbet_cpp_refuse(Status::bad_value, "text with a NUL character cannot be a const char*");
        }
        return made.c_str();
    }

    template <class U>
    static constexpr bool converts = std::is_same_v<U, std::string> || std::is_same_v<U, std::string_view> ||
                                     std::is_same_v<U, const char*>;
    template <class U>
    U to() {
        if constexpr (std::is_pointer_v<U>) {
            return pointer();
        } else {
            return U(view());
        }
    }

  private:
    Unicode text_;
};

// The constructor's constraints would take Clang longer than all the rest of a small thunk. The layout is
// part of libstdc++'s ABI.
template <class T>
std::span<T> span_of(T* data, std::size_t count) {
    const struct {
        T* data;
        std::size_t count;
    } members{data, count};
    return __builtin_bit_cast(std::span<T>, members);
}

// Whether an array of T is also one of E: NumPy has no `long long` beside `long`, and no `char`.
template <class E, class T>
concept Alike =
    (std::is_const_v<E> || !std::is_const_v<T>) &&
    (std::is_same_v<const E, const T> ||
     (std::is_same_v<const E, const long long> && std::is_same_v<const T, const long>) ||
     (std::is_same_v<const E, const unsigned long long> && std::is_same_v<const T, const unsigned long>) ||
     ((std::is_same_v<const E, const char> || std::is_same_v<const E, const std::byte>) && sizeof(T) == 1 &&
      !std::is_same_v<const T, const bool>));

// T is const where the array must not be written.
template <class T>
class Array : public WithMemory {
  public:
    using Value = std::vector<std::remove_const_t<T>>;
    static constexpr std::size_t words = words_of<Run>;

    explicit Array(const Word* source) : run_(load<Run>(source)) {
        lender_ = {run_.owner, run_.data, run_.count * sizeof(T)};
    }

    std::span<T> span() { return span_of(pointer(), run_.count); }
    std::span<const T> const_span() { return span_of<const T>(pointer(), run_.count); }
    T* pointer() { return static_cast<T*>(run_.data); }
    std::string_view view() { return {static_cast<const char*>(run_.data), run_.count}; }
    std::string&& string() {
        return std::move(keep([this] { return std::string(view()); }));
    }
    Value&& get() {
        return std::move(keep([this] { return Value(pointer(), pointer() + run_.count); }));
    }

    // Binds a `T&` alone: a value or a constant chooses the deleted conversion.
    struct Variable {
        const Run& run;
        template <std::same_as<T> U>
        operator U&() const {  // NOLINT(misc-explicit-constructor)
            if (run.count != 1)
                rabbet_cpp_refuse(Status::bad_value, "a reference to a number needs an array of one element");
            return *static_cast<T*>(run.data);
        }
        operator T&&() const = delete;
    };
    Variable variable() { return {run_}; }

    template <class U>
    static constexpr bool is_view = false;
    template <Alike<T> E>
    static constexpr bool is_view<std::span<E>> = true;
    template <Alike<T> E>
    static constexpr bool is_view<E*> = true;
    template <class U>
    static constexpr bool converts = is_view<U> || SequenceOf<U, Number<std::remove_const_t<T>>>;
    template <class U>
    U to() {
        if constexpr (std::is_pointer_v<U>) {
            return static_cast<U>(run_.data);
        } else if constexpr (is_view<U>) {
            return span_of(static_cast<U::pointer>(run_.data), run_.count);
        } else {
            return sequence<U>(run_.count, [this]<class E>(std::size_t index, std::type_identity<E>) {
                std::array<Word, words_of<T>> word{};
                store(word.data(), pointer()[index]);
                Number<std::remove_const_t<T>> item(word.data());
                return convert<E>(item);
            });
        }
    }

  private:
    Run run_;
};

template <class Item>
class List : public WithMemory {
  public:
    using Value = std::vector<typename Item::Value>;
    static constexpr std::size_t words = words_of<Run>;

    explicit List(const Word* source) : run_(load<Run>(source)) {}
    Value&& get() {
        return std::move(keep([this] { return to<Value>(); }));
    }

    template <class U>
    static constexpr bool converts = SequenceOf<U, Item>;
    template <class U>
    U to() {
        return sequence<U>(run_.count, [this]<class E>(std::size_t index, std::type_identity<E>) -> E {
            Item item(static_cast<const Word*>(run_.data) + index * Item::words);
            if constexpr (Item::lenders == 0) {
                return convert<E>(item);
            } else {
                return convert<E>(items_.emplace_back(std::move(item)));
            }
        });
    }

  private:
    Run run_;
    std::vector<Item> items_;  // those whose temporaries must last for the call
};

template <class... Item>
class Tuple : public WithMemory {
    static constexpr auto positions = std::index_sequence_for<Item...>();

    template <class U, std::size_t... index>
    static constexpr bool converts_each(std::index_sequence<index...>) {
        if constexpr (TupleLike<U>) {
            if constexpr (std::tuple_size_v<U> == sizeof...(Item)) {
                return (can_convert<std::remove_cv_t<std::tuple_element_t<index, U>>, Item> && ...);
            }
        }
        return false;
    }

    template <class... T>
    static auto natural(T... item) -> std::tuple<T...>;
    template <class A, class B>
    static auto natural(A first, B second) -> std::pair<A, B>;

    // A result may refer to it. If it has numbers alone, that result is copied in time.
    template <class U>
    using Made = std::conditional_t<(Item::lenders + ... + 0) == 0, U, U&&>;
    template <class U>
    Made<U> made() {
        if constexpr (std::is_reference_v<Made<U>>) {
            return std::move(keep([this] { return to<U>(); }));
        } else {
            return to<U>();
        }
    }

  public:
    using Value = decltype(natural(std::declval<typename Item::Value>()...));
    static constexpr std::size_t words = (Item::words + ... + 0);
    static constexpr std::size_t lenders = (Item::lenders + ... + 1);

    explicit Tuple(const Word* source) : Tuple(source, positions) {}
    auto get() -> Made<Value> { return made<Value>(); }
    auto tuple() -> Made<std::tuple<typename Item::Value...>> {
        return made<std::tuple<typename Item::Value...>>();
    }
    template <std::size_t index>
    auto& item() {
        return std::get<index>(items_);
    }

    void lend(Lender*& next) const {  // NOLINT(bugprone-derived-method-shadowing-base-method)
        WithMemory::lend(next);
        std::apply([&](const Item&... item) { (item.lend(next), ...); }, items_);
    }

    template <class U>
    static constexpr bool converts = converts_each<U>(positions) || SequenceOf<U, Item...>;
    template <class U>
    U to() {
        return to<U>(positions);
    }

  private:
    template <std::size_t... index>
    Tuple([[maybe_unused]] const Word* source, std::index_sequence<index...>)
        : items_(Item(source + offset_of<index, Item...>)...) {}

    template <class U, std::size_t... index>
    U to(std::index_sequence<index...>) {
        if constexpr (TupleLike<U>) {
            return U{convert<std::remove_cv_t<std::tuple_element_t<index, U>>>(std::get<index>(items_))...};
        } else {
            using E = U::value_type;
            std::array<E, sizeof...(Item)> made{convert<E>(std::get<index>(items_))...};
            return sequence<U>(made.size(),
                               [&](std::size_t position, auto) { return std::move(made[position]); });
        }
    }

    std::tuple<Item...> items_;
};

// A value that is None or not only at run time.
template <class Item>
class Optional {
  public:
    using Value = std::optional<typename Item::Value>;
    static constexpr std::size_t words = 1 + Item::words;
    static constexpr std::size_t lenders = Item::lenders;

    explicit Optional(const Word* source) : is_present_(source[0] != 0), item_(source + 1) {}
    auto number() const { return item_.number(); }  // 0 for None
    void lend(Lender*& next) const { item_.lend(next); }

    Item& item() {
        if (!is_present_) rabbet_cpp_refuse(Status::bad_value, "None was given where C++ needs a value");
        return item_;
    }

    template <class U>
    static constexpr bool converts = None::converts<U> && can_convert<U, Item>;
    template <class U>
    U to() {
        return is_present_ ? convert<U>(item_) : U{};
    }

  private:
    bool is_present_;
    Item item_;
};

// T may be const, incomplete, or a smart pointer.
template <class T>
class Object {
  public:
    using Value = std::remove_const_t<T>;
    static constexpr std::size_t words = words_of<Reference>;
    static constexpr std::size_t lenders = 1;

    explicit Object(const Word* source) : reference_(load<Reference>(source)) {}

    T* pointer() const { return static_cast<T*>(reference_.address); }
    std::add_lvalue_reference_t<T> get() const { return *pointer(); }

    // For a parameter that consumes its argument: a copy if there can be one.
    template <class U = T>
    auto spare() const -> std::conditional_t<std::is_copy_constructible_v<U>, Value, U&&> {
        if constexpr (std::is_copy_constructible_v<U>) {
            return get();
        } else {
            return std::move(get());
        }
    }

    // Through a smart pointer.
    decltype(auto) self() const {
        if constexpr (Smart<Value>) {
            if (!get())
                rabbet_cpp_refuse(Status::bad_value, "this smart pointer is empty: it was moved or reset");
            return *get();
        } else {
            return get();
        }
    }

    // C++ gets a share in the object.
    std::shared_ptr<T> shared() const {
        if (reference_.owner == nullptr) {
            rabbet_cpp_refuse(Status::bad_value, "a borrowed object cannot become a std::shared_ptr");
        }
        NRT_incref(reference_.owner);
        return {pointer(), [owner = reference_.owner](T* /*object*/) { NRT_decref(owner); }};
    }

    void lend(Lender*& next) const {
        if constexpr (Smart<Value>) {
            const void* target = pointer() == nullptr ? nullptr : get().get();
            *next++ = {reference_.owner, target, size_of<typename T::element_type>()};
        } else {
            *next = {reference_.owner, reference_.address, size_of<T>()};
            note_elements<Value>(*next++);
        }
    }

    template <class U>
    static constexpr bool converts =
        std::is_pointer_v<U>
            ? std::is_convertible_v<T*, U>
            : std::is_same_v<U, Value> || (Smart<U> && Smart<Value> && std::is_convertible_v<T, U>);
    template <class U>
    U to() const {
        if constexpr (std::is_pointer_v<U>) {
            return pointer();
        } else {
            return spare();
        }
    }

  private:
    template <class U>
    static constexpr std::size_t size_of() {
        if constexpr (requires { sizeof(U); }) return sizeof(U);
        return 0;
    }

    Reference reference_;
};

// For a parameter that refers to another class: what the argument converts to outlasts the call.
template <class Holder>
class Converting : public Holder {
    using Source = decltype(std::declval<Holder&>().get());

  public:
    static constexpr std::size_t lenders = 2;
    using Holder::Holder;

    struct Converted {
        Converting& holder;
        template <class T>
            requires(std::is_class_v<T> && std::is_convertible_v<Source, T> &&
                     !std::is_convertible_v<std::remove_reference_t<Source>*, const T*>)
        operator const T&() const {  // NOLINT(misc-explicit-constructor)
            const T& made = holder.made_.keep([this]() -> T { return holder.get(); });
            Lender both[lenders];
            Lender* next = both;
            holder.lend(next);
            rabbet_cpp_keep(both[1].owner, both, 1, allocator);
            return made;
        }
    };
    Converted converted() { return {*this}; }

    void lend(Lender*& next) const {  // NOLINT(bugprone-derived-method-shadowing-base-method)
        Holder::lend(next);
        made_.lend(next);
    }

  private:
    WithMemory made_;
};

}  // namespace rabbet::thunk
