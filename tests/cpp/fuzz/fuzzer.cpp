// libFuzzer's entry. The variable FUZZ_TARGET names the target.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "../check.hpp"
#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rabbet::stream::tests;
    static const Target target = [] {
        const char* name = std::getenv("FUZZ_TARGET");
        const auto* found = std::ranges::find(targets, name ? name : "", &Target::name);
        check(found != targets.end(), "FUZZ_TARGET names no target");
        return *found;
    }();
    target.run({reinterpret_cast<const char*>(data), size});
    return 0;
}
