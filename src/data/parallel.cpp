#include "data/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <exception>
#include <vector>

namespace softmargin {

void run_tasks(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count == 1) {
    task(0);
  } else if (count > 1) {
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, count, task); });
  }
}

void run_in_lanes(std::size_t lanes, std::size_t count, const std::function<void(std::size_t)>& job) {
  // An exception must not leave a lane: that would cancel the parallel loops of the others in mid-step.
  std::atomic<std::size_t> next = 0;
  std::vector<std::pair<std::size_t, std::exception_ptr>> failures(lanes, {count, nullptr});
  run_tasks(std::min(lanes, count), [&](std::size_t lane) {
    for (std::size_t k = next++; k < count; k = next++) {
      try {
        job(k);
      } catch (...) {
        failures[lane] = {k, std::current_exception()};
        next = count;
      }
    }
  });
  if (const auto first =
          std::ranges::min_element(failures, {}, [](const auto& failure) { return failure.first; });
      first->second) {
    std::rethrow_exception(first->second);
  }
}

std::size_t thread_count() {
  return static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
}

}  // namespace softmargin
