// With w_i a row's weight, W their sum, and y_i its target:
//
//     type         variables for each row            targets         sums
//     C-SVC        y beta in [0, C w]                y               0
//     nu-SVC       y beta in [0, w]                  0               +-nu W / 2 for each class
//     epsilon-SVR  one in [0, C w], one in [-C w, 0] y -+ epsilon    0
//     nu-SVR       the same                          y               +-C nu W / 2 for each kind
//     one-class    beta in [0, w]                    0               nu W

#include "learn/formulations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/buffer.hpp"
#include "data/parallel.hpp"

namespace softmargin::learn {
namespace {

using solver::DualProblem;
using solver::Variable;

// Past this ratio between two values of C, undoing the old support vectors costs more than a fresh start.
constexpr double kFarthestNeighbour = 5;

/// The total weight of the rows with a negative target, and of the others.
std::array<double, 2> side_weights(const Sample& sample) {
  std::array<double, 2> sums = {};
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sums[sample.targets[i] < 0 ? 0 : 1] += sample.weight(i);
  }
  return sums;
}

double total_weight(const Sample& sample) {
  const auto [negative, positive] = side_weights(sample);
  return negative + positive;
}

/// Where all targets are 0, residuals shrink with the weights, and the tolerance must follow.
SolveSettings in_units_of_weight(SolveSettings settings, const Sample& sample) {
  settings.tolerance *= std::min(1.0, total_weight(sample) / static_cast<double>(sample.size()));
  return settings;
}

/// A variable between 0 and `bound`, which has either sign.
Variable variable_to(double bound, double target, std::size_t row, bool in_second_group = false) {
  return {.lower = std::min(bound, 0.0),
          .upper = std::max(bound, 0.0),
          .target = target,
          .row = static_cast<solver::Index>(row),
          .group = static_cast<std::uint8_t>(in_second_group)};
}

template <class Make>
std::vector<Variable> make_variables(std::size_t count, const Make& make) {
  auto variables = large_vector<Variable>(count);
  for_each_block(count, block_for(4), [&](std::size_t first, std::size_t last) {
    for (std::size_t k = first; k < last; ++k) {
      variables[k] = make(k);
    }
  });
  return variables;
}

/// Moves variables of a group to their bounds until their magnitudes add up to `total`. It strides through
/// them, so that sorted rows give as good a start as shuffled ones.
void fill_group(std::span<Variable> variables, int group, double total) {
  constexpr double kGoldenSection = 0.618034;
  auto stride = static_cast<std::size_t>(kGoldenSection * static_cast<double>(variables.size()));
  while (std::gcd(stride, variables.size()) != 1) {
    ++stride;
  }
  const double dust = 1e-14 * total;
  for (std::size_t k = 0, at = 0; k < variables.size() && total > dust; ++k) {
    if (Variable& variable = variables[at]; variable.group == group) {
      const double room = variable.upper - variable.lower;
      const double amount = room <= total + dust ? room : total;
      variable.beta = variable.upper > 0 ? amount : 0 - amount;
      total -= amount;
    }
    at = (at + stride) % variables.size();
  }
}

/// With no multiplier at its bound, the neighbour's solution is this one's. Otherwise all grow with C, which
/// keeps the bounded ones bounded and the sum at 0, and takes less work than moving only some of them.
void start_from(const WarmStart& start, const Sample& sample, double c, DualProblem& problem) {
  std::vector<Variable>& variables = problem.variables;
  const auto is_at_bound = [&](std::size_t i) {
    return start.beta[i] != 0 && std::abs(start.beta[i]) == start.c * sample.weight(i);
  };
  bool is_bounded = false;
  for (std::size_t i = 0; i < start.beta.size() && !is_bounded; ++i) {
    is_bounded = is_at_bound(i);
  }
  if (start.beta.empty() || (is_bounded && c > kFarthestNeighbour * start.c)) {
    return;
  }
  const double growth = is_bounded ? c / start.c : 1;
  if (!start.values.empty()) {
    problem.residual_error = growth * start.error;
  }
  for (std::size_t k = 0; k < variables.size(); ++k) {
    const std::size_t i = k % sample.size();
    const double beta =
        is_at_bound(i) ? std::copysign(c * sample.weight(i), start.beta[i]) : growth * start.beta[i];
    variables[k].beta = std::clamp(beta, variables[k].lower, variables[k].upper);
    variables[k].residual =
        start.values.empty() ? 0 : variables[k].target - growth * (start.values[i] - start.bias);
  }
}

DualProblem classification_problem(const Sample& sample, const TrainOptions& options,
                                   const WarmStart& start) {
  const bool is_nu = options.type == ModelType::nu_svc;
  DualProblem problem{.groups = is_nu ? 2 : options.bias == BiasForm::free ? 1 : 0};
  problem.variables = make_variables(sample.size(), [&](std::size_t i) {
    const double y = sample.targets[i];
    return is_nu ? variable_to(y * sample.weight(i), 0, sample.rows[i], y > 0)
                 : variable_to(y * options.c * sample.weight(i), y, sample.rows[i]);
  });
  if (is_nu) {
    const double half = std::min(options.nu, largest_nu(sample)) * total_weight(sample) / 2;
    fill_group(problem.variables, 0, half);
    fill_group(problem.variables, 1, half);
  } else {
    start_from(start, sample, options.c, problem);
  }
  return problem;
}

/// The variables that push f down come first, then those that push it up.
DualProblem regression_problem(const Sample& sample, const TrainOptions& options, const WarmStart& start) {
  const bool is_nu = options.type == ModelType::nu_svr;
  DualProblem problem{.groups = is_nu ? 2 : options.bias == BiasForm::free ? 1 : 0};
  problem.variables = make_variables(2 * sample.size(), [&](std::size_t k) {
    const double sign = k < sample.size() ? -1 : 1;
    const std::size_t i = sign < 0 ? k : k - sample.size();
    return variable_to(sign * options.c * sample.weight(i),
                       sample.targets[i] - (is_nu ? 0 : sign * options.epsilon), sample.rows[i],
                       is_nu && sign > 0);
  });
  if (is_nu) {  // on the same rows, so that they cancel
    const double half = options.c * options.nu * total_weight(sample) / 2;
    fill_group(std::span(problem.variables).first(sample.size()), 0, half);
    fill_group(std::span(problem.variables).last(sample.size()), 1, half);
  } else {
    start_from(start, sample, options.c, problem);
  }
  return problem;
}

DualProblem one_class_problem(const Sample& sample, double nu) {
  DualProblem problem{make_variables(
      sample.size(), [&](std::size_t i) { return variable_to(sample.weight(i), 0, sample.rows[i]); })};
  fill_group(problem.variables, 0, nu * total_weight(sample));
  return problem;
}

/// Replaces the biases of two groups by their mean. Returns half of the second's lead.
double join_biases(solver::Solution& solution) {
  const auto [first, second] = solution.bias;
  solution.bias = {solver::Bias{(first.value + second.value) / 2, (first.low + second.low) / 2,
                                (first.high + second.high) / 2}};
  return (second.value - first.value) / 2;
}

/// The classes' margins lie at -r and r. Dividing by r puts them at -1 and 1, as C-SVC with C = 1 / r does.
void rescale_nu_svc(SampleFit& fit, const Sample& sample, double nu) {
  const double r = -join_biases(fit);
  const bool has_margin = r > (std::isnan(fit.error) ? 0 : 2 * fit.error);
  // A margin within the violation says nothing of which side a row is on.
  if ((!has_margin || r <= fit.violation) && fit.status == Status::converged) {
    fit.status = Status::stalled;
    fit.message = fmt::format("at nu = {} the classes overlap so much that no margin is left{}: raise nu", nu,
                              has_margin ? " beyond the tolerance" : "");
  }
  fit.c = has_margin ? 1 / r : 1;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    fit.beta[i] *= fit.c;
    fit.margin_residual[i] = sample.targets[i] + fit.c * (fit.margin_residual[i] - sample.targets[i] * r);
  }
  for (double& weight : fit.weights) {
    weight *= fit.c;
  }
  const auto [value, low, high] = fit.bias[0];
  fit.bias[0] = {fit.c * value, fit.c * low, fit.c * high};
  fit.quadratic *= fit.c * fit.c;
  fit.objective *= fit.c * fit.c;
  fit.error *= fit.c;
}

void join_regression_variables(SampleFit& fit, std::size_t rows, const TrainOptions& options) {
  fit.epsilon = options.type == ModelType::nu_svr ? join_biases(fit) : options.epsilon;
  for (std::size_t i = 0; i < rows; ++i) {
    fit.beta[i] += fit.beta[rows + i];
    fit.margin_residual[i] -= fit.epsilon;
  }
  fit.beta.resize(rows);
  fit.margin_residual.resize(rows);
}

/// The nu forms add a term for the width of their margin or tube, which is a variable of their primal.
double primal_of(const SampleFit& fit, const Sample& sample, const TrainOptions& options,
                 const Kernel& kernel) {
  double twice_slack = 0;  // max(0, x) is (x + |x|) / 2, with no branch
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double residual = fit.margin_residual[i];
    const double excess = is_classifier(options.type)   ? sample.targets[i] * residual
                          : is_regression(options.type) ? std::abs(residual) - fit.epsilon
                                                        : residual;
    twice_slack += sample.weight(i) * (excess + std::abs(excess));
  }
  const double width = options.type == ModelType::nu_svc      ? -1
                       : options.type == ModelType::nu_svr    ? fit.epsilon
                       : options.type == ModelType::one_class ? fit.bias[0].value
                                                              : 0;
  return primal_objective(fit.c, options.bias, squared_norm(kernel, fit.quadratic), fit.bias[0].value,
                          twice_slack / 2 + (width == 0 ? 0 : width * options.nu * total_weight(sample)));
}

}  // namespace

double largest_nu(const Sample& sample) {
  const auto [negative, positive] = side_weights(sample);
  return negative > 0 && positive > 0 ? 2 * std::min(negative, positive) / (negative + positive) : 1;
}

solver::Solution constant_solution(const Sample& sample, BiasForm form) {
  const auto [negative, positive] = side_weights(sample);
  // Weights such as those of `balanced` tie only to rounding.
  const double lead = std::abs(positive - negative) <= 1e-12 * positive ? 0 : positive - negative;
  solver::Solution solution;
  if (form == BiasForm::free) {
    const double bias = lead > 0 ? 1 : lead < 0 ? -1 : 0;
    solution.bias[0] = {bias, lead > 0 ? 1.0 : -1.0, lead < 0 ? -1.0 : 1.0};
  }
  solution.beta.resize(sample.size());
  for (const double y : sample.targets) {
    solution.margin_residual.push_back(y - solution.bias[0].value);
  }
  return solution;
}

SampleFit fit_sample(TrainingSet& set, const Sample& sample, const TrainOptions& options,
                     const SolveSettings& settings, const WarmStart& start) {
  SampleFit fit;
  fit.c = options.type == ModelType::one_class || options.type == ModelType::nu_svc ? 1 : options.c;
  solver::Solution& solution = fit;
  if (is_regression(options.type)) {
    solution = set.solve([&] { return regression_problem(sample, options, start); }, settings);
    join_regression_variables(fit, sample.size(), options);
  } else if (options.type == ModelType::one_class) {
    solution = set.solve([&] { return one_class_problem(sample, options.nu); },
                         in_units_of_weight(settings, sample));
  } else if (const auto sides = side_weights(sample); sides[0] == 0 || sides[1] == 0) {
    solution = constant_solution(sample, BiasForm::free);
    return fit;
  } else if (fit.c == 0) {
    solution = constant_solution(sample, options.bias);
  } else if (std::isinf(fit.c)) {
    solution = solve_hard_margin(set, sample, settings);
  } else if (options.type == ModelType::nu_svc) {
    solution = set.solve([&] { return classification_problem(sample, options, start); },
                         in_units_of_weight(settings, sample));
    rescale_nu_svc(fit, sample, options.nu);
  } else {
    solution = set.solve([&] { return classification_problem(sample, options, start); }, settings);
  }
  fit.primal_objective = primal_of(fit, sample, options, set.kernel());
  return fit;
}

double squared_norm(const Kernel& kernel, double quadratic) {
  if (!(quadratic < 0)) {
    return quadratic + 0.0;  // -0 becomes 0
  }
  return is_positive_semidefinite(kernel.type, kernel.degree, kernel.coef0)
             ? 0
             : std::numeric_limits<double>::quiet_NaN();
}

double primal_objective(double c, BiasForm form, double norm_squared, double bias, double total_slack) {
  const double penalty = form == BiasForm::penalised ? bias * bias : 0;
  return (norm_squared + penalty) / 2 + (std::isinf(c) ? 0 : c * total_slack);
}

}  // namespace softmargin::learn
