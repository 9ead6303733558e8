// The standard headers that most sources read. Other compilers see none, so clang-tidy still finds a missing
// include.
#pragma once

#if !defined(__clang__) || defined(RABBET_ALWAYS_PRECOMPILE)
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>
#endif
