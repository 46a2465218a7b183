#include "learn/scaled_rows.hpp"

#include <array>
#include <cmath>

#include <softmargin/errors.hpp>

#include "data/parallel.hpp"
#include "data/shared_scaling.hpp"

namespace softmargin::learn {
namespace {

/// The variance of all values, zeros included, in one pass whose blocks do not depend on the threads.
double variance(const Matrix& rows, const Peers& peers) {
  // Measuring from one of the values keeps the digits, and gives exactly 0 if all are the same.
  double origin = rows.rows() > 0 ? 0 : -HUGE_VAL;
  if (rows.rows() > 0) {
    rows.for_each_value(0, [&](std::size_t column, double value) { origin = column == 0 ? value : origin; });
  }
  origin = peers.largest(origin);

  const std::size_t block = block_for(rows.stored_values() / std::max<std::size_t>(1, rows.rows()));
  std::vector<std::pair<double, double>> moments(blocks_of(rows.rows(), block));
  for_each_block(rows.rows(), block, [&](std::size_t first, std::size_t last) {
    double sum = 0;
    double squares = 0;
    for (std::size_t row = first; row < last; ++row) {
      rows.for_each_value(row, [&](std::size_t /*column*/, double value) {
        sum += value - origin;
        squares += (value - origin) * (value - origin);
      });
    }
    moments[first / block] = {sum, squares};
  });

  const double values = static_cast<double>(rows.rows()) * static_cast<double>(rows.columns());
  const double zeros = values - static_cast<double>(rows.stored_values());
  std::array totals{values, -zeros * origin, zeros * origin * origin};
  auto& [count, sum, squares] = totals;
  for (const auto& [block_sum, block_squares] : moments) {
    sum += block_sum;
    squares += block_squares;
  }
  peers.sum(totals);
  return squares / count - (sum / count) * (sum / count);
}

}  // namespace

double settle_gamma(const Matrix& rows, const TrainOptions& options, const Peers& peers) {
  if (const double* number = std::get_if<double>(&options.gamma)) {
    return *number;
  }
  if (options.kernel == KernelType::linear || options.kernel == KernelType::precomputed ||
      rows.columns() == 0) {
    return 1;
  }
  const auto features = static_cast<double>(rows.columns());
  if (std::get<GammaRule>(options.gamma) == GammaRule::automatic) {
    return 1 / features;
  }
  const double spread = options.scale == ScaleMethod::none ? variance(rows, peers)
                                                           : variance_once_scaled(rows, options.scale, peers);
  const double gamma = spread <= 0 ? 1 : 1 / (features * spread);
  if (!(gamma > 0 && std::isfinite(gamma))) {
    throw InvalidArgument(
        "gamma cannot be set from the variance of the features, which is out of range: scale them");
  }
  return gamma;
}

ScaledRows::ScaledRows(const Matrix& unscaled, std::span<const std::size_t> basis,
                       const TrainOptions& options, const Peers& peers)
    : centres_linear(options.kernel == KernelType::linear && options.bias == BiasForm::free &&
                     options.type != ModelType::one_class) {
  const bool needs_statistics =
      options.scale != ScaleMethod::none ||
      (options.gamma == decltype(options.gamma)(GammaRule::scale) && options.kernel != KernelType::linear &&
       options.kernel != KernelType::precomputed);
  const Matrix measured =
      needs_statistics && basis.size() < unscaled.rows() ? unscaled.take(basis) : unscaled;
  scaling = fit_scaling(measured, options.scale, !centres_linear && options.kernel != KernelType::rbf, peers);
  rows = scaling.apply(unscaled);
  kernel = {options.kernel, settle_gamma(measured, options, peers), options.coef0, options.degree};
}

}  // namespace softmargin::learn
