#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace softmargin {

/// Runs task(0) to task(count - 1) on the threads of the current task arena. A lone task starts no thread.
/// A thread that waits here takes no outside work, so per-thread scratch space survives the call.
void run_tasks(std::size_t count, const std::function<void(std::size_t)>& task);

/// The same for whole jobs, in order and at most `lanes` at once. If any throw, the rest are not started, and
/// this throws the first one's exception.
void run_in_lanes(std::size_t lanes, std::size_t count, const std::function<void(std::size_t)>& job);

/// The number of threads in the current task arena.
std::size_t thread_count();

constexpr std::size_t blocks_of(std::size_t count, std::size_t block) {
  return (count + block - 1) / block;
}

/// Calls body(first, last) on [0, count) in blocks of `block`, which do not depend on the threads.
template <class Body>
void for_each_block(std::size_t count, std::size_t block, const Body& body) {
  run_tasks(blocks_of(count, block),
            [&](std::size_t k) { body(k * block, std::min(count, (k + 1) * block)); });
}

/// How many items of about `cost` simple operations make a task worth handing to a thread.
constexpr std::size_t block_for(std::size_t cost) {
  constexpr std::size_t kTaskOperations = 65536;
  return std::max<std::size_t>(1, kTaskOperations / std::max<std::size_t>(1, cost));
}

}  // namespace softmargin
