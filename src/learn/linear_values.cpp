#include "learn/linear_values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <softmargin/errors.hpp>

#include "data/parallel.hpp"
#include "solver/row_measures.hpp"

namespace softmargin::learn {
namespace {

constexpr double kRounding = 4 * std::numeric_limits<double>::epsilon();

}  // namespace

double settle_tie(double value, double magnitude) {
  if (!std::isfinite(value)) {
    throw InvalidArgument(
        "a decision value overflows: the features are far larger than those of the training data");
  }
  return std::abs(value) <= std::max(kTieThreshold * std::min(1.0, magnitude), kRounding * magnitude) ? 0
                                                                                                      : value;
}

LinearValues::LinearValues(const ModelParts& model, std::span<const DecisionFunction> functions,
                           const Matrix& rows)
    : rows_(rows), has_ties_(!is_regression(model.type)), planes_(functions.size()) {
  // Memory follows stored values, however large the numbers of the columns are.
  std::size_t stored = rows.stored_values();
  for (const DecisionFunction& function : functions) {
    stored += function.weights.stored_values();
  }
  width_ = rows.is_sparse() ? std::min(rows.columns(), 4 * stored / functions.size()) : rows.columns();
  table_.resize(functions.size() * width_);
  for_each_block(
      functions.size(), block_for(stored / functions.size()), [&](std::size_t first, std::size_t last) {
        for (std::size_t k = first; k < last; ++k) {
          Plane& plane = planes_[k];
          plane.bias = functions[k].bias;
          functions[k].weights.for_each_value(0, [&](std::size_t column, double weight) {
            (column < width_ ? table_[k * width_ + column] : plane.beyond.emplace_back(column, 0).second) =
                weight;
          });
          // At the origin f is the bias alone, which may be pure rounding, so a few support vectors set the
          // scale.
          constexpr std::size_t kScaleSample = 4;
          const std::vector<std::int64_t>& support = functions[k].support;
          for (std::size_t at = 0; at < support.size(); at += blocks_of(support.size(), kScaleSample)) {
            plane.least_magnitude =
                std::max(plane.least_magnitude, terms_of(k, model.support_vectors, support[at]).magnitude);
          }
        }
      });
}

std::vector<double> LinearValues::at(std::size_t first, std::size_t last) const {
  const std::size_t count = planes_.size();
  std::vector<double> values((last - first) * count);
  const std::size_t row_cost = count * (1 + rows_.stored_values() / std::max<std::size_t>(1, rows_.rows()));
  // A block of rows stays in the cache for its second pass.
  for_each_block(
      last - first, std::max<std::size_t>(4, block_for(row_cost)), [&](std::size_t from, std::size_t to) {
        double* sums = &values[from * count];
        std::vector<double> magnitudes((to - from) * count);
        if (rows_.is_sparse()) {
          for (std::size_t k = 0; k < count; ++k) {
            for (std::size_t row = 0; row < to - from; ++row) {
              const Terms terms = terms_of(k, rows_, first + from + row);
              sums[row * count + k] = terms.sum;
              magnitudes[row * count + k] = terms.magnitude;
            }
          }
        } else {
          using solver::Measure;
          measure_rows(Measure::product, rows_, first + from, first + to, table_.data(), count, sums);
          measure_rows(Measure::magnitude, rows_, first + from, first + to, table_.data(), count,
                       magnitudes.data());
        }
        for (std::size_t at = 0; at < magnitudes.size();) {
          for (const Plane& plane : planes_) {
            const double magnitude = std::abs(plane.bias) + std::max(plane.least_magnitude, magnitudes[at]);
            sums[at] = settle_tie(sums[at] + plane.bias, has_ties_ ? magnitude : 0);
            ++at;
          }
        }
      });
  return values;
}

LinearValues::Terms LinearValues::terms_of(std::size_t function, const Matrix& matrix,
                                           std::size_t row) const {
  const double* table = table_.data() + function * width_;
  const auto search = [&beyond = planes_[function].beyond](std::size_t column) {
    const auto found =
        std::ranges::partition_point(beyond, [&](const auto& entry) { return entry.first < column; });
    return found != beyond.end() && found->first == column ? found->second : 0;
  };
  Terms terms;
  matrix.for_each_value(row, [&](std::size_t column, double value) {
    const double term = value * (column < width_ ? table[column] : search(column));
    terms.sum += term;
    terms.magnitude += std::abs(term);
  });
  return terms;
}

}  // namespace softmargin::learn
