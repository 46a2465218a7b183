#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include <softmargin/dataset.hpp>
#include <softmargin/model.hpp>

#include "learn/device.hpp"
#include "learn/scaled_rows.hpp"
#include "learn/stopwatch.hpp"
#include "solver/solve.hpp"

namespace softmargin::learn {

/// Builds a dual problem. It is called again if the job moves to another device, which saves keeping a copy.
using ProblemSource = std::function<solver::DualProblem()>;

constexpr std::string_view kInterruptedMessage = "interrupted before convergence";

class SpreadRows;

/// About what will be solved on one set of rows. It guides `auto`, and the use of memory.
struct Demand {
  std::size_t problems = 1;
  std::size_t rows = 0;  ///< in each
  bool are_side_by_side = false;
};

/// Names a solve within its job, whatever the threads and the order.
struct SolveId {
  std::size_t fit = 0;       ///< such as the value of C in a sweep
  std::size_t function = 0;  ///< the pair of classes
  std::size_t fold = 0;      ///< from 1 for those of a calibration
  std::size_t stage = 0;     ///< of a hard margin
};

struct SolveSettings {
  SolveId id = {};
  double tolerance = 0;
  bool one_of_many = false;       ///< see solver::SolveOptions
  std::int64_t rounds_spent = 0;  ///< by earlier stages; they count against the limit on rounds
};

/// Rows that are scaled, given a kernel and loaded on a device, once, for any number of dual problems.
/// It knows nothing of labels. Several threads may use it at once.
class TrainingSet {
 public:
  /// The scaling and gamma are fitted to the rows in `basis`, which rise. `spread` may be null.
  TrainingSet(const Dataset& data, const TrainOptions& options, const Demand& demand,
              std::span<const std::size_t> basis, SpreadRows* spread);

  const Scaling& scaling() const { return scaling_; }
  /// The scaled rows or, if they are spread, this process's share.
  const Matrix& rows() const { return rows_; }
  /// Some of them, as a model keeps them.
  Matrix support_vectors(std::span<const std::size_t> rows) const;
  const Kernel& kernel() const { return encoding_->kernel(); }
  /// A bound on the squared length of a row in the kernel's feature space, after any centring.
  double radius_squared() const { return encoding_->largest_kernel_value(); }
  Device device() const;
  bool is_interrupted() const { return is_interrupted_; }

  /// Every solve passes through here. The time limit counts from this set's construction, and an interruption
  /// ends all other problems too. A solution that has not converged has a message.
  solver::Solution solve(const ProblemSource& problem, const SolveSettings& settings);

  /// Runs task(0) to task(count - 1), as many at once as the threads and the memory budget allow. Tasks may
  /// call it too. If any throw, so does this, with the first one's exception.
  void side_by_side(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  bool report(const Progress& progress);
  bool shares_gram() const;
  std::shared_ptr<solver::Engine> engine();
  solver::Solution solve_on_engine(const ProblemSource& problem, const solver::SolveOptions& options);

  Stopwatch stopwatch_;
  TrainOptions options_;
  Demand demand_;
  SpreadRows* spread_;
  Scaling scaling_;
  Matrix rows_;
  std::vector<std::int64_t> gram_columns_;  ///< for a precomputed kernel
  std::shared_ptr<const solver::Encoding> encoding_;
  std::atomic<bool> is_interrupted_ = false;
  std::atomic<int> side_by_side_calls_ = 0;
  std::mutex progress_mutex_;

  mutable std::mutex device_mutex_;  ///< for these two
  Device device_;
  std::shared_ptr<solver::Engine> engine_;
  const bool is_reference_;
  const double device_start_seconds_;
};

}  // namespace softmargin::learn
