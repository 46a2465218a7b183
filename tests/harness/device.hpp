#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

// What the shadow headers call.
namespace softmargin::harness {

/// Prints "harness: " and the message, and aborts.
[[noreturn]] void fault(const char* format, ...) __attribute__((format(printf, 1, 2)));

/// Queues `thread` to run once for each thread of the grid.
cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> thread);
/// Queues a library's work, which counts as one launch and may touch device memory.
cudaError_t launch_library(cudaStream_t stream, std::function<void()> work);

/// Faults if an aligned word of a launch's argument is an address that the current device cannot reach.
void check_addresses(std::span<const std::byte> argument);

/// Only GCC can clear an argument's padding, whose stale bytes could pass for addresses.
constexpr bool kChecksArguments = __has_builtin(__builtin_clear_padding) != 0;

template <class T>
void check_argument([[maybe_unused]] T argument) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&argument);
  check_addresses(std::as_bytes(std::span(&argument, 1)));
#endif
}

struct Position {
  uint3 thread;
  uint3 block;
  uint3 block_size;
  uint3 grid_size;
};
/// Of the running CUDA thread. Only one runs at a time in the whole process.
extern Position position;

struct Votes {
  int yes = 0;
  int threads = 0;
};
/// Waits until the whole block has reached the barrier on this line of the source.
Votes block_barrier(int line, bool vote);

constexpr int kWarpSize = 32;
enum class WarpCall { sync, shuffle, vote, reduce };

struct Exchange {
  const std::uint64_t* values;  ///< [kWarpSize], valid until this thread next waits
  unsigned lanes;               ///< those that took part
  int lane;                     ///< the caller
};
/// Waits until each live lane of `mask` has made the same call. Only WarpCall::sync orders memory.
Exchange warp_exchange(WarpCall call, unsigned mask, std::uint64_t value);

}  // namespace softmargin::harness
