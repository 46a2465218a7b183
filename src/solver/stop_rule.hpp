#pragma once

#include <chrono>
#include <optional>

#include "solver/solve.hpp"

namespace softmargin::solver {

/// Reports progress, and decides when a fit must end short of convergence. Clocks are read nowhere else.
class StopRule {
 public:
  explicit StopRule(const SolveOptions& options) : options_(options) {}

  /// Returns whether to go on. An interruption is the only reason not to.
  bool report(const Progress& progress) {
    if (!interrupted() && options_.progress && !options_.progress(progress)) {
      status_ = Status::interrupted;
      interrupted_ = true;
    }
    return !interrupted();
  }

  /// From within a long update. One that overruns the deadline is abandoned, as if interrupted.
  void report_update(const Progress& progress) {
    constexpr std::chrono::seconds kGrace(1);
    if (report(progress) && Clock::now() - kGrace >= options_.deadline) {
      status_ = Status::limit;
      interrupted_ = true;
    }
  }

  /// Returns whether another round may start. Ending takes `closing_values` kernel values, to bring every
  /// residual up to date, and the time for them is held back from the deadline.
  bool allows_round(const Progress& progress, double closing_values) {
    const std::chrono::duration<double> closing(timed_values_ > 0 ? closing_values * seconds_ / timed_values_
                                                                  : 0);
    if (report(progress) &&
        (options_.is_spent_by(progress.work) || Clock::now() + closing >= options_.deadline)) {
      status_ = Status::limit;
    }
    return !status_;
  }

  /// Runs an update of so many kernel values, to learn their pace. Older ones count for less and less.
  template <class Update>
  void time(double values, const Update& update) {
    constexpr double kMemory = 0.95;
    const auto start = Clock::now();
    update();
    seconds_ = kMemory * seconds_ + std::chrono::duration<double>(Clock::now() - start).count();
    timed_values_ = kMemory * timed_values_ + values;
  }

  const std::optional<Status>& status() const { return status_; }
  /// Whether to end at once, without bringing the residuals up to date.
  bool interrupted() const { return interrupted_; }

 private:
  using Clock = std::chrono::steady_clock;

  const SolveOptions& options_;
  std::optional<Status> status_;
  bool interrupted_ = false;
  double seconds_ = 0;
  double timed_values_ = 0;
};

}  // namespace softmargin::solver
