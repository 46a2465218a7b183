#include "learn/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include <softmargin/devices.hpp>

#include "cpu/engine.hpp"
#include "cuda/engine.hpp"
#include "data/parallel.hpp"
#include "learn/memory.hpp"
#include "learn/stopwatch.hpp"
#include "reference/reference.hpp"

namespace softmargin {
namespace learn {
namespace {

// Below this many operations a CPU finishes in about the time that CUDA takes to start.
constexpr double kGpuOperations = 1e11;
// What turning a product or a distance into a kernel value costs, in multiply-adds.
constexpr double kOperationsPerValue = 16;

/// The N of "cuda:N".
std::optional<int> ordinal_in(std::string_view device) {
  constexpr std::string_view kPrefix = "cuda:";
  if (!device.starts_with(kPrefix)) {
    return std::nullopt;
  }
  int ordinal = 0;
  const char* end = device.data() + device.size();
  const auto [stop, error] = std::from_chars(device.data() + kPrefix.size(), end, ordinal);
  return error == std::errc() && stop == end && ordinal >= 0 ? std::optional(ordinal) : std::nullopt;
}

/// The GPU with that ordinal or, given none, the one whose turn it is among those that can be used.
int find_gpu(std::optional<int> ordinal, std::size_t turn) {
  const auto [gpus, problem] = cuda::inventory();
  if (gpus.empty()) {
    throw DeviceError(fmt::format("no GPU can be used: {}", problem));
  }
  const auto usable = std::ranges::count_if(gpus, [](const cuda::Gpu& gpu) { return gpu.problem.empty(); });
  turn %= std::max<std::size_t>(1, usable);
  const auto found = std::find_if(gpus.begin(), gpus.end(), [&](const cuda::Gpu& gpu) {
    return ordinal ? gpu.ordinal == *ordinal : gpu.problem.empty() && turn-- == 0;
  });
  if (ordinal && found == gpus.end()) {
    throw DeviceError(
        fmt::format("there is no device cuda:{}: the last GPU is cuda:{}", *ordinal, gpus.back().ordinal));
  }
  const cuda::Gpu& gpu = found == gpus.end() ? gpus.front() : *found;
  if (!gpu.problem.empty()) {
    throw DeviceError(fmt::format("cuda:{} ({}) cannot be used: {}", gpu.ordinal, gpu.name, gpu.problem));
  }
  return gpu.ordinal;
}

}  // namespace

void check_resources(const Resources& resources) {
  const std::string& name = resources.device;
  if (name != "auto" && name != "cpu" && name != "cuda" && name != "reference" && !ordinal_in(name)) {
    throw InvalidArgument(fmt::format("device must be auto, cpu, cuda, cuda:N or reference, got '{}'", name));
  }
  if (resources.threads < 0) {
    throw InvalidArgument(fmt::format("threads must be 0 (every core) or more, got {}", resources.threads));
  }
}

double kernel_operations(const Matrix& rows, std::size_t count) {
  return static_cast<double>(count) *
         (static_cast<double>(rows.stored_values()) + kOperationsPerValue * static_cast<double>(rows.rows()));
}

Device::Device(const Resources& resources, KernelType kernel, double operations, std::size_t turn)
    : is_automatic_(resources.device == "auto"),
      is_reference_(resources.device == "reference"),
      memory_bytes_(resources.memory_bytes),
      gpu_memory_bytes_(resources.gpu_memory_bytes) {
  check_resources(resources);
  if (!is_automatic_) {
    if (resources.device.starts_with("cuda")) {
      start_gpu(ordinal_in(resources.device), turn);
    }
  } else if (kernel == KernelType::linear) {
    reason_ = "the linear kernel is solved through w, which needs no GPU";
  } else if (kernel == KernelType::precomputed) {
    reason_ = "a precomputed kernel leaves a GPU nothing to compute";
  } else if (operations < kGpuOperations) {
    reason_ = "the job is too small to repay a GPU's start-up";
  } else {
    try {
      start_gpu(std::nullopt, turn);
      reason_ = "the job is large enough to repay a GPU's start-up";
    } catch (const DeviceError& error) {
      leave_gpu(error);
    }
  }
}

void Device::start_gpu(std::optional<int> ordinal, std::size_t turn) {
  const Stopwatch stopwatch;
  gpu_ = find_gpu(ordinal, turn);
  cuda::start_device(*gpu_);
  start_seconds_ = stopwatch.seconds();
}

void Device::leave_gpu(const DeviceError& error) {
  reason_ = is_gpu() ? fmt::format("{} could not take the job: {}", name(), error.what()) : error.what();
  gpu_.reset();
}

std::string Device::name() const {
  return is_gpu() ? fmt::format("cuda:{}", *gpu_) : is_reference_ ? "reference" : "cpu";
}

bool Device::falls_back(const OutOfDeviceMemory& error) {
  const bool may = is_automatic_ && is_gpu();
  if (may) {
    leave_gpu(error);
  }
  return may;
}

std::size_t Device::cache_bytes(const Matrix& rows) const {
  return memory_bytes_ > 0 ? memory_bytes_ : default_cache_bytes(rows);
}

std::unique_ptr<solver::Engine> Device::load(std::shared_ptr<const solver::Encoding> encoding,
                                             std::size_t shares) const {
  if (is_gpu()) {
    return cuda::load(std::move(encoding), *gpu_, gpu_memory_bytes_);
  }
  const std::size_t bytes = cache_bytes(encoding->source()) / shares;
  return cpu::load(std::move(encoding), bytes);
}

}  // namespace learn

std::vector<DeviceInfo> list_devices() {
  const std::size_t threads = thread_count();
  std::vector<DeviceInfo> devices = {
      {"cpu", true,
       fmt::format("{} thread{}, {}", threads, threads == 1 ? "" : "s", cpu::instruction_set())}};
  const auto [gpus, problem] = cuda::inventory();
  for (const cuda::Gpu& gpu : gpus) {
    constexpr double kGibibyte = 1 << 30;
    const std::string size = fmt::format("{:.1f} GiB", static_cast<double>(gpu.memory_bytes) / kGibibyte);
    devices.push_back({fmt::format("cuda:{}", gpu.ordinal), gpu.problem.empty(),
                       fmt::format("{}, {}", gpu.name, gpu.problem.empty() ? size : gpu.problem)});
  }
  if (gpus.empty()) {
    devices.push_back({"cuda", false, problem});
  }
  devices.push_back(
      {"reference", true,
       fmt::format("plain double precision, for checking; up to {} rows", reference::kMaxVariables)});
  return devices;
}

}  // namespace softmargin
