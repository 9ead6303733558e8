// Each target hands any bytes to one of our parsers. It throws if the answer is wrong, and a refusal is none.
// `make fuzz` searches for such bytes, from seeds/<target>; the tests only run the seeds.
#pragma once

#include <array>
#include <string_view>

namespace rabbet::stream::tests {

void fuzz_rql(std::string_view input);
void fuzz_text(std::string_view input);
void fuzz_cells(std::string_view input);
void fuzz_descriptor(std::string_view input);
void fuzz_store(std::string_view input);

struct Target {
    std::string_view name;
    void (*run)(std::string_view input);  // writes to the working directory
};

inline constexpr std::array<Target, 5> targets{{{"rql", fuzz_rql},
                                                {"text", fuzz_text},
                                                {"cells", fuzz_cells},
                                                {"descriptor", fuzz_descriptor},
                                                {"store", fuzz_store}}};

}  // namespace rabbet::stream::tests
