#include "bench/suite.hpp"

#include <benchmark/benchmark.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <vector>

#include "cpu/engine.hpp"
#include "cuda/engine.hpp"

namespace softmargin::bench {
namespace {

std::function<const Ceilings&()> on_first_use(const std::function<Ceilings()>& measure) {
  return [measure, known = std::make_shared<std::optional<Ceilings>>()]() -> const Ceilings& {
    return *known ? **known : known->emplace(measure());
  };
}

std::vector<Device> find_devices() {
  benchmark::AddCustomContext("instruction_set", cpu::instruction_set());
  std::vector<Device> devices{
      {"cpu", [](auto encoding) { return cpu::load(std::move(encoding), 0); }, on_first_use(measure_cpu)}};
#ifdef SOFTMARGIN_BENCH_GPU
  for (const cuda::Gpu& gpu : cuda::inventory().gpus) {
    const std::string name = "cuda:" + std::to_string(gpu.ordinal);
    benchmark::AddCustomContext(name, gpu.problem.empty() ? gpu.name : gpu.problem);
    if (gpu.problem.empty()) {
      const auto load = [gpu](auto encoding) {
        cuda::start_device(gpu.ordinal);
        return cuda::load(std::move(encoding), gpu.ordinal, 0);
      };
      devices.push_back({name, load, on_first_use([gpu] { return measure_gpu(gpu.ordinal); }), 16});
    }
  }
#endif
  return devices;
}

}  // namespace
}  // namespace softmargin::bench

int main(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  if (benchmark::ReportUnrecognizedArguments(count, arguments)) {
    return 2;
  }
  try {
    for (const auto& device : softmargin::bench::find_devices()) {
      register_steps(device);
      register_fits(device);
    }
    benchmark::RunSpecifiedBenchmarks();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
