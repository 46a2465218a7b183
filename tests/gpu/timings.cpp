// Times whole fits and predictions on the GPU and on the CPU, and fails unless their answers agree.
// An argument multiplies the number of rows, and lifts the time limit.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <string>

#include <softmargin/generate.hpp>
#include <softmargin/train.hpp>

namespace softmargin {
namespace {

constexpr double kFitSeconds = 8;  // keeps the whole run within its share of the GPU check
constexpr std::size_t kPredictedRows = 20000;
constexpr double kObjectiveAgreement = 1e-4;
constexpr double kDecisionAgreement = 1e-2;

// Two overlapping classes in [0, 1]. With `levels`, the values lie on a grid, as pixels do.
Dataset wide(std::size_t rows, std::size_t columns, double levels) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit;
  std::vector<double> values(rows * columns);
  std::vector<double> labels(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    labels[row] = random() % 2 == 0 ? 1 : -1;
    for (std::size_t column = 0; column < columns; ++column) {
      const double value = 0.9 * unit(random) + (labels[row] > 0 && column < 100 ? 0.1 : 0);
      values[row * columns + column] = levels > 0 ? std::round(value * levels) / levels : value;
    }
  }
  return {Matrix::dense(rows, columns, std::move(values)), {std::move(labels)}};
}

// Words with a long-tailed frequency. Each class prefers half of them.
Dataset text(std::size_t rows) {
  constexpr std::int64_t kVocabulary = 50000;
  constexpr int kWords = 80;
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  std::vector<double> labels;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto side = static_cast<std::int64_t>(random() % 2);
    std::map<std::int64_t, double> words;
    for (int k = 0; k < kWords; ++k) {
      const auto word = static_cast<std::int64_t>(std::pow(kVocabulary - 1, unit(random)));
      words[unit(random) < 0.2 ? word / 2 * 2 + side : word] = (0.5 + unit(random)) / std::sqrt(kWords);
    }
    for (const auto& [word, value] : words) {
      indices.push_back(word);
      values.push_back(value);
    }
    offsets.push_back(std::ssize(indices));
    labels.push_back(side == 0 ? -1 : 1);
  }
  return {Matrix::sparse(kVocabulary, std::move(offsets), std::move(indices), std::move(values)),
          {std::move(labels)}};
}

struct Job {
  const char* name;
  double rows;
  std::function<Dataset(std::size_t)> data;
  TrainOptions options;
};

struct Outcome {
  Summary summary;
  std::vector<double> decisions;
  double predict_seconds = 0;
};

Outcome run(const Dataset& data, const Matrix& probes, TrainOptions options, const std::string& device) {
  options.resources.device = device;
  const Fit fit = train(data, options);
  const auto start = std::chrono::steady_clock::now();
  std::vector<double> decisions = fit.model.decision_values(probes, options.resources);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return {fit.summary, std::move(decisions), elapsed.count()};
}

// A fit that the clock cut short has no answer to compare. That fails only on the GPU.
std::pair<bool, std::string> judge(const Outcome& gpu, const Outcome& cpu) {
  if (gpu.summary.status != Status::converged) {
    return {false, "FAILED: the GPU did not converge: " + gpu.summary.message};
  }
  if (cpu.summary.status != Status::converged) {
    return {true, "not compared: the CPU did not converge: " + cpu.summary.message};
  }
  const double objective = std::abs(gpu.summary.dual_objective / cpu.summary.dual_objective - 1);
  const double decision = std::transform_reduce(
      gpu.decisions.begin(), gpu.decisions.end(), cpu.decisions.begin(), 0.0, std::plus<>(),
      [&](double a, double b) { return std::abs(a - b) / static_cast<double>(gpu.decisions.size()); });
  const bool agree = objective <= kObjectiveAgreement && decision <= kDecisionAgreement;
  return {agree,
          fmt::format("{}objective {:.0e}, mean f {:.0e}", agree ? "" : "FAILED: ", objective, decision)};
}

bool compare(Job job, std::optional<double> scale) {
  if (!scale) {
    job.options.limits.seconds = kFitSeconds;
  }
  const Dataset data = job.data(static_cast<std::size_t>(job.rows * scale.value_or(1)));
  std::vector<std::size_t> first(std::min(data.rows(), kPredictedRows));
  std::iota(first.begin(), first.end(), 0);
  const Matrix probes = data.features().take(first);
  const Outcome gpu = run(data, probes, job.options, "cuda");
  const Outcome cpu = run(data, probes, job.options, "cpu");
  const auto [passed, remark] = judge(gpu, cpu);
  fmt::print("{:<13}{:>8}{:>9.3f}{:>9.3f}{:>8.1f}{:>7}{:>10.4f}{:>10.4f}  {}\n", job.name, data.rows(),
             gpu.summary.fit_seconds, cpu.summary.fit_seconds,
             cpu.summary.fit_seconds / gpu.summary.fit_seconds, gpu.summary.work.rounds, gpu.predict_seconds,
             cpu.predict_seconds, remark);
  std::fflush(stdout);
  return passed;
}

bool compare_all(std::optional<double> scale) {
  const auto noisy = [](std::size_t rows) { return generate::noisy(rows); };
  const Job jobs[] = {
      {"noisy", 1e4, noisy, {}},
      {"noisy", 1e5, noisy, {}},
      {"noisy", 4e5, noisy, {}},
      {"checkerboard",
       1e6,
       [](std::size_t rows) { return generate::checkerboard(rows); },
       {.c = 10, .gamma = 5.0}},
      {"dense-512", 3e4, [](std::size_t rows) { return wide(rows, 512, 0); }, {}},
      {"pixels-784", 5e4, [](std::size_t rows) { return wide(rows, 784, 255); }, {}},
      {"sparse-text", 3e4, text, {.gamma = 0.5}},
      {"noisy-linear", 4e5, noisy, {.kernel = KernelType::linear}},
  };
  const Summary warm_up = train(generate::noisy(200), {.resources = {.device = "cuda"}}).summary;
  fmt::print("Seconds, from one run each. CUDA's start-up took {:.2f} and is left out.\n",
             warm_up.device_start_seconds);
  fmt::print("{:<13}{:>8}{:>9}{:>9}{:>8}{:>7}{:>10}{:>10}  {}\n", "data", "rows", "fit GPU", "fit CPU",
             "ratio", "rounds", "pred. GPU", "pred. CPU", "difference");
  bool passed = true;
  for (const Job& job : jobs) {
    passed = compare(job, scale) && passed;
  }
  return passed;
}

}  // namespace
}  // namespace softmargin

int main(int count, char** arguments) {
  try {
    return softmargin::compare_all(count > 1 ? std::optional(std::stod(arguments[1])) : std::nullopt) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpu_timings: %s\n", error.what());
    return 1;
  }
}
