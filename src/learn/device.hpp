#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <softmargin/errors.hpp>
#include <softmargin/options.hpp>

#include "solver/backend.hpp"

namespace softmargin::learn {

/// Throws InvalidArgument unless the device has a known name and the threads are not negative.
void check_resources(const Resources& resources);

/// About how many multiply-adds it takes to compute `count` kernel values against each of these rows.
double kernel_operations(const Matrix& rows, std::size_t count);

/// The device of one job, started and ready.
class Device {
 public:
  /// `operations` is the size of the job, as kernel_operations() counts it; it guides `auto` alone.
  /// Throws DeviceError if a GPU was asked for and cannot be had.
  /// Processes on one machine get different GPUs, as far as there are any, by passing different turns.
  Device(const Resources& resources, KernelType kernel, double operations, std::size_t turn = 0);

  bool is_reference() const { return is_reference_; }
  bool is_gpu() const { return gpu_.has_value(); }
  std::string name() const;
  /// Why `auto` chose it; empty if the caller did.
  const std::string& reason() const { return reason_; }
  double start_seconds() const { return start_seconds_; }

  /// The host memory for cached kernel values of these rows.
  std::size_t cache_bytes(const Matrix& rows) const;
  /// On the CPU, each problem gets one of `shares` equal parts of that.
  std::unique_ptr<solver::Engine> load(std::shared_ptr<const solver::Encoding> encoding,
                                       std::size_t shares = 1) const;

  /// Becomes the CPU, if `auto` chose the GPU that proved too small. Returns whether it did.
  bool falls_back(const OutOfDeviceMemory& error);

  /// Runs a job. If `auto` chose a GPU that proves too small, becomes the CPU and runs it again.
  template <class Job>
  auto run(const Job& job) {
    try {
      return job();
    } catch (const OutOfDeviceMemory& error) {
      if (!falls_back(error)) {
        throw;
      }
    }
    return job();
  }

 private:
  void start_gpu(std::optional<int> ordinal, std::size_t turn);
  void leave_gpu(const DeviceError& error);

  bool is_automatic_;
  bool is_reference_;
  std::size_t memory_bytes_;
  std::size_t gpu_memory_bytes_;
  std::optional<int> gpu_;
  std::string reason_;
  double start_seconds_ = 0;
};

}  // namespace softmargin::learn
