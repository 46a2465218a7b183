#include "solver/solve.hpp"

#include <fmt/format.h>

#include <cmath>

#include <softmargin/errors.hpp>

#include "solver/audit.hpp"
#include "solver/batches.hpp"
#include "solver/descent.hpp"
#include "solver/hash.hpp"
#include "solver/layout.hpp"
#include "solver/linear_start.hpp"
#include "solver/report.hpp"

namespace softmargin::solver {
namespace {

// A sample is solved to this share of the violation at the start.
constexpr double kSampleGoal = 0.25;
// Problems this small are solved in double throughout: it costs them little, and their finish is then exact.
constexpr std::size_t kAlwaysDouble = 512;
constexpr double kMostDoubleOperations = 1e8;  // in their Gram matrix
// Rounding that blurs residuals by more tolerances than this leaves too many rows to recheck.
constexpr double kMostBlur = 16;
// The exact finish is for at most so many free variables, and so many operations to go over to double.
constexpr std::size_t kMostFreeForExact = 256;
constexpr double kMostOperationsForExact = 2e8;
constexpr std::int64_t kExactRounds = 12;
// The audit's sample is taken to show at least this share of the largest error.
constexpr double kSampledShare = 0.25;
// Rechecks that may fail before all rows go on in better arithmetic.
constexpr int kMostRechecks = 4;

// How many times the error of fresh residuals those of a warm start may have.
constexpr double kMostInheritedError = 4;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class Term>
double sum_of(std::span<const Variable> variables, const Term& term) {
  return std::transform_reduce(variables.begin(), variables.end(), 0.0, std::plus<>(),
                               [&](const Variable& variable) { return term(variable.beta); });
}

/// Runs the descent, and lets it claim convergence only when the claim survives rounding.
class Driver {
 public:
  Driver(Engine& engine, RootLayout layout, int groups, std::optional<double> residual_error,
         const SolveOptions& options)
      : encoding_(engine.encoding()),
        groups_(groups),
        tolerance_(options.tolerance),
        one_of_many_(options.one_of_many),
        ladder_(engine.precisions()),
        last_tier_(layout.last_tier),
        levels_(encoding_, options),
        descent_(levels_, encoding_, groups,
                 layout.is_cold ? 0 : sum_of(layout.variables, [](double beta) { return beta; })) {
    for (const Variable& variable : layout.variables) {
      widest_ = std::max({widest_, variable.upper, -variable.lower});
      largest_target_ = std::max(largest_target_, std::abs(variable.target));
    }
    choose_rung(layout.variables.size());
    const double squares =
        layout.is_cold ? 0 : sum_of(layout.variables, [](double beta) { return beta * beta; });
    root_ = {engine.start(std::move(layout.variables), std::max(groups, 1), precision().arithmetic),
             precision(),
             {}};
    if (layout.is_cold) {
      return;
    }
    // Given residuals serve if they are nearly as good as fresh ones. Double precision starts afresh.
    const double worse = residual_error.value_or(kInfinity) / rounding_bound(encoding_, precision(), squares);
    if (worse <= kMostInheritedError && !is_double()) {
      root_.ledger.squares = squares * worse * worse;
    } else {
      levels_.recompute(root_, root_, precision());
    }
  }

  Solution run() {
    if (last_tier_ > 0) {
      descent_.grow(root_, 0, last_tier_,
                    std::max(tolerance_, kSampleGoal * violation(descent_.extremes(root_))));
      // The early audit: better to learn now that the arithmetic, or the device, will not do.
      while (!levels_.stop().status() && !is_double() && audit(root_, 8) > kMostBlur * tolerance_) {
        step_down();
      }
    }
    std::optional<Status> status;
    while (!status) {
      status = attempt();
    }
    return report(*status);
  }

 private:
  const Precision& precision() const { return ladder_[rung_]; }
  bool is_double() const { return rung_ + 1 == ladder_.size(); }

  /// Floats serve if a working set's moves from bound to bound blur residuals by no more than a recheck of
  /// the rows near the margin can cheaply mend. Of several, the fastest serves whose blur over a whole fit is
  /// small.
  void choose_rung(std::size_t variables) {
    const auto blur = [&](double moves) {
      return rounding_bound(encoding_, precision(), moves * widest_ * widest_);
    };
    while (rung_ + 2 < ladder_.size() && blur(static_cast<double>(variables) / 4) > 4 * tolerance_) {
      ++rung_;
    }
    const bool is_small =
        variables <= kAlwaysDouble && !one_of_many_ &&
        static_cast<double>(variables * variables * encoding_.row_length()) <= kMostDoubleOperations;
    while (!is_double() && (is_small || blur(1000) > kMostBlur * tolerance_)) {
      ++rung_;
    }
  }

  void step_down() {
    ++rung_;
    levels_.recompute(root_, root_, precision());
  }

  /// Descends and checks. Returns nothing if it has to be tried again, with fresher or better residuals.
  std::optional<Status> attempt() {
    Outcome outcome = descent_.descend(root_, {goal_share_ * tolerance_});
    if (outcome == Outcome::reached && finish_exactly()) {
      outcome = descent_.descend(root_, {goal_share_ * tolerance_});
    }
    if (outcome == Outcome::stopped) {
      return levels_.stop().status();
    }
    levels_.stop().report({"checking", root_.size(), 0, levels_.work()});
    const double drift = audit(root_, 256);
    error_ = std::max(estimated_error(), drift / kSampledShare);
    const double reached = violation(descent_.extremes(root_));
    if (reached + 2 * error_ <= 2 * tolerance_) {
      return Status::converged;
    }
    if (!is_double()) {
      if (outcome == Outcome::reached && drift <= 4 * estimated_error() && recheck()) {
        return Status::converged;
      }
      if (!levels_.stop().status()) {
        step_down();
      }
      return levels_.stop().status();
    }
    if (std::exchange(refreshed_, true)) {
      return Status::stalled;
    }
    levels_.recompute(root_, root_, precision());  // forgets the rounding of all moves that were undone
    goal_share_ = 0.25;
    return levels_.stop().status();
  }

  double estimated_error() const { return levels_.error(root_) + 0x1p-50 * largest_target_; }

  /// The drift of a level's residuals, on a sample that costs a small share of the work so far.
  /// Throws if it is more than double precision could explain.
  double audit(const Level& level, std::size_t most_rows) {
    constexpr double kValuesPerAuditedValue = 2000;
    const std::vector<Move> support = root_.backend->changes();
    const double affordable = static_cast<double>(levels_.work().kernel_values) /
                              (kValuesPerAuditedValue * static_cast<double>(support.size() + 1));
    constexpr double kLeastAffordable = 2;
    // Of many small fits, a share chosen at random still answers for the device.
    constexpr std::uint64_t kAuditedOneIn = 64;
    if (one_of_many_ && affordable < kLeastAffordable &&
        hash(levels_.work().smo_steps + levels_.work().kernel_values) % kAuditedOneIn != 0) {
      return 0;
    }
    const auto rows = std::min(most_rows, static_cast<std::size_t>(std::max(affordable, 32.0)));
    const double drift = measure_drift(*level.backend, encoding_, support, rows);
    const Ledger& ledger = level.ledger;
    // Every rounding error on the same side, a thousandfold.
    const double worst = 1e3 * (level.precision.kernel_error * std::sqrt(ledger.squares * ledger.moves) +
                                0x1p-50 * largest_target_);
    if (level.precision.arithmetic == Arithmetic::full && !levels_.stop().interrupted() &&
        drift > worst + ledger.skipped) {
      throw DeviceError(
          fmt::format("the device's gradient is off by {:.3g} in double precision, where rounding explains "
                      "at most {:.3g}: "
                      "the device or its driver is faulty",
                      drift, worst + ledger.skipped));
    }
    return drift;
  }

  /// Computes in double the residuals that could, within their error, decide convergence, and if need be
  /// goes on with those variables alone. Returns whether the fit has then converged.
  bool recheck() {
    for (int tries = 0; tries < kMostRechecks && !levels_.stop().status(); ++tries) {
      const GroupExtremes found = descent_.extremes(root_);
      Filter filter;
      for (int group = 0; group < kMaxGroups; ++group) {
        filter.rise_above[group] = std::min(found[group].lowest, found[group].highest) - 2 * error_;
        filter.fall_below[group] = std::max(found[group].lowest, found[group].highest) + 2 * error_;
      }
      Level near = Levels::narrow(root_, filter);
      levels_.recompute(near, root_, ladder_.back());
      const double error = levels_.error(near);
      const double drift = audit(near, 8);
      const double reached = violation(descent_.extremes(near));
      if (levels_.stop().interrupted()) {
        break;
      }
      if (reached + 2 * std::max(error, drift / kSampledShare) <= 2 * tolerance_) {
        for_each_variable(*near.backend, [&](const Variable& variable) { rechecked_.push_back(variable); });
        return true;
      }
      descent_.descend(near, {tolerance_});
      const double before = estimated_error();
      levels_.absorb(near, tolerance_);
      error_ *= estimated_error() / before;
    }
    return false;
  }

  /// With few free variables, solves to rounding. Returns whether it tried.
  bool finish_exactly() {
    if (std::exchange(finished_exactly_, true) || one_of_many_) {
      return false;
    }
    const std::vector<Move> support = root_.backend->changes();
    const double operations = static_cast<double>(root_.size()) * static_cast<double>(support.size()) *
                              static_cast<double>(encoding_.row_length() + 20);
    if (operations > kMostOperationsForExact &&
        (!is_double() || encoding_.kernel().type != KernelType::linear)) {
      return false;
    }
    const GroupExtremes found = descent_.extremes(root_);
    const Filter free_or_violating = {{found[0].lowest, found[1].lowest},
                                      {found[0].highest, found[1].highest}};
    if (static_cast<std::size_t>(root_.backend->narrow(free_or_violating)->size()) > kMostFreeForExact) {
      return false;
    }
    if (!is_double()) {
      rung_ = ladder_.size() - 1;
      levels_.recompute(root_, root_, precision());
    }
    const double rounding = estimated_error() - root_.ledger.skipped;
    descent_.descend(root_, {std::min(2 * rounding, tolerance_), levels_.work().rounds + kExactRounds});
    return true;
  }

  Solution report(Status status) {
    const bool interrupted = levels_.stop().interrupted();
    Solution solution =
        interrupted ? read_interrupted(*root_.backend, encoding_, levels_.unapplied(), descent_.biases())
                    : read_solution(*root_.backend, encoding_, groups_, rechecked_);
    solution.work = levels_.work();
    solution.work.kernel_values += root_.backend->apply({}, 0);  // those that a device had yet to count
    if (interrupted) {
      solution.status = *levels_.stop().status();
      return solution;
    }
    // Every residual is a term of this sum. Comparisons pass over a NaN, and the audit sees only a sample.
    if (status == Status::converged && std::isnan(solution.quadratic)) {
      throw DeviceError(
          "the device's gradient is not a number at some rows: the device or its driver is faulty");
    }
    solution.status = status;
    solution.error = std::max(error_, estimated_error());
    if (status == Status::stalled) {
      solution.message = fmt::format(
          "double precision cannot reach the tolerance of {:g}: kernel values reach {:.3g} and multipliers "
          "may "
          "reach {:.3g}, which leaves a violation of {:.3g} give or take {:.3g}; scale the features, or "
          "lower C",
          tolerance_, encoding_.largest_kernel_value(), widest_, solution.violation, 2 * solution.error);
    }
    return solution;
  }

  const Encoding& encoding_;
  int groups_;
  double tolerance_;
  bool one_of_many_;
  std::vector<Precision> ladder_;
  int last_tier_;
  std::size_t rung_ = 0;
  double widest_ = 0;  // the largest bound
  double largest_target_ = 0;
  Level root_;
  Levels levels_;
  Descent descent_;
  double error_ = 0;
  double goal_share_ = 1;
  bool refreshed_ = false;
  bool finished_exactly_ = false;
  std::vector<Variable> rechecked_;
};

Solution drive(Engine& engine, DualProblem problem, const SolveOptions& options) {
  return Driver(engine, lay_out_root(engine.encoding(), std::move(problem.variables), options.seed),
                problem.groups, problem.residual_error, options)
      .run();
}

Solution solve_linear(Engine& engine, DualProblem problem, SolveOptions options) {
  std::optional<Solution> trial;
  Work work;
  if (const auto brief = trial_before_linear_start(engine.encoding(), problem, options)) {
    trial = drive(engine, problem, *brief);
    if (trial->status != Status::limit || !brief->is_spent_by(trial->work) ||
        options.is_spent_by(trial->work)) {
      return std::move(*trial);
    }
    work = trial->work;
    options.max_rounds -= work.rounds;
  }
  // Newton's method is slower from where a trial ends than from where it began.
  const Work start = improve_linear_start(engine.encoding(), problem, options);
  options.max_rounds -= start.rounds;
  work += start;
  Solution solution = drive(engine, std::move(problem), options);
  work += solution.work;
  if (trial && solution.status == Status::limit && trial->objective < solution.objective) {
    solution = std::move(*trial);
  }
  solution.work = work;
  return solution;
}

}  // namespace

Solution solve(Engine& engine, DualProblem problem, const SolveOptions& options) {
  // A callback is asked to stop once, and may then be asked again by a later phase.
  bool going = true;
  SolveOptions own = options;
  if (options.progress) {
    own.progress = [&](const Progress& progress) { return going = going && options.progress(progress); };
  }
  const Encoding& encoding = engine.encoding();
  const bool works_on_w = encoding.kernel().type == KernelType::linear &&
                          problem.variables.size() > kAlwaysDouble && encoding.remote() == nullptr;
  return works_on_w ? solve_linear(engine, std::move(problem), own) : drive(engine, std::move(problem), own);
}

}  // namespace softmargin::solver
