#include "math/routines.hpp"

#include <cmath>
#include <string>

#include "math/gamma.hpp"
#include "math/hypot.hpp"
#include "math/variants.hpp"
#include "os/binaries.hpp"

namespace rabbet::math {
namespace {

Routine unary(std::string_view name, double (*function)(double)) {
    auto* address = reinterpret_cast<void*>(function);
    return {
        .name = name, .arity = 1, .exact = address, .single = address, .vector = nullptr, .bundle = nullptr};
}

Routine binary(std::string_view name, double (*function)(double, double)) {
    auto* address = reinterpret_cast<void*>(function);
    return {
        .name = name, .arity = 2, .exact = address, .single = address, .vector = nullptr, .bundle = nullptr};
}

std::vector<Routine> scalar_routines() {
    return {
        unary("sin", ::sin),      unary("cos", ::cos),           unary("tan", ::tan),
        unary("asin", ::asin),    unary("acos", ::acos),         unary("atan", ::atan),
        unary("sinh", ::sinh),    unary("cosh", ::cosh),         unary("tanh", ::tanh),
        unary("asinh", ::asinh),  unary("acosh", ::acosh),       unary("atanh", ::atanh),
        unary("exp", ::exp),      unary("exp2", ::exp2),         unary("expm1", ::expm1),
        unary("log", ::log),      unary("log2", ::log2),         unary("log10", ::log10),
        unary("log1p", ::log1p),  unary("cbrt", ::cbrt),         unary("erf", ::erf),
        unary("erfc", ::erfc),    unary("gamma", lanczos_gamma), unary("lgamma", lanczos_log_gamma),
        binary("atan2", ::atan2), binary("pow", ::pow),          binary("hypot", rounded_hypot),
    };
}

#ifdef RABBET_VECTOR_MATH

// Looks a function up by its name in the x86-64 vector function ABI; null if glibc lacks it.
void* find_in_libmvec(const Routine& routine, int lanes) {
    static void* const library = os::open_library("libmvec.so.1");  // never closed
    std::string symbol = lanes == 8 ? "_ZGVeN8" : "_ZGVdN4";
    symbol.append(routine.arity, 'v').append("_").append(routine.name);
    return os::find_symbol(library, symbol.c_str());
}

// Binds once for each width, so that no thread rewrites a pointer that a running kernel reads.
template <int Lanes>
const std::vector<Routine>& vector_routines() {
    static const std::vector<Routine> bound = [] {
        std::vector<Routine> table = scalar_routines();
        for (Routine& routine : table) {
            const std::string name(routine.name);
            void* const libmvec_function = find_in_libmvec(routine, Lanes);
            const Variant variant = bind_variant<Lanes, 1>(name.c_str(), libmvec_function);
            if (variant.vector == nullptr) continue;
            routine.single = variant.single;
            routine.vector = variant.vector;
            routine.bundle = bind_variant<Lanes, bundle_registers>(name.c_str(), libmvec_function).vector;
        }
        return table;
    }();
    return bound;
}

#endif

}  // namespace

std::vector<Routine> routines([[maybe_unused]] int lanes) {
#ifdef RABBET_VECTOR_MATH
    if (lanes == 8 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
        return vector_routines<8>();
    }
    if (lanes == 4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return vector_routines<4>();
    }
#endif
    return scalar_routines();
}

}  // namespace rabbet::math
