#include "python/layout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace softmargin::python {
namespace {

/// Where a decision function goes. One from a LIBSVM file may have its classes either way round.
struct Place {
  std::size_t pair = 0;
  double sign = 1;
};

std::vector<Place> places_of(const ModelParts& model) {
  const std::size_t classes = model.classes.size();
  std::vector<Place> places(model.functions.size());
  for (std::size_t k = 0; classes > 0 && k < places.size(); ++k) {
    const DecisionFunction& function = model.functions[k];
    const auto [first, second] = std::minmax(function.negative, function.positive);
    places[k] = {.pair = first * (2 * classes - first - 1) / 2 + second - first - 1,
                 .sign = function.positive == (classes == 2 ? second : first) ? 1.0 : -1.0};
  }
  return places;
}

/// Each support vector's class, which the sign of a coefficient gives away.
std::vector<std::size_t> classes_of_vectors(const ModelParts& model) {
  std::vector<std::size_t> classes(model.support_vectors.rows());
  for (const DecisionFunction& function : model.functions) {
    for (std::size_t k = 0; is_classifier(model.type) && k < function.support.size(); ++k) {
      if (const double coefficient = function.coefficients[k]; coefficient != 0) {
        classes[static_cast<std::size_t>(function.support[k])] =
            coefficient > 0 ? function.positive : function.negative;
      }
    }
  }
  return classes;
}

}  // namespace

SupportLayout::SupportLayout(const ModelParts& model)
    : order(model.support_vectors.rows()), counts(std::max<std::size_t>(1, model.classes.size())) {
  const auto classes = classes_of_vectors(model);
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t vector) { return classes[vector]; });
  for (const std::size_t own : classes) {
    ++counts[own];
  }
}

std::vector<double> dual_coefficients(const ModelParts& model) {
  const auto order = SupportLayout(model).order;
  std::vector<std::size_t> columns(order.size());
  for (std::size_t column = 0; column < order.size(); ++column) {
    columns[order[column]] = column;
  }
  const auto places = places_of(model);
  std::vector<double> table((std::max<std::size_t>(2, model.classes.size()) - 1) * order.size());
  for (std::size_t f = 0; f < places.size(); ++f) {
    const DecisionFunction& function = model.functions[f];
    const auto [first, second] = std::minmax(function.negative, function.positive);
    for (std::size_t k = 0; k < function.support.size(); ++k) {
      const double coefficient = function.coefficients[k];
      const bool is_of_first = (coefficient > 0) == (function.positive == first);
      const std::size_t row = is_of_first ? second - 1 : first;
      table[row * order.size() + columns[static_cast<std::size_t>(function.support[k])]] +=
          places[f].sign * coefficient;
    }
  }
  return table;
}

PairLayout::PairLayout(const ModelParts& model) : intercepts(model.functions.size()) {
  const auto places = places_of(model);
  for (std::size_t f = 0; f < places.size(); ++f) {
    intercepts[places[f].pair] = places[f].sign * model.functions[f].bias + 0.0;
  }
  if (model.calibration) {
    const auto& sigmoids = model.calibration->sigmoids;
    sigmoid_a.resize(sigmoids.size());
    sigmoid_b.resize(sigmoids.size());
    for (std::size_t f = 0; f < sigmoids.size(); ++f) {
      const DecisionFunction& function = model.functions[f];
      sigmoid_a[places[f].pair] = sigmoids[f].a;
      sigmoid_b[places[f].pair] = function.positive < function.negative ? sigmoids[f].b : -sigmoids[f].b;
    }
  }
}

Matrix pair_weights(const Model& model) {
  const Matrix weights = model.weights();
  const auto places = places_of(model.parts());
  std::vector<std::size_t> functions(places.size());
  for (std::size_t f = 0; f < places.size(); ++f) {
    functions[places[f].pair] = f;
  }
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  for (const std::size_t f : functions) {
    weights.for_each_value(f, [&](std::size_t column, double weight) {
      indices.push_back(static_cast<std::int64_t>(column));
      values.push_back(places[f].sign * weight);
    });
    offsets.push_back(std::ssize(values));
  }
  return Matrix::sparse(weights.columns(), std::move(offsets), std::move(indices), std::move(values));
}

Model without_serial_column(const Model& model) {
  const ModelParts& given = model.parts();
  const auto* marks = std::get_if<Matrix::Sparse>(&given.support_vectors.storage());
  // A Gram matrix whose columns count from 0 has no serial numbers.
  if (given.kernel.type != KernelType::precomputed || given.schema.index_base != 0 || marks == nullptr ||
      (given.provenance && given.provenance->summary.rows == given.features) ||
      std::ranges::contains(marks->indices, 0)) {
    return model;
  }
  std::vector<std::int64_t> columns(marks->indices.size());
  std::ranges::transform(marks->indices, columns.begin(), [](std::int64_t serial) { return serial - 1; });
  ModelParts parts = given;
  parts.schema = {.width = --parts.features};
  parts.support_vectors = Matrix::sparse(parts.features, {marks->offsets.begin(), marks->offsets.end()},
                                         std::move(columns), {marks->values.begin(), marks->values.end()});
  return Model(std::move(parts));
}

std::vector<double> one_versus_one(const ModelParts& model, const std::vector<double>& values) {
  const auto places = places_of(model);
  std::vector<double> result(values.size());
  for (std::size_t start = 0; start < values.size(); start += places.size()) {
    for (std::size_t f = 0; f < places.size(); ++f) {
      result[start + places[f].pair] = places[f].sign * values[start + f] + 0.0;
    }
  }
  return result;
}

std::vector<double> one_versus_rest(const ModelParts& model, const std::vector<double>& values) {
  const std::size_t classes = model.classes.size();
  const std::size_t functions = model.functions.size();
  std::vector<double> scores(values.size() / functions * classes);
  std::vector<double> sums(classes);
  for (std::size_t row = 0; row * functions < values.size(); ++row) {
    double* votes = &scores[row * classes];
    std::ranges::fill(sums, 0);
    for (std::size_t f = 0; f < functions; ++f) {
      const DecisionFunction& function = model.functions[f];
      const double value = values[row * functions + f];
      // Unlike its predict(), scikit-learn's scores give a value of 0 to the earlier class.
      const bool is_positive = value == 0 ? function.positive < function.negative : value > 0;
      votes[is_positive ? function.positive : function.negative] += 1;
      sums[function.positive] += value;
      sums[function.negative] -= value;
    }
    for (std::size_t own = 0; own < classes; ++own) {
      votes[own] += sums[own] / (3 * (std::abs(sums[own]) + 1));
    }
  }
  return scores;
}

}  // namespace softmargin::python
