#include "learn/classes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include <softmargin/errors.hpp>

#include "data/buffer.hpp"
#include "data/parallel.hpp"
#include "learn/memory.hpp"

namespace softmargin::learn {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

/// The values of labels that have more than two.
std::vector<double> many_classes(const std::vector<double>& values) {
  const auto fraction = std::ranges::find_if(values, [](double x) { return x != std::floor(x); });
  if (fraction != values.end()) {
    throw InvalidArgument(
        fmt::format("the labels are real numbers, such as {}, and not classes: this looks like a regression "
                    "problem (type "
                    "epsilon-svr), or like the wrong column",
                    *fraction));
  }
  // Enough classes to tell a column of identifiers from a real problem, few enough to count at once.
  constexpr std::size_t kMostCounted = 100000;
  constexpr std::size_t kFewRows = 20;
  std::set<double> distinct;
  std::size_t rows = 0;
  for (; rows < values.size() && distinct.size() < kMostCounted; ++rows) {
    distinct.insert(values[rows] + 0.0);
  }
  if (distinct.size() == kMostCounted || (rows > kFewRows && 2 * distinct.size() > rows)) {
    throw InvalidArgument(
        fmt::format("there are {} different labels in {} rows: this looks like a regression problem (type "
                    "epsilon-svr), or "
                    "like the wrong column",
                    distinct.size(), rows));
  }
  constexpr std::size_t kBytesPerPair = 750;  // at the peak, which is while the model is written
  constexpr std::size_t kFewClasses = 100;
  if (const std::size_t bytes = kBytesPerPair * pairs_of(distinct.size());
      distinct.size() > kFewClasses && bytes > memory_limit()) {
    throw InvalidArgument(fmt::format(
        "{} classes make {} pairs, which need about {} MiB, more memory than there is: is this a regression "
        "problem (type epsilon-svr), or the wrong column?",
        distinct.size(), pairs_of(distinct.size()), bytes >> 20U));
  }
  return {distinct.begin(), distinct.end()};
}

/// The value that `labels` gives to a text, or NaN if it has none.
double value_of_text(std::string_view text, const Labels& labels) {
  if (!labels.words.empty()) {
    const auto word = std::lower_bound(labels.words.begin(), labels.words.end(), text);
    return word != labels.words.end() && *word == text ? static_cast<double>(word - labels.words.begin())
                                                       : kNoValue;
  }
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? number : kNoValue;
}

std::string listed(const Labels& classes) {
  constexpr std::size_t kMostNamed = 10;
  const std::size_t named = std::min(classes.size(), kMostNamed);
  std::string text;
  for (std::size_t k = 0; k < named; ++k) {
    text += fmt::format("{}'{}'", k == 0 ? "" : k + 1 == classes.size() ? " and " : ", ", classes.text(k));
  }
  return named < classes.size() ? fmt::format("{} and {} more", text, classes.size() - named) : text;
}

}  // namespace

Labels find_classes(const Labels& labels) {
  const auto& values = labels.values;
  if (values.empty()) {
    throw InvalidArgument("the data has no rows");
  }
  const double first = values.front();
  const auto other = std::find_if(values.begin(), values.end(), [&](double x) { return x != first; });
  if (other == values.end()) {
    throw InvalidArgument(
        fmt::format("the data has only one class, '{}': a classifier needs two", labels.text(0)));
  }
  // A sum of two tests has no branch for shuffled labels to defeat. Adding 0 turns -0 into 0.
  const double second = *other;
  Labels classes{
      std::any_of(other, values.end(), [&](double x) { return int{x == first} + int{x == second} == 0; })
          ? many_classes(values)
          : std::vector{std::min(first, second) + 0.0, std::max(first, second) + 0.0}};
  for (std::size_t k = 0; k < classes.size() && !labels.words.empty(); ++k) {
    classes.words.push_back(labels.words[static_cast<std::size_t>(classes.values[k])]);
    classes.values[k] = static_cast<double>(k);
  }
  return classes;
}

std::vector<std::int32_t> classes_of_rows(const Labels& labels, const Labels& classes) {
  // A class such as "1" is a word beside a word, and a number in a file that happens to have no word.
  std::vector<std::pair<double, std::int32_t>> table;
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const bool are_numbers = classes.words.empty() && labels.words.empty();
    if (const double value = are_numbers ? classes.values[k] : value_of_text(classes.text(k), labels);
        !std::isnan(value)) {
      table.emplace_back(value, static_cast<std::int32_t>(k));
    }
  }
  std::sort(table.begin(), table.end());
  std::vector<std::int32_t> indices(labels.size(), -1);
  for_each_block(table.empty() ? 0 : indices.size(), block_for(4), [&](std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      // A binary search with no branch on the label.
      std::size_t at = 0;
      for (std::size_t count = table.size(); count > 1; count -= count / 2) {
        at += count / 2 * std::size_t{table[at + count / 2].first <= labels.values[row]};
      }
      indices[row] = table[at].first == labels.values[row] ? table[at].second : -1;
    }
  });
  if (const auto stray = std::ranges::find(indices, -1); stray != indices.end()) {
    const auto row = static_cast<std::size_t>(stray - indices.begin());
    const std::string label = labels.text(row);
    throw InvalidArgument(
        fmt::format("row {} (counting from 1) has {}, but the model's classes are {}", row + 1,
                    label == "?" ? "no label" : fmt::format("the label '{}'", label), listed(classes)));
  }
  return indices;
}

std::vector<std::size_t> weighty_rows(const Dataset& data, std::span<const std::size_t> rows) {
  std::vector<std::size_t> kept(rows.begin(), rows.end());
  if (rows.empty()) {
    kept = large_vector<std::size_t>(data.rows());
    std::ranges::iota(kept, 0);
  }
  if (!data.weights().empty()) {
    std::erase_if(kept, [&](std::size_t row) { return data.weights()[row] == 0; });
  }
  return kept;
}

std::vector<double> settle_class_weights(const Dataset& data, const Labels& classes,
                                         std::span<const std::int32_t> class_of_row,
                                         std::span<const std::size_t> rows, const TrainOptions& options) {
  std::vector<double> factors(classes.size(), 1);
  std::vector<bool> is_named(classes.size());
  for (const auto& [label, weight] : options.class_weights) {
    const auto found = std::ranges::find(classes.values, value_of_text(label, classes));
    if (found == classes.values.end()) {
      throw InvalidArgument(
          fmt::format("there is a class weight for '{}', but the classes are {}", label, listed(classes)));
    }
    const auto index = static_cast<std::size_t>(found - classes.values.begin());
    if (is_named[index]) {
      throw InvalidArgument(fmt::format("the class '{}' is given two weights", classes.text(index)));
    }
    is_named[index] = true;
    factors[index] = weight;
  }
  if (options.balanced) {
    std::vector<double> totals(classes.size());
    for (const std::size_t row : rows) {
      totals[class_of_row[row]] += factors[class_of_row[row]] == 0 ? 0
                                   : data.weights().empty()        ? 1
                                                                   : data.weights()[row];
    }
    const auto present = static_cast<double>(std::ranges::count_if(totals, [](double x) { return x > 0; }));
    const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
    for (std::size_t k = 0; k < factors.size(); ++k) {
      factors[k] *= totals[k] > 0 ? total / (present * totals[k]) : 1;
    }
  }
  return factors;
}

ClassRows::ClassRows(std::span<const std::size_t> rows, std::span<const std::int32_t> class_of_row,
                     std::span<const double> row_weights, std::span<const double> class_weights)
    : row_weights_(row_weights), class_weights_(class_weights), members_(class_weights.size()) {
  std::vector<std::size_t> counts(members_.size());
  for (const std::size_t row : rows) {
    ++counts[class_of_row[row]];
  }
  for (std::size_t k = 0; k < counts.size(); ++k) {
    members_[k].reserve(counts[k]);
    prepare_pages(members_[k].data(), counts[k] * sizeof(std::size_t));
  }
  for (const std::size_t row : rows) {
    if (class_weights[class_of_row[row]] > 0) {
      members_[class_of_row[row]].push_back(row);
    }
  }
}

Sample ClassRows::pair(std::size_t negative, std::size_t positive) const {
  const std::vector<std::size_t>& left = members_[negative];
  const std::vector<std::size_t>& right = members_[positive];
  const std::size_t size = left.size() + right.size();
  Sample sample{large_vector<std::size_t>(size), large_vector<double>(size), {}};
  // A merge with no branch on the class.
  for (std::size_t i = 0, j = 0; i + j < size;) {
    const std::size_t a = i < left.size() ? left[i] : SIZE_MAX;
    const std::size_t b = j < right.size() ? right[j] : SIZE_MAX;
    sample.rows[i + j] = std::min(a, b);
    sample.targets[i + j] = 2 * int{b < a} - 1;
    i += std::size_t{a < b};
    j += std::size_t{b < a};
  }
  if (!row_weights_.empty() || class_weights_[negative] != 1 || class_weights_[positive] != 1) {
    for (std::size_t i = 0; i < size; ++i) {
      sample.weights.push_back(class_weights_[sample.targets[i] > 0 ? positive : negative] *
                               (row_weights_.empty() ? 1 : row_weights_[sample.rows[i]]));
    }
  }
  return sample;
}

}  // namespace softmargin::learn
