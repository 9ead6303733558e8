// Instantiates every function for one instruction set and bundle size. Nothing here may run at load time.
#include "math/variants.hpp"

#include <cstring>

#include "math/polar.hpp"
#include "math/power.hpp"
#include "math/unary.hpp"

namespace rabbet::math {
namespace {

using namespace RABBET_ISA;

// `As` repeats a type once for each argument.
template <class T, int>
using As = T;

template <class F, int... Argument>
Variant entry_points() {
#if RABBET_REGISTERS == 1
    return {.single = reinterpret_cast<void*>(&evaluate_single<F, As<double, Argument>...>),
            .vector = reinterpret_cast<void*>(&evaluate_vector<F, As<native::Doubles, Argument>...>)};
#else
    return {.single = nullptr,
            .vector = reinterpret_cast<void*>(&evaluate_bundle<F, As<Doubles, Argument>...>)};
#endif
}

// NOLINTBEGIN(readability-redundant-parentheses): fires on each use of a reference template parameter
template <const Rule& R>
Variant bind_unary(void* libmvec_function) {
    if (R.own == nullptr && libmvec_function == nullptr) return {};
    libmvec_address<Unary<R>> = libmvec_function;
    return entry_points<Unary<R>, 0>();
}
// NOLINTEND(readability-redundant-parentheses)

template <class F>
Variant bind_binary(void* libmvec_function) {
    if (libmvec_function == nullptr) return {};
    libmvec_address<F> = libmvec_function;
    return entry_points<F, 0, 1>();
}

}  // namespace

template <>
Variant bind_variant<RABBET_LANES, RABBET_REGISTERS>(const char* name, void* libmvec_function) {
    const auto is = [name](const char* other) { return std::strcmp(name, other) == 0; };
    if (is("sin")) return bind_unary<rules::sin>(libmvec_function);
    if (is("cos")) return bind_unary<rules::cos>(libmvec_function);
    if (is("tan")) return bind_unary<rules::tan>(libmvec_function);
    if (is("asin")) return bind_unary<rules::asin>(libmvec_function);
    if (is("acos")) return bind_unary<rules::acos>(libmvec_function);
    if (is("atan")) return bind_unary<rules::atan>(libmvec_function);
    if (is("sinh")) return bind_unary<rules::sinh>(libmvec_function);
    if (is("cosh")) return bind_unary<rules::cosh>(libmvec_function);
    if (is("tanh")) return bind_unary<rules::tanh>(libmvec_function);
    if (is("asinh")) return bind_unary<rules::asinh>(libmvec_function);
    if (is("acosh")) return bind_unary<rules::acosh>(libmvec_function);
    if (is("atanh")) return bind_unary<rules::atanh>(libmvec_function);
    if (is("exp")) return bind_unary<rules::exp>(libmvec_function);
    if (is("exp2")) return bind_unary<rules::exp2>(libmvec_function);
    if (is("expm1")) return bind_unary<rules::expm1>(libmvec_function);
    if (is("log")) return bind_unary<rules::log>(libmvec_function);
    if (is("log2")) return bind_unary<rules::log2>(libmvec_function);
    if (is("log10")) return bind_unary<rules::log10>(libmvec_function);
    if (is("log1p")) return bind_unary<rules::log1p>(libmvec_function);
    if (is("cbrt")) return bind_unary<rules::cbrt>(libmvec_function);
    if (is("erf")) return bind_unary<rules::erf>(libmvec_function);
    if (is("erfc")) return bind_unary<rules::erfc>(libmvec_function);
    if (is("atan2")) return bind_binary<Atan2>(libmvec_function);
    if (is("pow")) return entry_points<Pow, 0, 1>();
    if (is("hypot")) return entry_points<Hypot, 0, 1>();
    return {};
}

}  // namespace rabbet::math
