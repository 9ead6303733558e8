// The parts of the runtime that take another path without x86's instructions and glibc's libmvec.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <deque>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>

#include "math/routines.hpp"
#include "numba/median.hpp"
#include "numba/rounding.hpp"
#include "numba/search.hpp"
#include "numba/utf8.hpp"
#include "os/binaries.hpp"
#include "os/threads.hpp"

namespace rabbet {
namespace {

bool math_is_scalar() {
    const auto table = math::routines(8);
    const auto hypot = std::ranges::find(table, "hypot", &math::Routine::name);
    return std::ranges::all_of(table,
                               [](const auto& each) { return !each.vector && each.single == each.exact; }) &&
           reinterpret_cast<double (*)(double, double)>(hypot->exact)(3e200, 4e200) == 4.9999999999999995e200;
}

bool medians_are_the_middle() {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same numbers each time
    for (std::size_t count = 1; count < 3000; count += 1 + count / 4) {
        std::vector<double> values(count);
        std::iota(values.begin(), values.end(), 1.0);
        std::ranges::shuffle(values, random);
        double found = 0;
        if (!numba::median(values.data(), count, &found) || found != static_cast<double>(count + 1) / 2)
            return false;
    }
    return true;
}

bool rounding_is_pythons() {
    return numba::round_to_digits(2.675, 2) == 2.67 && numba::round_to_digits(1.25e30, -29) == 1.2e30;
}

numba::MemInfo* allocate(std::size_t size) {
    static std::deque<std::pair<numba::MemInfo, std::vector<char>>> objects;
    auto& [object, bytes] = objects.emplace_back(numba::MemInfo{}, std::vector<char>(size + 1));
    object = {1, nullptr, nullptr, bytes.data(), size, nullptr};
    return &object;
}

// A plain char is unsigned here, and signed on x86.
bool text_survives_utf8() {
    struct Case {
        std::string_view bytes;
        std::int64_t length;
        numba::Point last;
    };
    numba::Unicode text{};
    for (const auto& [bytes, length, last] : {Case{"plain", 5, 'n'}, Case{"Zürich é", 8, 0xE9},
                                              Case{"x 東京", 4, 0x4EAC}, Case{"é 😀", 3, 0x1F600}}) {
        if (numba::decode_utf8(bytes, text, allocate) != numba::TextStatus::ok) return false;
        if (text.length != length || numba::find_point(text, last) != length - 1) return false;
        if (numba::to_utf8(text) != bytes) return false;
    }
    return numba::decode_utf8("\xC0\x80", text, allocate) == numba::TextStatus::malformed;
}

bool a_mutex_knows_its_holder() {
    os::Mutex mutex(os::Mutex::Kind::recursive);
    bool is_right = mutex.try_lock() && mutex.try_lock() && mutex.is_mine() && os::is_main_thread();
    std::thread([&] {
        is_right &= !mutex.is_mine() && !mutex.try_lock_for(1) && !os::is_main_thread();
    }).join();
    mutex.unlock();
    mutex.unlock();
    return is_right && sizeof(mutex) == sizeof(std::mutex);
}

bool callers_are_found() {
    return os::is_called_from(os::binary_of(reinterpret_cast<void*>(callers_are_found))) &&
           !os::is_stack_low();
}

int count_failures() {
    int failures = 0;
    const auto report = [&](const char* name, bool has_passed) {
        std::printf("%s: %s\n", has_passed ? "passed" : "FAILED", name);
        failures += has_passed ? 0 : 1;
    };
#define RUN(test) report(#test, test())
    RUN(math_is_scalar);
    RUN(medians_are_the_middle);
    RUN(rounding_is_pythons);
    RUN(text_survives_utf8);
    RUN(a_mutex_knows_its_holder);
    RUN(callers_are_found);
    return failures;
}

}  // namespace
}  // namespace rabbet

int main() { return rabbet::count_failures(); }  // NOLINT(bugprone-exception-escape): that is a failure too
