#include "solver/linear_start.hpp"

#include <algorithm>
#include <cmath>

#include "solver/linear_methods.hpp"

namespace softmargin::solver {
namespace {

using linear::Vector;

// Descent is tried for about a fifth of what Newton's factorisations would cost, within these limits.
constexpr double kLeastEpochs = 20;
constexpr double kMostEpochs = 300;

// Working sets are tried on wide dense rows, for about a third of what Newton's factorisations would cost.
constexpr std::int64_t kLeastWideFeatures = 256;
constexpr std::int64_t kMostVariablesPerFeature = 16;
constexpr std::int64_t kFeaturesPerTrialRound = 64;
constexpr std::int64_t kSquaresPerTrialStep = 10;
constexpr std::int64_t kMostTrialRounds = 100;

// Returns each group to its sum at `start`: evenly through the free variables, so that no residual moves
// much, and then through any. Returns whether the free ones sufficed.
bool restore_sums(DualProblem& problem, const Buffer<double>& start) {
  bool sufficed = true;
  for (int group = 0; group < problem.groups; ++group) {
    long double excess = 0;
    std::vector<Variable*> free;
    for (std::size_t i = 0; i < start.size(); ++i) {
      if (Variable& v = problem.variables[i]; v.group == group) {
        excess += v.beta - start[i];
        if (v.is_free()) {
          free.push_back(&v);
        }
      }
    }
    const auto take = [&](Variable& v, long double amount) {
      const double beta = std::clamp(static_cast<double>(v.beta - amount), v.lower, v.upper);
      excess -= static_cast<long double>(v.beta) - beta;
      v.beta = beta;
    };
    double largest = 0;
    for (std::size_t k = 0; k < free.size(); ++k) {
      largest = std::max(largest, std::abs(free[k]->beta));
      take(*free[k], excess / static_cast<long double>(free.size() - k));
    }
    for (Variable* v : free) {
      take(*v, excess);
    }
    // What is left is rounding, unless the run was cut short. Rounding must not free a variable.
    for (Variable& v : problem.variables) {
      largest = std::max(largest, std::abs(v.beta));
      if (v.group == group && std::abs(excess) > 1e-13 * largest) {
        take(v, excess);
        sufficed = false;
      }
    }
  }
  return sufficed;
}

// A run that was cut short can end above the objective at `start`. It then falls back to the best point
// on the line between the two.
void ensure_descent(const Encoding& encoding, DualProblem& problem, const Buffer<double>& start) {
  std::vector<Variable>& variables = problem.variables;
  const auto combine = [&](const auto& weight) {
    return linear::sum_rows(encoding, start.size(), [&](linear::RowReader& read, std::size_t i, Vector& sum) {
      if (weight(i) != 0) {
        read(variables[i]).add_to(sum.data(), weight(i), problem.groups == 0 ? 1 : 0);
      }
    });
  };
  const Vector step = combine([&](std::size_t i) { return variables[i].beta - start[i]; });
  const double curvature = linear::dot(step, step);
  double slope = linear::dot(step, combine([&](std::size_t i) { return start[i]; }));
  for (std::size_t i = 0; i < start.size(); ++i) {
    slope -= variables[i].target * (variables[i].beta - start[i]);
  }
  if (slope + curvature / 2 < 0) {
    return;
  }
  for (std::size_t i = 0; i < start.size(); ++i) {
    Variable& v = variables[i];
    v.beta = slope < 0 ? start[i] - slope / curvature * (v.beta - start[i]) : start[i];
  }
}

// Runs a method, and leaves a feasible point that is no worse than before.
template <class Method>
bool attempt(const Encoding& encoding, DualProblem& problem, const Method& method) {
  Buffer<double> start(problem.variables.size());
  std::transform(problem.variables.begin(), problem.variables.end(), start.begin(),
                 [](const Variable& v) { return v.beta; });
  const bool has_converged = method();
  const bool is_optimal = restore_sums(problem, start) && has_converged;
  if (!is_optimal) {
    ensure_descent(encoding, problem, start);
  }
  return is_optimal;
}

}  // namespace

std::optional<SolveOptions> trial_before_linear_start(const Encoding& encoding, const DualProblem& problem,
                                                      SolveOptions options) {
  const std::int64_t features = encoding.features();
  if (encoding.sparse() || features < kLeastWideFeatures ||
      std::ssize(problem.variables) > kMostVariablesPerFeature * features) {
    return std::nullopt;
  }
  options.max_rounds = std::min({options.max_rounds, kMostTrialRounds, features / kFeaturesPerTrialRound});
  options.max_smo_steps = std::min(options.max_smo_steps, features * features / kSquaresPerTrialStep);
  return options;
}

Work improve_linear_start(const Encoding& encoding, DualProblem& problem, const SolveOptions& options) {
  linear::Budget budget(options);
  const std::size_t size = problem.variables.size();
  if (size == 0 || !budget.allows(size)) {
    return {};
  }
  const double epoch_cost = static_cast<double>(size) * static_cast<double>(encoding.row_length());
  const double epochs = std::min(kMostEpochs, std::pow(encoding.features(), 3) / 20 / epoch_cost);
  const bool is_optimal = epochs >= kLeastEpochs && attempt(encoding, problem, [&] {
                            return run_descent(encoding, problem, static_cast<std::size_t>(epochs), budget);
                          });
  if (!is_optimal && !budget.is_spent()) {
    attempt(encoding, problem, [&] { return run_newton(encoding, problem, budget); });
  }
  return budget.work;
}

}  // namespace softmargin::solver
