#include "solver/grid.hpp"

#include <algorithm>
#include <cmath>

#include "data/parallel.hpp"

namespace softmargin::solver {
namespace {

constexpr int kMostSteps = 255;
constexpr Index kMostFeatures = std::numeric_limits<std::int32_t>::max() / (kMostSteps * kMostSteps);
constexpr double kPrintedError = 2e-6;  // of six significant digits, relative to the grid's span
constexpr double kRounder = 0x1.8p52;   // adding and subtracting it rounds to a whole number

/// The fewest steps into which `span` divides so that a sample of the values lies on them, or 0.
int count_steps(const Encoding& encoding, std::span<const double> origin, double span, const Peers& peers) {
  constexpr std::size_t kSampleRows = 64;
  const std::size_t features = origin.size();
  std::vector<double> sample = sample_rows(encoding, kSampleRows, peers);
  for (std::size_t k = 0; k < kSampleRows; ++k) {
    double* values = &sample[k * features];
    std::transform(values, values + features, origin.begin(), values, std::minus<>());
  }
  for (int steps = 1; steps <= kMostSteps; ++steps) {
    if (std::all_of(sample.begin(), sample.end(), [&](double value) {
          const double place = value / span * steps;
          return std::abs(place - (place + kRounder - kRounder)) <= kPrintedError * steps;
        })) {
      return steps;
    }
  }
  return 0;
}

}  // namespace

double place_on_grid(const Encoding& encoding, GridRows& grid, Index first_row, Index last_row) {
  const std::size_t features = grid.origin.size();
  const std::size_t block = 4 * block_for(features);
  std::vector<double> residuals(blocks_of(last_row - first_row, block) + 1);
  for_each_block(last_row - first_row, block, [&](std::size_t first, std::size_t last) {
    std::vector<double> scratch(2 * features);
    double* __restrict values = scratch.data();
    double* __restrict farthest = values + features;
    const double* __restrict start = grid.origin.data();
    const double per_step = 1 / grid.step;
    for (std::size_t row = first_row + first; row < first_row + last; ++row) {
      encoding.read(static_cast<Index>(row), values);
      std::uint8_t* __restrict bytes = &grid.bytes[row * grid.stride];
      for (std::size_t f = 0, count = features; f < count; ++f) {
        const double place = (values[f] - start[f]) * per_step;
        const double point = place + kRounder - kRounder;
        const double distance = std::abs(place - point);
        farthest[f] = distance > farthest[f] ? distance : farthest[f];
        bytes[f] = static_cast<std::uint8_t>(static_cast<int>(point));
      }
      std::fill(bytes + features, bytes + grid.stride, 0);
    }
    residuals[first / block] = *std::max_element(farthest, farthest + features) * grid.step;
  });
  return *std::max_element(residuals.begin(), residuals.end());
}

std::optional<GridRows> find_grid(const Encoding& encoding, std::span<const ColumnRange> ranges,
                                  const Peers& peers) {
  // Only an RBF may shift each feature to start at 0.
  const bool shifts = encoding.kernel().type == KernelType::rbf;
  const std::size_t features = ranges.size();
  std::vector<double> origin(features);
  double span = 0;
  for (std::size_t f = 0; f < features; ++f) {
    if (!shifts && ranges[f].low < 0) {
      return std::nullopt;
    }
    origin[f] = shifts ? ranges[f].low - encoding.centre()[f] : 0;
    span = std::max(span, ranges[f].high - (shifts ? ranges[f].low : 0));
  }
  if (!(span > 0 && std::isfinite(span)) || encoding.features() > kMostFeatures) {
    return std::nullopt;
  }
  const int steps = count_steps(encoding, origin, span, peers);
  // A feature that varies by less than a step would round to a constant.
  if (steps == 0 || std::ranges::any_of(ranges, [&](const ColumnRange& range) {
        return range.high > range.low && range.high - range.low < span / steps / 2;
      })) {
    return std::nullopt;
  }

  GridRows grid{.step = span / steps, .stride = blocks_of(features, 16) * 16, .origin = std::move(origin)};
  grid.bytes.resize(grid.stride * encoding.rows());
  grid.residual = peers.largest(place_on_grid(encoding, grid, 0, encoding.rows()));
  if (grid.residual > kPrintedError * span) {
    return std::nullopt;
  }
  return grid;
}

}  // namespace softmargin::solver
