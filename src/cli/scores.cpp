#include "cli/scores.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/formatting.hpp"
#include "io/describe.hpp"
#include "io/text.hpp"
#include "io/text_rows.hpp"

namespace softmargin::cli {
namespace {

// A confusion matrix of more classes would swamp a screen, or a report.
constexpr std::size_t kMostClassesInText = 30;
constexpr std::size_t kMostClassesInJson = 1000;

}  // namespace

Scores::Scores(const ModelParts& model) : model_(model) {
  for (std::size_t k = 0; k < model.classes.size(); ++k) {
    class_named_.emplace(model.classes.text(k), k);
  }
  // Words from Python or an array, such as "01", are numbers when they come from a text file.
  for (std::size_t k = 0; k < model.classes.words.size(); ++k) {
    if (const auto number = parse_number(model.classes.text(k))) {
      class_named_.emplace(Labels{{*number}}.text(0), k);
    }
  }
}

void Scores::add(const Dataset& batch, const Labels& predicted, std::span<const double> values) {
  const Labels& truth = batch.labels();
  if (is_classifier(model_.type)) {
    add_classes(batch, predicted, values);
  } else if (model_.type == ModelType::one_class) {
    outliers_ += std::ranges::count(predicted.values, -1.0);
  } else {
    for (std::size_t row = 0; row < truth.size(); ++row) {
      if (const auto y = truth.words.empty() ? truth.values[row] : parse_number(truth.text(row));
          y && std::isfinite(*y)) {
        ++labelled_;
        errors_.add(*y, predicted.values[row]);
      }
    }
  }
  rows_ += batch.rows();
}

// Labels are compared as text unless both are numbers, since a dummy word turns a batch's numbers to words.
std::size_t Scores::class_of(const Labels& labels, std::size_t row) const {
  const std::vector<double>& classes = model_.classes.values;
  if (labels.words.empty() && model_.classes.words.empty()) {
    const auto found = std::ranges::equal_range(classes, labels.values[row]);
    return found.empty() ? classes.size() : found.begin() - classes.begin();
  }
  const auto found = class_named_.find(labels.text(row));
  return found == class_named_.end() ? classes.size() : found->second;
}

void Scores::add_classes(const Dataset& batch, const Labels& predicted, std::span<const double> values) {
  const Labels& truth = batch.labels();
  for (std::size_t row = 0; row < truth.size(); ++row) {
    const std::size_t actual = class_of(truth, row);
    if (actual == model_.classes.size()) {
      if (!truth.words.empty() && truth.text(row) == kNoLabel) {
        continue;
      }
      if (unseen_++ == 0) {
        first_unseen_ = truth.text(row);
      }
    } else if (model_.classes.size() == 2) {
      const bool are_probabilities = values.size() > truth.size();
      area_.add(actual == (are_probabilities ? 1 : model_.functions[0].positive),
                values[are_probabilities ? 2 * row + 1 : row]);
    }
    const std::size_t guess = class_of(predicted, row);
    confusion_.add(actual, guess);
    ++labelled_;
    correct_ += actual == guess ? 1 : 0;
  }
}

double Scores::f1() const {
  return model_.classes.size() == 2 ? confusion_.f1(1) : confusion_.macro_f1();
}

Json::Object Scores::json() const {
  const std::size_t count = model_.classes.size();
  Json::Array confusion;
  for (std::size_t actual = 0; actual < count && count <= kMostClassesInJson; ++actual) {
    Json::Array line;
    for (std::size_t guess = 0; guess < count; ++guess) {
      line.emplace_back(static_cast<std::size_t>(confusion_.at(actual, guess)));
    }
    confusion.emplace_back(std::move(line));
  }
  return {{"rows", rows_},
          {"correct", correct_},
          {"accuracy", confusion_.accuracy()},
          {"balanced_accuracy", confusion_.balanced_accuracy()},
          {"f1", f1()},
          {"auc", area_.value()},
          {"classes", confusion.empty() ? Json() : describe(model_.classes)},
          {"confusion", confusion.empty() ? Json() : Json(confusion)},
          {"mse", errors_.mean_squared_error()},
          {"mae", errors_.mean_absolute_error()},
          {"r_squared", errors_.r_squared()},
          {"squared_correlation", errors_.squared_correlation()},
          {"outliers", model_.type == ModelType::one_class ? Json(outliers_) : Json()}};
}

std::string Scores::confusion_text() const {
  Table lines = {{"actual \\ predicted"}};
  for (std::size_t actual = 0; actual < model_.classes.size(); ++actual) {
    lines[0].push_back(model_.classes.text(actual));
    lines.push_back({model_.classes.text(actual)});
    for (std::size_t guess = 0; guess < model_.classes.size(); ++guess) {
      lines.back().push_back(fmt::format("{:.0f}", confusion_.at(actual, guess)));
    }
  }
  return aligned(lines);
}

std::string Scores::text() const {
  if (model_.type == ModelType::one_class) {
    return fmt::format("{} of {} rows are outliers\n", outliers_, rows_);
  }
  if (labelled_ == 0) {
    return fmt::format("{} row{}, without labels\n", rows_, rows_ == 1 ? "" : "s");
  }
  if (is_regression(model_.type)) {
    return fmt::format("mean squared error {} ({} rows)\nmean absolute error {}, R squared {}\n",
                       number_text(errors_.mean_squared_error()), labelled_,
                       number_text(errors_.mean_absolute_error()), number_text(errors_.r_squared()));
  }
  return fmt::format("accuracy {:.2f}% ({}/{})\nbalanced accuracy {}, F1 {}{}\n{}",
                     100 * confusion_.accuracy(), correct_, labelled_,
                     number_text(confusion_.balanced_accuracy()), number_text(f1()),
                     model_.classes.size() == 2 ? ", AUC " + number_text(area_.value()) : "",
                     model_.classes.size() <= kMostClassesInText ? confusion_text() : "");
}

void Scores::comment(Console& console) const {
  if (unseen_ > 0) {
    console.note(fmt::format(
        "{} of {} rows have a label that is no class of the model, such as {}; they count as wrong", unseen_,
        rows_, excerpt(first_unseen_)));
  }
}

}  // namespace softmargin::cli
