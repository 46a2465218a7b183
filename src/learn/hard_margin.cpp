// The hard margin, from the nearest points of the two classes' convex hulls:
//
//     minimise 1/2 |v|^2,  v = sum_i beta_i phi(x_i),  with beta summing to -1 and to +1 over the classes.
//
// At the distance delta = |v|, the classifier is w = 2 v / delta^2. Unlike the dual with an infinite C, this
// problem has a solution when the hulls meet, and that solution is the proof that they do.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>

#include <softmargin/train.hpp>

#include "data/mix.hpp"
#include "learn/formulations.hpp"

namespace softmargin::learn {
namespace {

using WeightedRows = std::vector<NotSeparable::WeightedRow>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string describe(const WeightedRows& rows) {
  constexpr std::size_t kMostNamed = 6;
  if (rows.size() == 1) {
    return fmt::format("row {}", rows[0].row + 1);
  }
  std::string text;
  for (std::size_t k = 0; k < std::min(rows.size(), kMostNamed); ++k) {
    text += fmt::format("{}{:.4g} x row {}", k == 0 ? "" : " + ", rows[k].weight, rows[k].row + 1);
  }
  return rows.size() > kMostNamed ? fmt::format("{} + {} more", text, rows.size() - kMostNamed) : text;
}

[[noreturn]] void refuse(const Sample& sample, std::span<const double> beta, double distance) {
  WeightedRows negative;
  WeightedRows positive;
  for (std::size_t i = 0; i < beta.size(); ++i) {
    if (beta[i] != 0) {
      (beta[i] > 0 ? positive : negative).push_back({sample.rows[i], std::abs(beta[i])});
    }
  }
  for (WeightedRows* rows : {&negative, &positive}) {
    std::stable_sort(rows->begin(), rows->end(), [](auto a, auto b) { return a.weight > b.weight; });
  }
  const std::string message = fmt::format(
      "the classes cannot be separated, so there is no hard margin: use a finite C. A weighted average of "
      "one "
      "class ({}) coincides with one of the other ({}), to within {:.1g}; rows count from 1",
      describe(negative), describe(positive), distance);
  throw NotSeparable(message, std::move(negative), std::move(positive), distance);
}

/// One row with both labels is the shortest proof, and one that descent finds only slowly.
void refuse_contradictions(const Matrix& rows, const Sample& sample) {
  const auto nonzeros = [&](std::size_t row) {
    std::vector<std::pair<std::size_t, double>> values;
    rows.for_each_value(row, [&](std::size_t column, double value) {
      if (value != 0) {
        values.emplace_back(column, value);
      }
    });
    return values;
  };
  std::unordered_map<std::uint64_t, std::size_t> first_with_hash(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (sample.weight(i) == 0) {
      continue;
    }
    std::uint64_t hash = 0;
    rows.for_each_value(sample.rows[i], [&](std::size_t column, double value) {
      hash += value == 0 ? 0 : mix_bits(std::bit_cast<std::uint64_t>(value) + kMixStep * column);
    });
    const std::size_t twin = first_with_hash.try_emplace(hash, i).first->second;
    if (sample.targets[twin] != sample.targets[i] &&
        nonzeros(sample.rows[twin]) == nonzeros(sample.rows[i])) {
      std::vector<double> beta(sample.size());
      beta[twin] = sample.targets[twin];
      beta[i] = sample.targets[i];
      refuse(sample, beta, 0);
    }
  }
}

solver::DualProblem hull_problem(const Sample& sample, std::span<const double> beta) {
  // The sums keep every weight within 1. A bound beyond that never binds, so every support vector is free.
  constexpr double kLoose = 2;
  solver::DualProblem problem{.groups = 2};
  problem.variables.reserve(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double bound = sample.weight(i) > 0 ? kLoose * sample.targets[i] : 0;
    problem.variables.push_back({.lower = std::min(bound, 0.0),
                                 .upper = std::max(bound, 0.0),
                                 .beta = beta[i],
                                 .row = static_cast<solver::Index>(sample.rows[i]),
                                 .group = static_cast<std::uint8_t>(sample.targets[i] > 0)});
  }
  return problem;
}

/// Multiplies v by 2 / delta^2, and puts the boundary halfway between the hulls.
solver::Solution rescaled(solver::Solution solution, const Sample& sample, double least_squared) {
  const std::vector<double>& signs = sample.targets;
  const double scale = 2 / std::max(solution.quadratic, least_squared);
  const double half_gap = (solution.bias[0].value - solution.bias[1].value) / 2;
  double floor = -kInfinity;
  double ceiling = kInfinity;
  for (std::size_t i = 0; i < signs.size(); ++i) {
    const double residual = signs[i] + scale * (solution.margin_residual[i] - signs[i] * half_gap);
    solution.margin_residual[i] = residual;
    solution.beta[i] *= scale;
    if (sample.weight(i) == 0) {
      continue;
    }
    floor = signs[i] > 0 || solution.beta[i] != 0 ? std::max(floor, residual) : floor;
    ceiling = signs[i] < 0 || solution.beta[i] != 0 ? std::min(ceiling, residual) : ceiling;
  }
  for (double& weight : solution.weights) {
    weight *= scale;
  }
  const double bias = scale * (solution.bias[1].value + half_gap);
  solution.bias = {solver::Bias{bias, bias, bias}};
  solution.quadratic *= scale * scale;
  solution.objective = solution.quadratic / 2 - 2 * scale;
  solution.violation = std::max(0.0, floor - ceiling);
  solution.error *= scale;
  return solution;
}

}  // namespace

solver::Solution solve_hard_margin(TrainingSet& set, const Sample& sample, SolveSettings settings) {
  refuse_contradictions(set.rows(), sample);
  const double tolerance = settings.tolerance;
  const double least_squared = kLeastSeparation * kLeastSeparation * set.radius_squared();

  solver::Solution solution{.beta = std::vector<double>(sample.size())};
  for (const int sign : {-1, 1}) {
    std::size_t first = 0;
    while (sample.targets[first] != sign || sample.weight(first) == 0) {
      ++first;
    }
    solution.beta[first] = sign;
  }
  // The tolerance that is needed depends on delta, so each stage sets the next one's. While the hulls may
  // still meet, a violation of delta^2 / 16 either proves a gap or shrinks delta^2 several times over.
  constexpr double kTightening = 16;
  Work work;
  for (settings.tolerance = set.radius_squared() / kTightening;; ++settings.id.stage) {
    settings.rounds_spent = work.rounds;
    solver::Solution stage = set.solve([&] { return hull_problem(sample, solution.beta); }, settings);
    work += stage.work;
    if (stage.status == Status::interrupted) {
      // Its delta is unknown, so the stage before it has to serve.
      const bool is_first = solution.margin_residual.empty();
      solution = is_first ? constant_solution(sample, BiasForm::free)
                          : rescaled(std::move(solution), sample, least_squared);
      solution.status = Status::interrupted;
      solution.message = std::move(stage.message);
      solution.violation = is_first ? 2 : solution.violation;
      solution.work = work;
      return solution;
    }
    solution = std::move(stage);
    solution.work = work;
    const double distance_squared = std::max(solution.quadratic, 0.0);
    const double doubt = solution.violation + solution.error;
    const double most_squared = distance_squared + 2 * solution.error;
    // Along v, the classes lie at least delta^2 minus both groups' violations apart.
    const bool has_gap = 4 * doubt <= distance_squared;
    if (most_squared <= least_squared || (solution.status == Status::stalled && !has_gap &&
                                          distance_squared <= least_squared + 2 * solution.error)) {
      refuse(sample, solution.beta, std::sqrt(most_squared));
    }
    // Rescaling multiplies the sum of both groups' violations by 2 / delta^2.
    const double needed = tolerance * distance_squared / 4;
    if (has_gap && solution.violation <= needed && doubt <= 2 * needed) {
      solution.status = Status::converged;
      solution.message.clear();
      break;
    }
    if (solution.status != Status::converged) {
      break;
    }
    const double next = has_gap ? 0.9 * needed : std::max(distance_squared, least_squared) / kTightening;
    settings.tolerance = std::min(next, settings.tolerance / 2);
  }
  return rescaled(std::move(solution), sample, least_squared);
}

}  // namespace softmargin::learn
