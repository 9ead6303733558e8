#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "check.hpp"
#include "stream/engine/directory.hpp"

namespace rabbet::stream::tests {
namespace {

bool passes(const char* name, void (*test)()) {
    try {
        const PrivateDirectory directory;
        check(chdir(directory.path().c_str()) == 0, "cannot enter the working directory");
        test();
        std::printf("passed: %s\n", name);
        return true;
    } catch (const std::exception& error) {
        std::printf("FAILED: %s: %s\n", name, error.what());
        return false;
    }
}

int count_failures(std::string_view word) {
    int failures = 0;
#define RUN(test) failures += std::string_view(#test).find(word) == word.npos || passes(#test, test) ? 0 : 1
    RUN(plans_give_known_records);
    RUN(any_split_gives_the_same_records);
    RUN(damaged_plans_are_run_or_refused);
    RUN(stores_return_what_they_took);
    RUN(damaged_stores_are_read_or_refused);
    RUN(damaged_text_is_read_or_refused);
    RUN(seeds_pass_their_fuzz_targets);
    RUN(threads_share_an_engine);
    RUN(threads_push_run_and_scan);
    RUN(a_plan_closes_while_threads_use_it);
    RUN(threads_share_a_storage);
    return failures;
}

}  // namespace
}  // namespace rabbet::stream::tests

// An argument chooses the tests that have it in their names.
int main(int count, char** arguments) {
    return rabbet::stream::tests::count_failures(count > 1 ? arguments[1] : "");
}
