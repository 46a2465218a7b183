#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include <softmargin/dataset.hpp>
#include <softmargin/errors.hpp>

namespace softmargin {

std::string Labels::text(std::size_t row) const {
  const double value = values.at(row);
  return words.empty() ? fmt::format("{}", value + 0.0) : words.at(static_cast<std::size_t>(value));
}

void Labels::check() const {
  if (std::adjacent_find(words.begin(), words.end(), std::greater_equal<>()) != words.end()) {
    throw InvalidArgument("label words must be sorted and distinct");
  }
  const auto word_count = static_cast<double>(words.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double value = values[row];
    if (!std::isfinite(value)) {
      throw InvalidArgument(fmt::format("row {}: labels must be finite, got {}", row, value));
    }
    if (!words.empty() && (value < 0 || value >= word_count || value != std::floor(value))) {
      throw InvalidArgument(
          fmt::format("row {}: label {} is not an index into the {} words", row, value, words.size()));
    }
  }
}

void Schema::check(std::size_t columns) const {
  if (index_base != 0 && index_base != 1) {
    throw InvalidArgument(fmt::format("the index base must be 0 or 1, got {}", index_base));
  }
  if (!column_names.empty() && column_names.size() != columns) {
    throw InvalidArgument(fmt::format("{} column names for {} columns", column_names.size(), columns));
  }
  if (!column_roles.empty() && (column_roles.find_first_not_of("flwi") != std::string::npos ||
                                std::count(column_roles.begin(), column_roles.end(), 'l') > 1 ||
                                std::count(column_roles.begin(), column_roles.end(), 'w') > 1)) {
    throw InvalidArgument("column roles must be the letters f and i, with at most one l and one w");
  }
  std::size_t encoded = 0;
  for (const auto& [name, categories, fill] : inputs) {
    if (std::ranges::adjacent_find(categories, std::greater_equal<>()) != categories.end() ||
        !std::isfinite(fill.value_or(0))) {
      throw InvalidArgument("a column's categories must be sorted and distinct, and its fill finite");
    }
    encoded += std::max<std::size_t>(1, categories.size());
  }
  if (!inputs.empty() && encoded != columns) {
    throw InvalidArgument(fmt::format("the input columns give {} features, not {}", encoded, columns));
  }
}

Dataset::Dataset(Matrix features, Labels labels, Schema schema, std::vector<double> weights)
    : features_(std::move(features)),
      labels_(std::move(labels)),
      schema_(std::move(schema)),
      weights_(std::move(weights)) {
  if (labels_.size() != features_.rows()) {
    throw InvalidArgument(fmt::format("{} labels for {} rows", labels_.size(), features_.rows()));
  }
  labels_.check();
  schema_.check(features_.columns());
  schema_.width = features_.columns();
  if (!weights_.empty() && weights_.size() != features_.rows()) {
    throw InvalidArgument(fmt::format("{} weights for {} rows", weights_.size(), features_.rows()));
  }
  for (std::size_t row = 0; row < weights_.size(); ++row) {
    if (!(weights_[row] >= 0 && std::isfinite(weights_[row]))) {
      throw InvalidArgument(
          fmt::format("row {}: weights must be finite and not negative, got {}", row, weights_[row]));
    }
    weights_[row] += 0.0;  // -0 becomes 0
  }
}

}  // namespace softmargin
