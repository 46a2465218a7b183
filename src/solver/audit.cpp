#include "solver/audit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "data/parallel.hpp"
#include "solver/hash.hpp"
#include "solver/kernel_sums.hpp"
#include "solver/row_algebra.hpp"

namespace softmargin::solver {
namespace {

std::vector<Index> choose_positions(Backend& level, std::size_t count) {
  const Index size = level.size();
  std::vector<Index> positions = {0, size - 1};
  const auto width = static_cast<Index>(std::bit_ceil(blocks_of(size, count / 4)));
  for (const auto& [rise, fall] : level.select(width).buckets) {
    positions.insert(positions.end(), {rise.position, fall.position});
  }
  std::erase(positions, kNone);
  constexpr Index kTile = 128;
  for (std::uint64_t k = 0; positions.size() < count; ++k) {
    const auto position = static_cast<Index>(hash(k) % size);
    const Index edge = position / kTile * kTile;
    positions.push_back(k % 4 == 0 ? edge : k % 4 == 1 ? std::max(edge - 1, 0) : position);
  }
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

}  // namespace

std::vector<double> negated_sums(const Encoding& encoding, std::span<const Index> rows,
                                 std::span<const Move> support) {
  if (RemoteRows* remote = encoding.remote()) {
    return remote->negated_sums(rows, support);
  }
  std::vector<double> sums(rows.size());
  if (encoding.kernel().type == KernelType::linear) {
    subtract_dots(encoding, rows, combine_rows(encoding, support), sums.data());
    return sums;
  }
  if (encoding.kernel().type == KernelType::precomputed) {
    std::vector<double> values(encoding.features());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      encoding.read(rows[k], values.data());
      for (const Move& move : support) {
        sums[k] -= move.delta * values[move.row];
      }
    }
    return sums;
  }
  std::vector<Index> vector_rows;
  std::vector<double> weights;
  for (const Move& move : support) {
    vector_rows.push_back(move.row);
    weights.push_back(-move.delta);
  }
  return exact_kernel_sums(KernelExpansion{encoding.kernel(), encoding.take(vector_rows), weights},
                           encoding.take(rows));
}

double measure_drift(Backend& level, const Encoding& encoding, std::span<const Move> support,
                     std::size_t count) {
  if (level.size() == 0) {
    return 0;
  }
  const std::vector<Variable> variables = level.fetch(choose_positions(level, count));
  std::vector<Index> rows;
  std::ranges::transform(variables, std::back_inserter(rows), &Variable::row);
  const std::vector<double> sums = negated_sums(encoding, rows, support);
  double drift = 0;
  for (std::size_t k = 0; k < variables.size(); ++k) {
    const double difference = std::abs(variables[k].target + sums[k] - variables[k].residual);
    drift = std::isnan(difference) ? std::numeric_limits<double>::infinity() : std::max(drift, difference);
  }
  return drift;
}

}  // namespace softmargin::solver
