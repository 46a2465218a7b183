#include "learn/training_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cpu/engine.hpp"
#include "data/parallel.hpp"
#include "learn/calibration.hpp"
#include "learn/precomputed.hpp"
#include "learn/resume.hpp"
#include "learn/spread_rows.hpp"
#include "reference/reference.hpp"

namespace softmargin::learn {
namespace {

// Problems that run side by side each get this part of the cache, whatever the threads, so that results
// repeat.
constexpr std::size_t kCacheShares = 8;

double operations_of(const Matrix& rows, const TrainOptions& options, const Demand& demand) {
  const double share = static_cast<double>(demand.rows) / static_cast<double>(rows.rows());
  const std::size_t fits =
      options.probability && options.type != ModelType::one_class ? kCalibrationFolds : 1;
  return share * kernel_operations(rows, demand.rows * demand.problems * fits);
}

std::string why_not_converged(const solver::Solution& solution, const solver::SolveOptions& options,
                              const Limits& limits) {
  switch (solution.status) {
    case Status::limit:
      return solution.work.rounds >= options.max_rounds
                 ? fmt::format("the limit of {} rounds was reached before convergence", limits.rounds)
                 : fmt::format("the time limit of {} s was reached before convergence", limits.seconds);
    case Status::interrupted:
      return std::string(kInterruptedMessage);
    default:
      return solution.message;
  }
}

}  // namespace

TrainingSet::TrainingSet(const Dataset& data, const TrainOptions& options, const Demand& demand,
                         std::span<const std::size_t> basis, SpreadRows* spread)
    : options_(options),
      demand_(demand),
      spread_(spread),
      device_(spread != nullptr ? spread->start_devices()
                                : Device(options.resources, options.kernel,
                                         operations_of(data.features(), options, demand))),
      is_reference_(device_.is_reference()),
      device_start_seconds_(device_.start_seconds()) {
  report({.phase = "preparing", .rows = static_cast<std::int64_t>(data.rows())});
  if (spread != nullptr) {
    SpreadRows::Loaded loaded = spread->load(basis, device_);
    scaling_ = std::move(loaded.scaling);
    rows_ = std::move(loaded.share);
    engine_ = std::move(loaded.engine);
    encoding_ = {engine_, &engine_->encoding()};
    demand_.are_side_by_side = false;  // the processes take one call at a time
    return;
  }
  ScaledRows scaled(data.features(), basis, options);
  scaling_ = std::move(scaled.scaling);
  rows_ = std::move(scaled.rows);
  const bool is_precomputed = options.kernel == KernelType::precomputed;
  gram_columns_ = is_precomputed ? gram_columns(data) : gram_columns_;
  encoding_ = std::make_shared<const solver::Encoding>(
      is_precomputed ? gram_matrix(rows_, gram_columns_) : rows_, scaled.kernel, scaled.centres_linear);
}

Matrix TrainingSet::support_vectors(std::span<const std::size_t> rows) const {
  if (spread_ != nullptr) {
    return spread_->take(rows);
  }
  return gram_columns_.empty() ? rows_.take(rows) : gram_selectors(rows, gram_columns_, rows_.columns());
}

Device TrainingSet::device() const {
  const std::scoped_lock lock(device_mutex_);
  return device_;
}

bool TrainingSet::report(const Progress& progress) {
  if (const ProgressCallback& callback = options_.resources.progress) {
    const std::scoped_lock lock(progress_mutex_);
    is_interrupted_ = is_interrupted_ || !callback(progress);
  }
  return !is_interrupted_;
}

/// Whether to compute every kernel value once, for all problems. A small problem computes most of its Gram
/// matrix, and a large one little of it. Looking a value up beats computing it only from long rows, or on a
/// GPU that each of many tiny problems would wait for.
bool TrainingSet::shares_gram() const {
  constexpr std::size_t kSmallProblem = 2048;
  constexpr std::size_t kTinyProblem = 256;
  constexpr std::size_t kLongRow = 64;
  const auto rows = static_cast<double>(rows_.rows());
  const double repeats =
      static_cast<double>(demand_.problems) * std::pow(static_cast<double>(demand_.rows) / rows, 2);
  return repeats >= (demand_.rows <= kSmallProblem ? 1.5 : 20) &&
         (encoding_->row_length() >= kLongRow || encoding_->sparse() ||
          (device_.is_gpu() && demand_.rows <= kTinyProblem)) &&
         sizeof(float) * rows * rows <= static_cast<double>(device_.cache_bytes(rows_));
}

std::shared_ptr<solver::Engine> TrainingSet::engine() {
  const std::scoped_lock lock(device_mutex_);
  if (!engine_) {
    engine_ = device_.run([&] {
      auto loaded = device_.load(encoding_, demand_.are_side_by_side ? kCacheShares : 1);
      const auto goes_on = [&](const Progress& progress) {
        return report(progress) && stopwatch_.seconds() < options_.limits.seconds + device_start_seconds_;
      };
      auto shared = shares_gram() ? cpu::share_gram(*loaded, encoding_, goes_on) : nullptr;
      return std::move(shared ? shared : loaded);
    });
  }
  return engine_;
}

solver::Solution TrainingSet::solve_on_engine(const ProblemSource& problem,
                                              const solver::SolveOptions& options) {
  for (;;) {
    const std::shared_ptr<solver::Engine> used = engine();
    try {
      return solver::solve(*used, problem(), options);
    } catch (const OutOfDeviceMemory& error) {
      const std::scoped_lock lock(device_mutex_);
      if (used == engine_) {  // else another thread has moved the job already
        if (spread_ != nullptr || !device_.falls_back(error)) {
          throw;
        }
        engine_.reset();
      }
    }
  }
}

solver::Solution TrainingSet::solve(const ProblemSource& problem, const SolveSettings& settings) {
  const solver::SolveOptions options{
      .tolerance = settings.tolerance,
      .max_rounds = std::max<std::int64_t>(0, options_.limits.rounds - settings.rounds_spent),
      .deadline = stopwatch_.moment(options_.limits.seconds + device_start_seconds_),
      .seed = options_.seed,
      .progress = [this](const Progress& progress) { return report(progress); },
      .one_of_many = settings.one_of_many};
  const auto run = [this](const ProblemSource& source, const solver::SolveOptions& own) {
    return is_reference_ ? reference::solve(encoding_->source(), kernel(), source(), own)
                         : solve_on_engine(source, own);
  };
  const auto run_from = [&](const solver::DualProblem& start, const solver::SolveOptions& own) {
    return run([&] { return start; }, own);
  };
  Journal* journal = journal_of(options_.resources);
  solver::Solution solution =
      journal == nullptr
          ? run(problem, options)
          : resume(*journal, static_cast<std::int64_t>(settings.id.fit), problem(), options, run_from);
  solution.message = why_not_converged(solution, options, options_.limits);
  return solution;
}

void TrainingSet::side_by_side(std::size_t count, const std::function<void(std::size_t)>& task) {
  // Waking a thread takes about as long as so many operations.
  constexpr double kLeastOperations = 1e6;
  const bool is_tiny = operations_of(rows_, options_, demand_) < kLeastOperations && demand_.problems < 100;
  std::size_t lanes =
      count <= 1 || is_tiny || !demand_.are_side_by_side ? 1 : std::min(count, thread_count());
  if (lanes == 1) {
    for (std::size_t k = 0; k < count; ++k) {
      task(k);
    }
    return;
  }
  if (!is_reference_) {
    engine();  // while all threads can help to load it
  }
  const bool is_nested = side_by_side_calls_++ > 0;
  const double all_caches =
      static_cast<double>(thread_count() * sizeof(double)) * std::pow(static_cast<double>(demand_.rows), 2);
  if (thread_count() > kCacheShares && all_caches > static_cast<double>(device().cache_bytes(rows_))) {
    lanes = is_nested ? 1 : std::min(lanes, kCacheShares);
  }
  try {
    run_in_lanes(lanes, count, task);
  } catch (...) {
    --side_by_side_calls_;
    throw;
  }
  --side_by_side_calls_;
}

}  // namespace softmargin::learn
