#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>

#include <softmargin/errors.hpp>
#include <softmargin/train.hpp>

#include "data/parallel.hpp"
#include "data/threads.hpp"
#include "learn/classes.hpp"
#include "learn/decision_values.hpp"
#include "learn/probability.hpp"

namespace softmargin {
namespace {

void require(bool holds, std::string_view rule) {
  if (!holds) {
    throw InvalidArgument(fmt::format("the model is inconsistent: {}", rule));
  }
}

template <class Value>
bool rises(const std::vector<Value>& values) {
  return std::adjacent_find(values.begin(), values.end(), std::greater_equal<>()) == values.end();
}

bool rises_below(const std::vector<std::int64_t>& indices, std::size_t end) {
  return rises(indices) &&
         (indices.empty() || (indices.front() >= 0 && static_cast<std::size_t>(indices.back()) < end));
}

void check_function(const ModelParts& parts, const DecisionFunction& function) {
  const auto& coefficients = function.coefficients;
  require(!is_classifier(parts.type) ||
              (function.negative < parts.classes.size() && function.positive < parts.classes.size() &&
               function.negative != function.positive),
          "a decision function must name two of the classes");
  require(rises_below(function.support, parts.support_vectors.rows()),
          "support indices must rise and stay below the number of support vectors");
  require(
      coefficients.size() == function.support.size() &&
          std::all_of(coefficients.begin(), coefficients.end(), [](double x) { return std::isfinite(x); }),
      "each support vector needs one finite coefficient");
  require(std::isfinite(function.bias) && !std::isnan(function.bias_low) && !std::isnan(function.bias_high),
          "the bias must be finite");
  require(function.weights.rows() <= (parts.kernel.type == KernelType::linear ? 1U : 0U) &&
              function.weights.columns() <= parts.features,
          "weights must be one row over the features, and need the linear kernel");
}

void check_classes(const ModelParts& parts) {
  parts.classes.check();
  const std::size_t classes = parts.classes.size();
  if (!is_classifier(parts.type)) {
    require(classes == 0 && parts.weightless_classes.empty() && parts.functions.size() == 1,
            "regression and one-class have no classes, and one decision function");
    return;
  }
  require(classes >= 2 && rises(parts.classes.values), "it needs at least two classes, distinct and sorted");
  require(rises_below(parts.weightless_classes, classes) && parts.weightless_classes.size() < classes,
          "the weightless classes must be some of the classes, in rising order");
  constexpr std::string_view kPairRule = "each pair of classes needs one decision function";
  require(parts.functions.size() == learn::pairs_of(classes), kPairRule);
  std::vector<bool> is_seen(parts.functions.size());
  for (const DecisionFunction& function : parts.functions) {
    const auto [low, high] = std::minmax(function.negative, function.positive);
    require(!is_seen[learn::pairs_of(high) + low], kPairRule);
    is_seen[learn::pairs_of(high) + low] = true;
  }
}

void check_calibration(const ModelParts& parts, const Calibration& calibration) {
  const auto& [sigmoids, noise_scale, marks] = calibration;
  require(
      sigmoids.size() == (is_classifier(parts.type) ? parts.functions.size() : 0) &&
          std::ranges::all_of(sigmoids, [](Sigmoid s) { return std::isfinite(s.a) && std::isfinite(s.b); }),
      "each pair of classes needs one finite sigmoid");
  require(noise_scale >= 0 && std::isfinite(noise_scale), "the noise scale must be finite and 0 or more");
  require(marks.size() == (parts.type == ModelType::one_class ? learn::kDensityMarks : 0) &&
              std::ranges::all_of(marks, [](double x) { return std::isfinite(x); }) &&
              std::ranges::is_sorted(marks),
          "one-class probabilities need ten finite marks, in order");
}

void check_provenance(const ModelParts& parts, const Provenance& provenance) {
  check_options(provenance.options);
  require(provenance.support_rows.size() == parts.support_vectors.rows() &&
              rises_below(provenance.support_rows, provenance.summary.rows),
          "each support vector needs its own row of the training data, in rising order");
  require(provenance.summary.functions.size() == parts.functions.size(),
          "each decision function needs a summary");
  require(provenance.class_weights.size() == parts.classes.size() &&
              std::ranges::all_of(provenance.class_weights, [](double x) { return x >= 0; }),
          "each class needs a weight of 0 or more");
}

void check_parts(const ModelParts& parts) {
  const auto& [type, gamma, coef0, degree] = parts.kernel;
  require(gamma >= 0 && std::isfinite(gamma) && std::isfinite(coef0) && degree >= 0,
          "gamma, coef0 and the degree must be finite, and gamma and the degree not negative");
  parts.schema.check(parts.features);
  parts.scaling.check();
  require(parts.scaling.method == ScaleMethod::none || parts.scaling.features == parts.features,
          "the scaling must cover the features");
  require(parts.support_vectors.columns() <= parts.features, "support vectors are wider than the features");
  for (const DecisionFunction& function : parts.functions) {
    check_function(parts, function);
  }
  check_classes(parts);
  if (parts.calibration) {
    check_calibration(parts, *parts.calibration);
  }
  if (parts.provenance) {
    check_provenance(parts, *parts.provenance);
  }
}

Matrix sum_weights(const ModelParts& parts, const DecisionFunction& function) {
  std::map<std::size_t, double> sums;
  for (std::size_t k = 0; k < function.support.size(); ++k) {
    parts.support_vectors.for_each_value(function.support[k], [&](std::size_t column, double value) {
      sums[column] += function.coefficients[k] * value;
    });
  }
  std::vector<std::int64_t> columns;
  std::vector<double> weights;
  for (const auto& [column, weight] : sums) {
    columns.push_back(static_cast<std::int64_t>(column));
    weights.push_back(weight);
  }
  return Matrix::sparse(parts.features, {0, std::ssize(sums)}, std::move(columns), std::move(weights));
}

std::size_t rows_of(const std::vector<double>& decision_values, const ModelParts& parts) {
  if (decision_values.size() % parts.functions.size() != 0) {
    throw InvalidArgument(fmt::format("{} decision values do not fill rows of {}", decision_values.size(),
                                      parts.functions.size()));
  }
  return decision_values.size() / parts.functions.size();
}

std::vector<double> votes_of(const std::vector<double>& decision_values, const ModelParts& parts) {
  std::vector<double> labels(rows_of(decision_values, parts));
  std::vector<std::array<std::uint32_t, 2>> pairs;  // compact, since each row visits all
  pairs.reserve(parts.functions.size());
  for (const DecisionFunction& function : parts.functions) {
    pairs.push_back(
        {static_cast<std::uint32_t>(function.negative), static_cast<std::uint32_t>(function.positive)});
  }
  if (pairs.size() == 1 && parts.weightless_classes.empty()) {
    const std::array named{parts.classes.values[pairs[0][0]], parts.classes.values[pairs[0][1]]};
    std::ranges::transform(decision_values, labels.begin(), [&](double f) { return named[f >= 0 ? 1 : 0]; });
    return labels;
  }
  for_each_block(labels.size(), block_for(4 * pairs.size()), [&](std::size_t first, std::size_t last) {
    std::vector<int> votes(parts.classes.size());
    const double* value = &decision_values[first * pairs.size()];
    for (std::size_t row = first; row < last; ++row) {
      std::fill(votes.begin(), votes.end(), 0);
      for (const auto& pair : pairs) {
        ++votes[pair[*value++ >= 0 ? 1 : 0]];
      }
      for (const std::int64_t weightless : parts.weightless_classes) {
        votes[weightless] = -1;
      }
      labels[row] = parts.classes.values[std::max_element(votes.begin(), votes.end()) - votes.begin()];
    }
  });
  return labels;
}

void require_probabilities(const ModelParts& parts) {
  if (is_regression(parts.type)) {
    throw InvalidArgument("a regression model gives no probabilities");
  }
  if (!parts.calibration) {
    throw InvalidArgument("the model gives no probabilities: train it with the probability option");
  }
}

std::vector<double> evaluate(const ModelParts& parts, const Matrix& rows, const Resources& resources,
                             const learn::Digest& digest) {
  // A model is no more exact than its tolerance, so its values need not be. Where that is unknown, only a
  // vote can do with so little.
  const double usual = TrainOptions().tolerance;
  const double accuracy = parts.provenance ? std::min(usual, parts.provenance->options.tolerance)
                          : is_regression(parts.type) || parts.calibration ? kTieThreshold
                                                                           : usual;
  return with_threads(resources.threads, [&] {
    return learn::decision_values(parts, parts.functions, parts.scaling.apply(rows), resources, accuracy,
                                  digest);
  });
}

}  // namespace

Model::Model(ModelParts parts) {
  check_parts(parts);
  const auto has_weights = [](const DecisionFunction& function) { return function.weights.rows() > 0; };
  if (parts.kernel.type == KernelType::linear &&
      (std::ranges::any_of(parts.functions, has_weights) ||
       learn::keeps_weights(parts.functions.size(), parts.support_vectors))) {
    for (DecisionFunction& function : parts.functions) {
      function.weights = has_weights(function) ? function.weights : sum_weights(parts, function);
    }
  }
  parts_ = std::make_shared<const ModelParts>(std::move(parts));
}

std::vector<double> Model::decision_values(const Matrix& rows, const Resources& resources) const {
  return evaluate(*parts_, rows, resources, {});
}

Labels Model::labels_for(const std::vector<double>& decision_values) const {
  if (is_classifier(parts_->type)) {
    return {votes_of(decision_values, *parts_), parts_->classes.words};
  }
  Labels labels{decision_values};
  if (parts_->type == ModelType::one_class) {
    std::ranges::transform(labels.values, labels.values.begin(), [](double f) { return f >= 0 ? 1 : -1; });
  }
  return labels;
}

Labels Model::predict(const Matrix& rows, const Resources& resources) const {
  return {evaluate(*parts_, rows, resources, [&](const auto& values) { return labels_for(values).values; }),
          parts_->classes.words};
}

std::vector<double> Model::probabilities_for(const std::vector<double>& decision_values) const {
  require_probabilities(*parts_);
  rows_of(decision_values, *parts_);
  return learn::probabilities(*parts_, decision_values);
}

std::vector<double> Model::probabilities(const Matrix& rows, const Resources& resources) const {
  require_probabilities(*parts_);
  return evaluate(*parts_, rows, resources, [&](const auto& values) { return probabilities_for(values); });
}

Matrix Model::weights() const {
  if (parts_->kernel.type != KernelType::linear) {
    throw InvalidArgument("only a model with the linear kernel has weights");
  }
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int64_t> columns;
  std::vector<double> values;
  for (const DecisionFunction& function : parts_->functions) {
    (function.weights.rows() > 0 ? function.weights : sum_weights(*parts_, function))
        .for_each_value(0, [&](std::size_t column, double weight) {
          columns.push_back(static_cast<std::int64_t>(column));
          values.push_back(weight);
        });
    offsets.push_back(std::ssize(values));
  }
  return Matrix::sparse(parts_->features, std::move(offsets), std::move(columns), std::move(values));
}

}  // namespace softmargin
