// Precompiled for the linter, the fuzzer and the sanitized builds, where reading these takes much of the
// time. The release build does without, and so finds any include that a source lacks.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#ifndef __OPTIMIZE__  // as tests are built
#define GTEST_HAS_PTHREAD 1
#include <gmock/gmock.h>
#endif
