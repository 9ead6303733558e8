// What the tests share. Each test runs in an empty working directory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stream/engine/engine.hpp"

namespace rabbet::stream::tests {

// Throws unless the condition holds.
void check(bool condition, const std::string& what);

void write_file(const std::string& path, std::string_view content);
std::string text_of(const Record& record);
std::string text_of(const std::shared_ptr<const Descriptor>& descriptor, Records& records);
// Every retained record of every stream.
std::string text_of(Engine& engine);

// Gives the same numbers everywhere.
class Random {
  public:
    std::size_t below(std::size_t limit) {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return (state_ >> 33) % limit;
    }

    // Changes, removes or repeats a few bytes.
    std::string damage(std::string text);

  private:
    std::uint64_t state_ = 1;
};

void plans_give_known_records();
void any_split_gives_the_same_records();
void damaged_plans_are_run_or_refused();
void stores_return_what_they_took();
void damaged_stores_are_read_or_refused();
void damaged_text_is_read_or_refused();
void seeds_pass_their_fuzz_targets();
void threads_share_an_engine();
void threads_push_run_and_scan();
void a_plan_closes_while_threads_use_it();
void threads_share_a_storage();

}  // namespace rabbet::stream::tests
