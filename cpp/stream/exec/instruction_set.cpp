// Chooses the loops for this CPU.
#include "stream/exec/instruction_set.hpp"

#include <cstdlib>
#include <string_view>

#include "stream/exec/simd/loops.hpp"

namespace rabbet::stream::exec {
namespace {

struct InstructionSet {
    const char* name;
    const ScalarLoops& scalars;
    const ReducerLoops& reducers;
};

InstructionSet choose() {
#ifdef RABBET_STREAM_AVX
    const char* setting = std::getenv("RABBET_STREAM_SIMD");
    const std::string_view limit = setting ? setting : "";
    const bool use_avx2 = limit != "baseline" && __builtin_cpu_supports("avx2");
    if (use_avx2 && limit != "avx2" && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl")) {
        return {"AVX-512", avx512::scalars, avx512::reducers};
    }
    if (use_avx2) return {"AVX2", avx2::scalars, avx2::reducers};
#endif
    return {"baseline", baseline::scalars, baseline::reducers};
}

const InstructionSet& chosen() {
    static const InstructionSet set = choose();
    return set;
}

}  // namespace

const char* instruction_set_name() { return chosen().name; }
const ScalarLoops& scalar_loops() { return chosen().scalars; }
const ReducerLoops& reducer_loops() { return chosen().reducers; }

}  // namespace rabbet::stream::exec
