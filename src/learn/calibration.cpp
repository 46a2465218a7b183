#include "learn/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "learn/folds.hpp"
#include "learn/probability.hpp"

namespace softmargin::learn {
namespace {

/// The margin residual of each row, from a fit on the other folds. Empty if one was cut short.
std::vector<double> held_out_residuals(TrainingSet& set, const Sample& sample, const TrainOptions& options,
                                       SolveSettings settings, SampleFit& whole) {
  const auto folds = assign_folds(sample.targets, kCalibrationFolds, options.seed);
  std::vector<double> residuals(sample.size());
  Sample rest = sample;
  rest.weights.resize(sample.size());
  settings.one_of_many = true;
  for (std::size_t fold = 0; fold < kCalibrationFolds; ++fold) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      rest.weights[i] = folds[i] == fold ? 0 : sample.weight(i);
    }
    settings.id.fold = fold + 1;
    SampleFit fit = fit_sample(set, rest, options, settings);
    whole.work += fit.work;
    if (fit.status > whole.status) {
      whole.status = fit.status;
      whole.message = std::move(fit.message);
    }
    if (fit.status == Status::interrupted || fit.status == Status::limit) {
      return {};
    }
    for (std::size_t i = 0; i < sample.size(); ++i) {
      residuals[i] = folds[i] == fold ? fit.margin_residual[i] : residuals[i];
    }
  }
  return residuals;
}

}  // namespace

Calibration calibrate(TrainingSet& set, const Sample& sample, std::span<const double> row_weights,
                      const TrainOptions& options, SolveSettings settings, SampleFit& fit) {
  // An interrupted fit knows no decision values, and gets the calibration of rows that lie on their margins.
  std::vector<double> own = fit.margin_residual;
  std::ranges::replace_if(own, [](double residual) { return std::isnan(residual); }, 0);
  const auto values_of = [&](std::vector<double> residuals) {
    std::ranges::transform(sample.targets, residuals, residuals.begin(), std::minus<>());
    return residuals;
  };
  if (options.type == ModelType::one_class) {
    return {.density_marks = fit_density_marks(values_of(std::move(own)))};
  }

  // Class weights move the boundary, and leave the probabilities those of the data.
  std::vector<double> weights(sample.size(), 1);
  for (std::size_t i = 0; i < sample.size() && !row_weights.empty(); ++i) {
    weights[i] = row_weights[sample.rows[i]];
  }
  // With too few rows for each fold to have some, held-out values are noise, and the fit's own serve better.
  const auto positives = static_cast<std::size_t>(std::ranges::count(sample.targets, 1.0));
  const std::size_t fewest =
      is_regression(options.type) ? sample.size() : std::min(positives, sample.size() - positives);
  const std::vector<double> held_out = fewest >= kCalibrationFolds && fit.status != Status::interrupted
                                           ? held_out_residuals(set, sample, options, settings, fit)
                                           : std::vector<double>();
  const std::vector<double>& residuals = held_out.empty() ? own : held_out;
  if (is_regression(options.type)) {
    return {.noise_scale = fit_noise_scale(residuals, weights)};
  }
  return {.sigmoids = {fit_sigmoid(values_of(residuals), sample.targets, weights)}};
}

}  // namespace softmargin::learn
