// Scalar operations, written so that the compiler vectorizes them.
#include "stream/exec/exact.hpp"
#include "stream/exec/simd/loops.hpp"
#include "stream/exec/simd/order.hpp"
#include "stream/record/rational.hpp"

namespace rabbet::stream::exec::RABBET_ISA {
namespace {

using std::int32_t;
using std::int64_t;
using std::size_t;
using std::uint32_t;
using std::uint8_t;

// The types of a function on one row. One of a single operand ignores the right argument.
template <class Function>
struct Signature;

template <class Result, class Operand>
struct Signature<Result (*)(Operand)> {
    using In = Operand;
    using Out = Result;
    static constexpr bool is_binary = false;
    static Result call(Result (*function)(In), const In* left, auto, size_t i) { return function(left[i]); }
};

template <class Result, class Operand>
struct Signature<Result (*)(Operand, Operand)> {
    using In = Operand;
    using Out = Result;
    static constexpr bool is_binary = true;
    static Result call(Result (*function)(In, In), const In* left, auto right, size_t i) {
        return function(left[i], right[i]);
    }
};

// Stands for a column of one value, which then stays in a register.
template <class T>
struct Uniform {
    T value;
    T operator[](size_t) const { return value; }
};

// Returns visit(left, right), where both can be indexed by a row.
template <auto function, class Visit>
[[gnu::always_inline]] inline auto with_operands(const Rows& rows, Visit visit) {
    using Types = Signature<decltype(function)>;
    using In = Types::In;
    const auto* left = reinterpret_cast<const In*>(rows.left.values);
    const auto* right = reinterpret_cast<const In*>(rows.right.values);
    if constexpr (Types::is_binary) {
        if (rows.right.is_uniform) return visit(left, Uniform<In>{*right});
    }
    return visit(left, right);
}

template <auto function>
bool total(const Rows& rows) {
    using Types = Signature<decltype(function)>;
    with_operands<function>(rows, [&](const auto* left, auto right) {
        auto* out = reinterpret_cast<Types::Out*>(rows.out);
        const size_t count = rows.count;
#pragma GCC ivdep
#pragma GCC unroll 4
        for (size_t i = 0; i < count; ++i) out[i] = Types::call(function, left, right, i);
    });
    return false;
}

template <auto fails>
bool mark_failures(const Rows& rows) {
    using Types = Signature<decltype(fails)>;
    const auto* __restrict left = reinterpret_cast<const Types::In*>(rows.left.values);
    const auto* __restrict right = reinterpret_cast<const Types::In*>(rows.right.values);
    uint8_t* __restrict failed = rows.failed;
    const size_t count = rows.count;
    for (size_t i = 0; i < count; ++i) failed[i] = Types::call(fails, left, right, i) != 0;
    return true;
}

// `suspect` is a quick test that is nonzero wherever `fails` holds.
template <auto function, auto fails, auto suspect = fails>
bool partial(const Rows& rows) {
    using Types = Signature<decltype(function)>;
    const bool has_suspects = with_operands<function>(rows, [&](const auto* left, auto right) {
        auto* out = reinterpret_cast<Types::Out*>(rows.out);
        const size_t count = rows.count;
        int suspects = 0;
#pragma GCC ivdep
        for (size_t i = 0; i < count; ++i) {
            out[i] = Types::call(function, left, right, i);
            suspects |= Signature<decltype(suspect)>::call(suspect, left, right, i);
        }
        return suspects != 0;
    });
    return has_suspects && mark_failures<fails>(rows);
}

// For a function of INTEGERs that is monotonic in its left operand. With one right operand for all rows, it
// overflows somewhere only if it does for the least or the greatest left one.
template <auto function, auto fails, auto suspect = fails>
bool monotonic(const Rows& rows) {
    if (!rows.right.is_uniform) return partial<function, fails, suspect>(rows);
    const auto* __restrict left = reinterpret_cast<const int32_t*>(rows.left.values);
    const int32_t right = *reinterpret_cast<const int32_t*>(rows.right.values);
    auto* __restrict out = reinterpret_cast<int32_t*>(rows.out);
    const size_t count = rows.count;
    int32_t least = left[0];
    int32_t greatest = left[0];
#pragma GCC ivdep
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) {
        const int32_t value = left[i];
        out[i] = function(value, right);
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    return (fails(least, right) || fails(greatest, right)) && mark_failures<fails>(rows);
}

// Integers

int32_t wrapping_add(int32_t a, int32_t b) { return static_cast<int32_t>(static_cast<uint32_t>(a) + b); }
int32_t wrapping_subtract(int32_t a, int32_t b) { return static_cast<int32_t>(static_cast<uint32_t>(a) - b); }
int32_t wrapping_multiply(int32_t a, int32_t b) { return static_cast<int32_t>(static_cast<uint32_t>(a) * b); }
int32_t wrapping_negate(int32_t a) { return wrapping_subtract(0, a); }
int32_t wrapping_abs(int32_t a) { return a < 0 ? wrapping_negate(a) : a; }

int sum_overflows(int32_t a, int32_t b) { return (~(a ^ b) & (a ^ wrapping_add(a, b))) >> 31; }
int difference_overflows(int32_t a, int32_t b) { return ((a ^ b) & (a ^ wrapping_subtract(a, b))) >> 31; }
int product_overflows(int32_t a, int32_t b) { return int64_t{a} * b != wrapping_multiply(a, b); }
int product_is_large(int32_t a, int32_t b) {
    return __builtin_fabsf(static_cast<float>(a) * static_cast<float>(b)) > 0x1.fffp30F;
}
int is_least(int32_t a) { return a == INT32_MIN; }
int quotient_fails(int32_t a, int32_t b) { return (b == 0) | ((a == INT32_MIN) & (b == -1)); }

int32_t integer_quotient(int32_t a, int32_t b) {
    return static_cast<int32_t>(static_cast<double>(a) / (quotient_fails(a, b) ? 1 : b));
}

bool divide_integers(const Rows& rows) {
    const auto* __restrict left = reinterpret_cast<const int32_t*>(rows.left.values);
    const auto* __restrict right = reinterpret_cast<const int32_t*>(rows.right.values);
    auto* __restrict out = reinterpret_cast<int32_t*>(rows.out);
    const size_t count = rows.count;
    const int32_t divisor = right[0];
    int32_t differences = 0;
    if (!rows.right.is_uniform) {
        for (size_t i = 0; i < count; ++i) differences |= right[i] ^ divisor;
    }
    if (differences != 0 || divisor == 0 || divisor == -1)
        return partial<integer_quotient, quotient_fails>(rows);
    if (divisor > 0 && (divisor & (divisor - 1)) == 0) {
        const int bits = __builtin_ctz(static_cast<uint32_t>(divisor));
        for (size_t i = 0; i < count; ++i) out[i] = (left[i] + ((left[i] >> 31) & (divisor - 1))) >> bits;
        return false;
    }
    // Half a unit away from zero, the product cannot round across a whole number.
    const double reciprocal = 1.0 / divisor;
    for (size_t i = 0; i < count; ++i) {
        const double dividend = left[i];
        out[i] = static_cast<int32_t>((dividend + __builtin_copysign(0.5, dividend)) * reciprocal);
    }
    return false;
}

// Floats, and what holds for every type

template <class T>
T add(T a, T b) {
    return a + b;
}
template <class T>
T subtract(T a, T b) {
    return a - b;
}
template <class T>
T multiply(T a, T b) {
    return a * b;
}
template <class T>
T divide(T a, T b) {
    return a / b;
}
template <class T>
int divisor_is_zero(T, T b) {
    return b == 0;
}
template <class T>
T negate(T a) {
    return -a;
}
template <class T>
T magnitude(T a) {
    return static_cast<T>(__builtin_fabs(a));
}

template <class T, int flip>
T extreme(T a, T b) {
    const auto left = Order<T>::key(a, flip);
    const auto right = Order<T>::key(b, flip);
    return Order<T>::value(right < left ? right : left, flip);
}

template <class T>
constexpr ArithmeticLoops float_loops{
    total<add<T>>,    total<subtract<T>>,  total<multiply<T>>,   partial<divide<T>, divisor_is_zero<T>>,
    total<negate<T>>, total<magnitude<T>>, total<extreme<T, 0>>, total<extreme<T, -1>>};

double round_down(double a) { return __builtin_floor(a); }
double round_up(double a) { return __builtin_ceil(a); }
double round_inward(double a) { return __builtin_trunc(a); }
double round_nearest(double a) { return __builtin_trunc(a + __builtin_copysign(0x1.fffffffffffffp-2, a)); }
double square_root(double a) { return __builtin_sqrt(a); }

int32_t equal(double a, double b) { return a == b; }
int32_t not_equal(double a, double b) { return a != b; }
int32_t less(double a, double b) { return a < b; }
int32_t less_equal(double a, double b) { return a <= b; }

// Conversions

template <class From, class To>
To convert(From a) {
    return static_cast<To>(a);
}

template <class To>
To ratio(Rational a) {
    return static_cast<To>(a.numerator) / static_cast<To>(a.denominator);
}

template <int64_t least, int64_t most>
int is_outside(double a) {
    return !((a > least - 1) & (a < most + 1));
}

template <class To, int64_t least, int64_t most>
To truncate(double a) {
    return static_cast<To>(is_outside<least, most>(a) ? 0 : a);
}

template <class To, int64_t least, int64_t most>
constexpr Loop truncation = partial<truncate<To, least, most>, is_outside<least, most>>;

// Rationals. Their parts are whole doubles, which are exact below this bound, also in Euclid's algorithm.

constexpr double exact_bound = 0x1p50;

struct Parts {
    double numerator;
    double denominator;
    double largest;  // of the products that made them
};

// Leaves the greatest common divisors in `a`.
void find_divisors(double* __restrict a, double* __restrict b, size_t count) {
    for (int64_t unfinished = 1; unfinished != 0;) {
        unfinished = 0;
        for (size_t i = 0; i < count; ++i) {
            const bool is_done = b[i] == 0;
            const double nearest_quotient = a[i] / (is_done ? 1 : b[i]) + 0x1p52 - 0x1p52;
            const double remainder = is_done ? 0 : magnitude(a[i] - nearest_quotient * b[i]);
            a[i] = is_done ? a[i] : b[i];
            b[i] = remainder;
            unfinished |= __builtin_bit_cast(int64_t, remainder);
        }
    }
}

bool store_reduced(const double* numerators, const double* denominators, const Rows& rows) {
    const size_t count = rows.count;
    double divisors[tile_rows];
    double remainders[tile_rows];
    for (size_t i = 0; i < count; ++i) {
        divisors[i] = magnitude(numerators[i]);
        remainders[i] = magnitude(denominators[i]);
    }
    find_divisors(divisors, remainders, count);
    auto* __restrict out = reinterpret_cast<Rational*>(rows.out);
    uint8_t* __restrict failed = rows.failed;
    int failures = 0;
    for (size_t i = 0; i < count; ++i) {
        const double divisor = __builtin_copysign(divisors[i], denominators[i]);
        const double numerator = numerators[i] / divisor;
        const double denominator = denominators[i] / divisor;
        const int fails = is_outside<INT32_MIN, INT32_MAX>(numerator) | is_outside<1, INT32_MAX>(denominator);
        out[i].numerator = static_cast<int32_t>(fails ? 0 : numerator);
        out[i].denominator = static_cast<int32_t>(fails ? 1 : denominator);
        failed[i] = static_cast<uint8_t>(fails);
        failures |= fails;
    }
    return failures != 0;
}

template <class In, Parts (*parts_of)(const In&, const In&), Loop with_large_parts = nullptr>
bool rational(const Rows& rows) {
    const auto* left = reinterpret_cast<const In*>(rows.left.values);
    const auto* right = reinterpret_cast<const In*>(rows.right.values);
    const size_t count = rows.count;
    double numerators[tile_rows];
    double denominators[tile_rows];
    int too_large = 0;
    for (size_t i = 0; i < count; ++i) {
        const Parts parts = parts_of(left[i], right[i]);
        numerators[i] = parts.numerator;
        denominators[i] = parts.denominator;
        too_large |= parts.largest + magnitude(parts.denominator) > exact_bound;
    }
    return too_large != 0 ? with_large_parts(rows) : store_reduced(numerators, denominators, rows);
}

double times(int32_t a, int32_t b) { return static_cast<double>(a) * b; }

template <int sign>
Parts sum_parts(const Rational& a, const Rational& b) {
    const double left = times(a.numerator, b.denominator);
    const double right = times(b.numerator, a.denominator);
    return {left + sign * right, times(a.denominator, b.denominator), magnitude(left) + magnitude(right)};
}

Parts product_parts(const Rational& a, const Rational& b) {
    const double numerator = times(a.numerator, b.numerator);
    return {numerator, times(a.denominator, b.denominator), magnitude(numerator)};
}

Parts quotient_parts(const Rational& a, const Rational& b) {
    const double numerator = times(a.numerator, b.denominator);
    return {numerator, times(a.denominator, b.numerator), magnitude(numerator)};
}

Parts fraction_parts(const int32_t& a, const int32_t& b) { return {times(a, 1), times(b, 1), 0}; }

// Sums and extremes of INTEGERs are RATIONALs that need no reducing.
bool fraction(const Rows& rows) {
    if (!rows.right.is_uniform || *reinterpret_cast<const int32_t*>(rows.right.values) != 1)
        return rational<int32_t, fraction_parts>(rows);
    const auto* __restrict numbers = reinterpret_cast<const int32_t*>(rows.left.values);
    auto* __restrict out = reinterpret_cast<Rational*>(rows.out);
    const size_t count = rows.count;
    for (size_t i = 0; i < count; ++i) {
        out[i].numerator = numbers[i];
        out[i].denominator = 1;
    }
    return false;
}

Rational negate_rational(Rational a) { return {wrapping_negate(a.numerator), a.denominator}; }
Rational rational_magnitude(Rational a) { return {wrapping_abs(a.numerator), a.denominator}; }
int has_least_numerator(Rational a) { return is_least(a.numerator); }

template <bool greatest>
Rational rational_extreme(Rational a, Rational b) {
    const bool keep_left =
        (int64_t{a.numerator} * b.denominator < int64_t{b.numerator} * a.denominator) != greatest;
    return {keep_left ? a.numerator : b.numerator, keep_left ? a.denominator : b.denominator};
}

// NULLs

constexpr uint8_t no_nulls[tile_rows] = {};

const uint8_t* flags_of(const Argument& argument) { return argument.nulls ? argument.nulls : no_nulls; }

bool is_null(const Rows& rows) {
    return total<convert<uint8_t, int32_t>>(
        {{reinterpret_cast<const std::byte*>(flags_of(rows.left))}, {}, rows.out, 0, nullptr, rows.count});
}

// Of INTEGERs that are 0 or 1. An operand that is `decisive` settles the result, even beside a NULL.
template <int decisive>
bool logic(const Rows& rows) {
    const auto* __restrict left = reinterpret_cast<const int32_t*>(rows.left.values);
    const auto* __restrict right = reinterpret_cast<const int32_t*>(rows.right.values);
    const uint8_t* __restrict left_nulls = flags_of(rows.left);
    const uint8_t* __restrict right_nulls = flags_of(rows.right);
    auto* __restrict out = reinterpret_cast<int32_t*>(rows.out);
    uint8_t* __restrict failed = rows.failed;
    const size_t count = rows.count;
    for (size_t i = 0; i < count; ++i) {
        const int is_settled =
            ((left[i] == decisive) & ~left_nulls[i]) | ((right[i] == decisive) & ~right_nulls[i]);
        out[i] = decisive ? left[i] | right[i] : left[i] & right[i];
        failed[i] = static_cast<uint8_t>((left_nulls[i] | right_nulls[i]) & ~is_settled);
    }
    return rows.left.nulls || rows.right.nulls;
}

template <class Bits, size_t step>
void overwrite(void* __restrict values, const uint8_t* __restrict where, size_t count,
               const void* __restrict from) {
    using Aliasing [[gnu::may_alias, gnu::aligned(4)]] = Bits;
    auto* out = static_cast<Aliasing*>(values);
    for (size_t i = 0; i < count; ++i) {
        const Bits kept = out[i];
        const Bits replacement = static_cast<const Aliasing*>(from)[i * step];
        out[i] = where[i] ? replacement : kept;
    }
}

void merge_flags(uint8_t* __restrict flags, const uint8_t* __restrict more, size_t count) {
    for (size_t i = 0; i < count; ++i) flags[i] |= more[i];
}

void intersect_flags(uint8_t* __restrict flags, const uint8_t* __restrict others, size_t count) {
    for (size_t i = 0; i < count; ++i) flags[i] &= others[i];
}

}  // namespace

constinit const ScalarLoops scalars{
    .integer = {.add = monotonic<wrapping_add, sum_overflows>,
                .subtract = monotonic<wrapping_subtract, difference_overflows>,
                .multiply = monotonic<wrapping_multiply, product_overflows, product_is_large>,
                .divide = divide_integers,
                .negate = partial<wrapping_negate, is_least>,
                .abs = partial<wrapping_abs, is_least>,
                .min = total<extreme<int32_t, 0>>,
                .max = total<extreme<int32_t, -1>>},
    .rational = {.add = rational<Rational, sum_parts<1>, exact::add>,
                 .subtract = rational<Rational, sum_parts<-1>, exact::subtract>,
                 .multiply = rational<Rational, product_parts, exact::multiply>,
                 .divide = rational<Rational, quotient_parts, exact::divide>,
                 .negate = partial<negate_rational, has_least_numerator>,
                 .abs = partial<rational_magnitude, has_least_numerator>,
                 .min = total<rational_extreme<false>>,
                 .max = total<rational_extreme<true>>},
    .float32 = float_loops<float>,
    .float64 = float_loops<double>,
    .fraction = fraction,
    .byte_to_integer = total<convert<uint8_t, int32_t>>,
    .integer_to_float = total<convert<int32_t, float>>,
    .integer_to_double = total<convert<int32_t, double>>,
    .uint_to_double = total<convert<uint32_t, double>>,
    .rational_to_float = total<ratio<float>>,
    .rational_to_double = total<ratio<double>>,
    .float_to_double = total<convert<float, double>>,
    .double_to_byte = truncation<uint8_t, 0, UINT8_MAX>,
    .double_to_integer = truncation<int32_t, INT32_MIN, INT32_MAX>,
    .double_to_uint = truncation<uint32_t, 0, UINT32_MAX>,
    .double_to_float = total<convert<double, float>>,
    .floor = total<round_down>,
    .ceil = total<round_up>,
    .round = total<round_nearest>,
    .trunc = total<round_inward>,
    .sqrt = total<square_root>,
    .equal = total<equal>,
    .not_equal = total<not_equal>,
    .less = total<less>,
    .less_equal = total<less_equal>,
    .is_null = is_null,
    .logical_and = logic<0>,
    .logical_or = logic<1>,
    .mask_4 = {overwrite<uint32_t, 0>, overwrite<uint32_t, 1>},
    .mask_8 = {overwrite<std::uint64_t, 0>, overwrite<std::uint64_t, 1>},
    .merge_flags = merge_flags,
    .intersect_flags = intersect_flags,
};

}  // namespace rabbet::stream::exec::RABBET_ISA
