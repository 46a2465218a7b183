#include "learn/cross_validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "data/mix.hpp"
#include "data/parameters.hpp"
#include "learn/folds.hpp"
#include "learn/probability.hpp"

namespace softmargin {
namespace learn {

void check_folds(const Folds& folds) {
  if (folds.of_row.empty() && folds.count < 2) {
    throw InvalidArgument(fmt::format("cross-validation needs at least 2 folds, got {}", folds.count));
  }
}

CrossValidator::CrossValidator(const Dataset& data, const TrainOptions& options, const Folds& folds)
    : data_(data), fold_of_row_(data.rows()) {
  check_folds(folds);
  if (folds.of_row.empty()) {
    // Rows of weight 0 stay in the first fold, and leave the others' draws alone.
    const std::vector<std::size_t> rows = weighty_rows(data);
    std::vector<double> strata(rows.size());
    if (options.type != ModelType::one_class) {
      std::ranges::transform(rows, strata.begin(),
                             [&](std::size_t row) { return data.labels().values[row]; });
    }
    count_ = std::min(folds.count, rows.size());
    const std::vector<std::size_t> drawn = assign_folds(strata, folds.count, options.seed);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      fold_of_row_[rows[k]] = drawn[k];
    }
  } else if (folds.of_row.size() == data.rows()) {
    std::vector<std::size_t> names = folds.of_row;
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    count_ = names.size();
    std::ranges::transform(folds.of_row, fold_of_row_.begin(), [&](std::size_t name) {
      return std::ranges::lower_bound(names, name) - names.begin();
    });
  } else {
    throw InvalidArgument(
        fmt::format("there are {} rows, but folds for {}", data.rows(), folds.of_row.size()));
  }
  if (count_ < 2) {
    throw InvalidArgument(
        fmt::format("cross-validation needs at least 2 folds, but the rows make {}", count_));
  }
}

std::pair<std::string, std::string> CrossValidator::setting() const {
  std::uint64_t hash = 0;
  for (const std::size_t index : fold_of_row_) {
    hash = mix_bits(hash + kMixStep + index);
  }
  return {"folds", fmt::format("{}, split {:016x}", count_, hash)};
}

TrainOptions CrossValidator::remaining(TrainOptions options) const {
  options.limits.seconds = std::max(0.0, options.limits.seconds - stopwatch_.seconds());
  return options;
}

Fold CrossValidator::fold(std::size_t index) const {
  Fold own{.index = index};
  for (std::size_t row = 0; row < fold_of_row_.size(); ++row) {
    (fold_of_row_[row] == index ? own.held_out : own.training).push_back(row);
  }
  return own;
}

void CrossValidator::for_each_fold(const TrainOptions& options, std::size_t fits, const Task& task) const {
  if (options.scale == ScaleMethod::none &&
      (!has_gamma(options.kernel) || options.gamma != decltype(options.gamma)(GammaRule::scale))) {
    Trainer trainer(data_, remaining(options), {.fits = fits * count_, .are_side_by_side = true});
    trainer.side_by_side(count_, [&](std::size_t index) { task(trainer, fold(index)); });
    return;
  }
  for (std::size_t index = 0; index < count_; ++index) {
    const Fold own = fold(index);
    Trainer trainer(data_, remaining(options), {.fits = fits}, own.training);
    task(trainer, own);
  }
}

Solved solve_fold(Trainer& trainer, const FitRequest& request) {
  Solved solved = trainer.solve(request);
  if (solved.summary.status == Status::interrupted) {
    throw Interrupted();
  }
  return solved;
}

}  // namespace learn

namespace {

std::vector<double> likeliest_classes(const Model& model, const std::vector<double>& decision_values) {
  return learn::likeliest(model.probabilities_for(decision_values), model.parts().classes).values;
}

}  // namespace

CrossValidation cross_validate(const Dataset& data, const TrainOptions& options, const Folds& folds) {
  check_options(options);
  const learn::CrossValidator validator(data, options, folds);
  const bool calibrates = options.probability && is_classifier(options.type);
  return learn::run_job({"cross-validate", data, options, {validator.setting()}}, [&] {
    CrossValidation result{.predictions = {std::vector<double>(data.rows())},
                           .folds = validator.fold_of_row()};
    std::mutex mutex;
    validator.for_each_fold(options, 1, [&](learn::Trainer& trainer, const learn::Fold& fold) {
      const learn::Solved solved = learn::solve_fold(
          trainer, {.c = options.c, .rows = fold.training, .index = fold.index, .one_of_many = !calibrates});
      const std::vector<double> predicted =
          calibrates
              ? likeliest_classes(trainer.model_of(solved), trainer.decision_values(solved, fold.held_out))
              : trainer.predict(solved, fold.held_out).values;
      const std::scoped_lock lock(mutex);
      for (std::size_t k = 0; k < predicted.size(); ++k) {
        result.predictions.values[fold.held_out[k]] = predicted[k];
      }
      result.predictions.words = trainer.classes().words;
      result.status = std::max(result.status, solved.summary.status);
      result.work += solved.summary.work;
    });
    return result;
  });
}

}  // namespace softmargin
