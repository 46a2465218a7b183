#include "solver/report.hpp"

#include "data/parallel.hpp"
#include "solver/batches.hpp"
#include "solver/levels.hpp"
#include "solver/row_algebra.hpp"
#include "solver/subproblem.hpp"

namespace softmargin::solver {
namespace {

/// For the linear kernel: w, and the biases moved from the centred rows to the source's.
void add_weights(Solution& solution, const Encoding& encoding, std::span<const Move> support) {
  if (encoding.kernel().type != KernelType::linear || encoding.source().columns() == 0) {
    return;
  }
  RemoteRows* remote = encoding.remote();
  solution.weights = remote != nullptr ? remote->combine_rows(support) : combine_rows(encoding, support);
  solution.weight_columns.assign(encoding.source_columns().begin(), encoding.source_columns().end());
  const double shift =
      std::inner_product(solution.weights.begin(), solution.weights.end(), encoding.centre().begin(), 0.0);
  for (Bias& bias : solution.bias) {
    bias = {bias.value - shift, bias.low - shift, bias.high - shift};
  }
}

}  // namespace

Solution read_solution(Backend& root, const Encoding& encoding, int groups,
                       std::span<const Variable> rechecked) {
  Solution solution;
  solution.beta = large_vector<double>(root.size());
  solution.margin_residual = large_vector<double>(root.size());
  std::vector<std::uint8_t> group_of(root.size());
  GroupExtremes extremes;
  std::array<double, kMaxGroups> free_sums = {};
  std::array<double, kMaxGroups> free_counts = {};
  double sum = 0;
  double linear = 0;
  for_each_batch(root, [&](Index start, std::span<Variable> batch) {
    for (; !rechecked.empty() && rechecked.front().origin - start < std::ssize(batch);
         rechecked = rechecked.subspan(1)) {
      batch[rechecked.front().origin - start].residual = rechecked.front().residual;
    }
    // The order is scattered, so the writes are shared out, and those of zeros are worth sparing.
    for_each_block(batch.size(), block_for(16), [&](std::size_t first, std::size_t last) {
      for (const Variable& variable : batch.subspan(first, last - first)) {
        solution.margin_residual[variable.origin] = variable.residual;
        if (variable.beta != 0 || variable.group != 0) {
          solution.beta[variable.origin] = variable.beta;
          group_of[variable.origin] = variable.group;
        }
      }
    });
    for (const Variable& variable : batch) {
      extremes[variable.group].add(variable);
      if (variable.is_free()) {
        free_sums[variable.group] += variable.residual;
        free_counts[variable.group] += 1;
      }
      sum += variable.beta;
      linear += variable.beta * variable.target;
      solution.quadratic += variable.beta * (variable.target - variable.residual);
    }
  });

  for (int group = 0; group < groups; ++group) {
    const auto& [highest, lowest] = extremes[group];
    const double value =
        free_counts[group] > 0 ? free_sums[group] / free_counts[group] : extremes[group].middle();
    solution.bias[group] =
        free_counts[group] > 0 || highest > lowest ? Bias{value, value, value} : Bias{value, highest, lowest};
  }
  solution.objective = solution.quadratic / 2 - linear;
  if (groups == 0) {
    solution.bias[0] = {sum, sum, sum};
    solution.objective += sum * sum / 2;
    extremes[0] = {std::max(extremes[0].highest, sum), std::min(extremes[0].lowest, sum)};
  }
  solution.violation = violation(extremes);
  for (std::size_t k = 0; k < group_of.size(); ++k) {
    solution.margin_residual[k] -= solution.bias[group_of[k]].value;
  }
  if (encoding.kernel().type == KernelType::linear) {
    add_weights(solution, encoding, root.changes());
  }
  return solution;
}

Solution read_interrupted(Backend& root, const Encoding& encoding, std::span<const Move> unapplied,
                          const std::array<double, kMaxGroups>& biases) {
  constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
  Solution solution{.beta = std::vector<double>(root.size()),
                    .margin_residual = std::vector<double>(root.size(), kUnknown),
                    .bias = {{{biases[0], biases[0], biases[0]}, {biases[1], biases[1], biases[1]}}},
                    .quadratic = kUnknown,
                    .objective = kUnknown,
                    .violation = kUnknown,
                    .error = kUnknown};
  const std::vector<Move> support = changes_with(root, unapplied);
  for (const Move& move : support) {
    solution.beta[move.position] = move.beta;
  }
  add_weights(solution, encoding, support);
  return solution;
}

}  // namespace softmargin::solver
