#include "cuda/memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cuda/status.hpp"

namespace softmargin::cuda {
namespace {

[[noreturn]] void refuse(std::size_t needed, std::size_t free) {
  throw OutOfDeviceMemory(
      fmt::format("not enough GPU memory: {} bytes are needed and {} are free", needed, free));
}

}  // namespace

void ReturnToPool::operator()(const void* /*address*/) const noexcept {
  const std::lock_guard lock(memory->mutex_);
  memory->used_ -= allocation.bytes;
  memory->idle_.push_back(allocation);  // take() reserved the room
}

Memory::~Memory() {
  free_idle();
}

std::size_t Memory::available() const {
  const std::lock_guard lock(mutex_);
  return budget_ - used_;
}

void Memory::require(std::size_t bytes) const {
  if (const std::size_t free = available(); bytes > free) {
    refuse(bytes, free);
  }
}

Allocation Memory::take(std::size_t bytes, const Stream* user) {
  bytes = round_up(std::max<std::size_t>(bytes, 1), kAlignment);
  const std::lock_guard lock(mutex_);
  if (bytes > budget_ - used_) {
    refuse(used_ + bytes, budget_);
  }

  // A block that is too large saves a call to the driver, unless memory is short.
  constexpr std::size_t kHarmlessWaste = 65536;
  const std::size_t largest = bytes + std::min(3 * bytes + kHarmlessWaste, (budget_ - used_ - bytes) / 16);
  auto best = idle_.end();
  for (auto block = idle_.begin(); user != nullptr && block != idle_.end(); ++block) {
    if (block->user == user && block->bytes >= bytes && block->bytes <= largest &&
        (best == idle_.end() || block->bytes < best->bytes)) {
      best = block;
    }
  }
  if (best != idle_.end()) {
    const Allocation reused = *best;
    idle_.erase(best);
    used_ += reused.bytes;
    return reused;
  }

  idle_.reserve(blocks_ + 1);
  if (held_ + bytes > budget_) {
    free_idle();
  }
  void* address = nullptr;
  cudaError_t status = cudaMalloc(&address, bytes);
  if (status == cudaErrorMemoryAllocation && !idle_.empty()) {
    forget_failure();
    free_idle();
    status = cudaMalloc(&address, bytes);
  }
  if (status == cudaErrorMemoryAllocation) {  // another program has taken what was free
    forget_failure();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure free memory");
    refuse(used_ + bytes, used_ + free);
  }
  check(status, "allocate device memory");
  used_ += bytes;
  held_ += bytes;
  ++blocks_;
  return {address, bytes, user};
}

void Memory::free_idle() noexcept {
  if (idle_.empty()) {
    return;
  }
  discard(cudaDeviceSynchronize());
  for (const Allocation& block : idle_) {
    discard(cudaFree(block.address));
    held_ -= block.bytes;
    --blocks_;
  }
  idle_.clear();
}

void* Scratch::take_bytes(std::size_t bytes) {
  bytes = round_up(bytes, kAlignment);
  if (bytes > left_) {
    refuse(bytes, left_);
  }
  left_ -= bytes;
  next_ += bytes;
  return next_ - bytes;
}

}  // namespace softmargin::cuda
