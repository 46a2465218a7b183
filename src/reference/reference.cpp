#include "reference/reference.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include <softmargin/errors.hpp>

namespace softmargin::reference {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Point = Eigen::SparseVector<double, Eigen::ColMajor, std::int64_t>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kRounding = 4 * std::numeric_limits<double>::epsilon();
// Newton steps cost the cube of the free variables; these many operations a round keep pace with SMO.
constexpr double kNewtonOperations = 1e9;
// Makes a singular Gram matrix solvable, at the price of a few more steps. Relative to its diagonal.
constexpr double kRidge = 1e-12;

Point point(const Matrix& rows, std::size_t row, std::size_t columns) {
  Point x(static_cast<Index>(columns));
  rows.for_each_value(row, [&](std::size_t column, double value) {
    if (value != 0) {
      x.insertBack(static_cast<Index>(column)) = value;
    }
  });
  return x;
}

double kernel_value(const Kernel& kernel, const Point& x, const Point& z) {
  if (kernel.type == KernelType::rbf) {
    return std::exp(-kernel.gamma * (x - z).squaredNorm());
  }
  if (kernel.type == KernelType::linear) {
    return x.dot(z);
  }
  const double argument = kernel.gamma * x.dot(z) + kernel.coef0;
  return kernel.type == KernelType::poly ? std::pow(argument, kernel.degree) : std::tanh(argument);
}

/// minimise 1/2 beta' gram beta - target' beta, within the bounds, keeping each group's sum.
struct Dual {
  const std::vector<solver::Variable>& variables;
  int groups;
  MatrixXd gram;
  VectorXd target;
  VectorXd beta;
  VectorXd residual;  // target - gram * beta

  Index size() const { return beta.size(); }
  const solver::Variable& at(Index i) const { return variables[static_cast<std::size_t>(i)]; }
  int group(Index i) const { return groups == 0 ? 0 : at(i).group; }
  bool can_rise(Index i) const { return beta[i] < at(i).upper; }
  bool can_fall(Index i) const { return beta[i] > at(i).lower; }
  double objective() const { return -beta.dot(target + residual) / 2; }

  /// The biases that satisfy a group's optimality conditions: low > high while they are violated.
  solver::Bias bias_interval(int of_group) const {
    solver::Bias bias{.low = -kInfinity, .high = kInfinity};
    for (Index i = 0; i < size(); ++i) {
      if (group(i) == of_group) {
        bias.low = can_rise(i) ? std::max(bias.low, residual[i]) : bias.low;
        bias.high = can_fall(i) ? std::min(bias.high, residual[i]) : bias.high;
      }
    }
    return bias;
  }

  double violation() const {
    double worst = 0;
    for (int g = 0; g < std::max(groups, 1); ++g) {
      const auto [unused, low, high] = bias_interval(g);
      worst = std::max(worst, groups == 0 ? std::max(low, -high) : low - high);
    }
    return worst;
  }

  /// Recomputes the residuals from scratch, and returns a bound on their rounding.
  double refresh() {
    residual = target;
    VectorXd magnitude = target.cwiseAbs();
    const double dust = 16 * kRounding * beta.cwiseAbs().maxCoeff();
    for (Index i = 0; i < size(); ++i) {
      for (const double bound : {at(i).lower, at(i).upper}) {
        beta[i] = std::abs(beta[i] - bound) <= dust ? bound : beta[i];
      }
      residual -= gram.col(i) * beta[i];
      magnitude += gram.col(i).cwiseAbs() * std::abs(beta[i]);
    }
    return kRounding * magnitude.maxCoeff();
  }

  /// Goes to the minimum along a line, or to the first bound on it. Returns whether a bound stopped it.
  bool descend(const std::vector<Index>& moving, const VectorXd& direction, double longest = kInfinity) {
    double slope = 0;
    double curvature = 0;
    double room = kInfinity;
    const auto room_of = [&](Index i, double d) {
      return d == 0 ? kInfinity : ((d > 0 ? at(i).upper : at(i).lower) - beta[i]) / d;
    };
    for (Index k = 0; const Index i : moving) {
      slope += direction[k] * residual[i];
      curvature += direction[k] * direction.dot(gram.col(i)(moving));
      room = std::min(room, room_of(i, direction[k++]));
    }
    if (!(slope > 0)) {
      return false;
    }
    const double length = std::min({curvature > 0 ? slope / curvature : kInfinity, room, longest});
    for (Index k = 0; const Index i : moving) {
      const double d = direction[k++];
      const double free_value = std::clamp(beta[i] + length * d, at(i).lower, at(i).upper);
      const double value = room_of(i, d) > length ? free_value : d > 0 ? at(i).upper : at(i).lower;
      residual -= gram.col(i) * (value - beta[i]);
      beta[i] = value;
    }
    return length == room;
  }

  /// Moves the worst violator, with the partner in its group that gains most. False if there is none.
  bool smo_step(double threshold) {
    std::vector<Index> best;
    double best_gain = 0;
    for (Index i = 0; groups == 0 && i < size(); ++i) {
      if ((residual[i] > 0 ? can_rise(i) : can_fall(i)) &&
          std::abs(residual[i]) > std::max(best_gain, threshold)) {
        best = {i};
        best_gain = std::abs(residual[i]);
      }
    }
    for (int g = 0; g < groups; ++g) {
      Index i = -1;
      for (Index k = 0; k < size(); ++k) {
        i = group(k) == g && can_rise(k) && (i < 0 || residual[k] > residual[i]) ? k : i;
      }
      for (Index j = 0; i >= 0 && j < size(); ++j) {
        const double slope = residual[i] - residual[j];
        if (group(j) == g && can_fall(j) && slope > threshold) {
          const double curvature = std::max(gram(i, i) + gram(j, j) - 2 * gram(j, i), 1e-100);
          if (slope * slope / curvature > best_gain) {
            best = {i, j};
            best_gain = slope * slope / curvature;
          }
        }
      }
    }
    if (!best.empty()) {
      descend(best, groups == 0 ? VectorXd::Constant(1, residual[best[0]]) : VectorXd{{1, -1}});
    }
    return !best.empty();
  }

  /// Solves the free variables' optimality conditions, again whenever one of them meets a bound.
  void newton_steps() {
    for (double operations = 0;;) {
      // Each direction of the basis moves one free variable against the first free one of its group.
      std::vector<Index> free;
      std::vector<std::pair<Index, Index>> pairs;
      std::array<Index, solver::kMaxGroups> first = {-1, -1};
      for (Index i = 0; i < size(); ++i) {
        if (can_rise(i) && can_fall(i)) {
          if (groups > 0 && first[group(i)] < 0) {
            first[group(i)] = std::ssize(free);
          } else {
            pairs.emplace_back(std::ssize(free), first[group(i)]);
          }
          free.push_back(i);
        }
      }
      operations += std::pow(static_cast<double>(free.size()), 3);
      if (pairs.empty() || operations > kNewtonOperations) {
        return;
      }
      MatrixXd basis = MatrixXd::Zero(std::ssize(free), std::ssize(pairs));
      for (Index k = 0; const auto& [rising, falling] : pairs) {
        if (falling >= 0) {
          basis(falling, k) = -1;
        }
        basis(rising, k++) = 1;
      }
      const MatrixXd block = gram(free, free);
      MatrixXd hessian = basis.transpose() * block * basis;
      hessian.diagonal().array() += kRidge * block.diagonal().cwiseAbs().maxCoeff();
      const VectorXd direction = basis * hessian.ldlt().solve(basis.transpose() * VectorXd(residual(free)));
      // Past the full step, a singular Hessian's curvature is mostly rounding.
      if (!direction.allFinite() || !descend(free, direction, 1)) {
        return;
      }
    }
  }

  solver::Bias bias(int of_group) const {
    double sum = 0;
    int free = 0;
    for (Index i = 0; i < size(); ++i) {
      if (group(i) == of_group && can_rise(i) && can_fall(i)) {
        sum += residual[i];
        ++free;
      }
    }
    const auto [unused, low, high] = bias_interval(of_group);
    if (groups == 0 || free > 0 || low > high) {
      const double value = groups == 0 ? beta.sum() : free > 0 ? sum / free : (low + high) / 2;
      return {value, value, value};
    }
    if (std::isinf(low) || std::isinf(high)) {
      return {std::isfinite(low) ? low : std::isfinite(high) ? high : 0, low, high};
    }
    return {(low + high) / 2, low, high};
  }
};

std::optional<Status> reason_to_stop(const solver::SolveOptions& options, const Progress& progress) {
  if (options.progress && !options.progress(progress)) {
    return Status::interrupted;
  }
  if (progress.work.rounds >= options.max_rounds || std::chrono::steady_clock::now() >= options.deadline) {
    return Status::limit;
  }
  return std::nullopt;
}

/// Rounds of SMO, which finds the free variables, and Newton steps, which make them exact.
std::optional<Status> minimise(Dual& dual, const solver::SolveOptions& options, Work& work) {
  constexpr Index kStepsPerRound = 1000;
  constexpr int kPatience = 5;  // rounds that improve neither objective nor violation
  double best_objective = kInfinity;
  double best_violation = kInfinity;
  for (int idle = 0; idle < kPatience; ++work.rounds) {
    const double error = dual.refresh();
    const double violation = dual.violation();
    if (violation <= error) {
      break;
    }
    if (const auto stop = reason_to_stop(options, {"solving", dual.size(), violation, work})) {
      return stop;
    }
    const bool gained = dual.objective() < best_objective - error * dual.beta.cwiseAbs().maxCoeff();
    idle = gained || violation < best_violation / 2 ? 0 : idle + 1;
    best_objective = std::min(best_objective, dual.objective());
    best_violation = std::min(best_violation, violation);
    for (Index step = 0; step < kStepsPerRound && dual.smo_step(error); ++step) {
      ++work.smo_steps;
    }
    dual.newton_steps();
  }
  return std::nullopt;
}

}  // namespace

std::vector<double> kernel_matrix(const Kernel& kernel, const Matrix& left, const Matrix& right) {
  const std::size_t columns = std::max({left.columns(), right.columns(), std::size_t{1}});
  std::vector<Point> right_points;
  right_points.reserve(right.rows());
  for (std::size_t j = 0; j < right.rows(); ++j) {
    right_points.push_back(point(right, j, columns));
  }
  std::vector<double> values;
  for (std::size_t i = 0; i < left.rows(); ++i) {
    const Point x = point(left, i, columns);
    for (const Point& z : right_points) {
      values.push_back(kernel_value(kernel, x, z));
    }
  }
  return values;
}

solver::Solution solve(const Matrix& rows, const Kernel& kernel, const solver::DualProblem& problem,
                       const solver::SolveOptions& options) {
  const Index n = std::ssize(problem.variables);
  if (n == 0 || problem.variables.size() > kMaxVariables) {
    throw InvalidArgument(
        fmt::format("the reference solver keeps a full Gram matrix and takes 1 to {} rows, got {}: use the "
                    "device cpu or cuda",
                    kMaxVariables, n));
  }
  Dual dual{problem.variables, problem.groups, MatrixXd::Zero(n, n), VectorXd(n), VectorXd(n), VectorXd(n)};
  const std::size_t columns = std::max<std::size_t>(rows.columns(), 1);
  std::vector<Point> points;
  for (Index i = 0; i < n; ++i) {
    points.push_back(point(rows, static_cast<std::size_t>(dual.at(i).row), columns));
    dual.target[i] = dual.at(i).target;
    dual.beta[i] = dual.at(i).beta;
  }

  // Where the multipliers sum to 0, a linear kernel's w does not depend on the origin. Putting that on a
  // row keeps a large offset from swallowing the digits.
  Point origin(static_cast<Index>(columns));
  const bool linear = kernel.type == KernelType::linear;
  if (linear && dual.groups > 0 && std::abs(dual.beta.sum()) <= 1e-10 * dual.beta.cwiseAbs().sum()) {
    origin = points.front();
    for (Point& x : points) {
      x = x - origin;
    }
  }

  solver::Solution solution;
  std::optional<Status> stop;
  for (Index j = 0; j < n; ++j) {
    stop = stop ? stop : reason_to_stop(options, {"preparing", j, 0, solution.work});
    // After a stop, only the columns that the starting point's residuals need.
    for (Index i = 0; i < n && (!stop || dual.beta[j] != 0); ++i, ++solution.work.kernel_values) {
      const double value = kernel.type == KernelType::precomputed
                               ? points[i].coeff(dual.at(j).row)
                               : kernel_value(kernel, points[i], points[j]);
      dual.gram(i, j) = value + (dual.groups == 0 ? 1 : 0);
    }
  }
  if (!dual.gram.allFinite()) {
    throw InvalidArgument("kernel values overflow: scale the features, or lower gamma or the degree");
  }
  stop = stop ? stop : minimise(dual, options, solution.work);

  solution.error = dual.refresh();
  solution.violation = dual.violation();
  if (!(solution.violation + solution.error <= 2 * options.tolerance)) {
    solution.status = stop.value_or(Status::stalled);
  }
  if (solution.status == Status::stalled) {
    solution.message = fmt::format(
        "kernel values reach {:.3g}, a scale at which double precision cannot meet the tolerance: scale the "
        "features, or lower C",
        dual.gram.cwiseAbs().maxCoeff());
  }
  solution.objective = dual.objective();
  solution.quadratic =
      dual.beta.dot(dual.target - dual.residual) - (dual.groups == 0 ? std::pow(dual.beta.sum(), 2) : 0);
  solution.beta.assign(dual.beta.begin(), dual.beta.end());
  for (int g = 0; g < std::max(dual.groups, 1); ++g) {
    solution.bias[g] = dual.bias(g);
  }
  Point w(static_cast<Index>(columns));
  for (Index i = 0; i < n; ++i) {
    solution.margin_residual.push_back(dual.residual[i] -
                                       (dual.groups == 0 ? 0 : solution.bias[dual.group(i)].value));
    if (linear && dual.beta[i] != 0) {
      w = w + dual.beta[i] * points[i];
    }
  }
  for (Point::InnerIterator weight(w); weight; ++weight) {
    solution.weight_columns.push_back(static_cast<std::size_t>(weight.index()));
    solution.weights.push_back(weight.value());
  }
  for (int g = 0; g < dual.groups; ++g) {
    const auto [value, low, high] = solution.bias[g];
    const double shift = w.dot(origin);
    solution.bias[g] = {value - shift, low - shift, high - shift};
  }
  return solution;
}

}  // namespace softmargin::reference
