#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <mutex>

#include <softmargin/metrics.hpp>

#include "data/parameters.hpp"
#include "learn/cross_validation.hpp"

namespace softmargin {
namespace {

using learn::Fold;
using learn::Solved;
using learn::Trainer;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

double weight_of(const Dataset& data, std::size_t row) {
  return data.weights().empty() ? 1 : data.weights()[row];
}

/// Of the values that are not NaN.
double mean_of(const std::vector<double>& values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    if (!std::isnan(value)) {
      sum += value;
      ++count;
    }
  }
  return count > 0 ? sum / count : kNaN;
}

double mean_area(const Dataset& data, const Trainer& trainer, const Solved& solved, const Fold& fold) {
  const std::vector<double> values = trainer.decision_values(solved, fold.held_out);
  std::vector<std::vector<std::size_t>> members(trainer.classes().size());
  for (std::size_t k = 0; k < fold.held_out.size(); ++k) {
    members[trainer.class_of_row()[fold.held_out[k]]].push_back(k);
  }
  std::vector<double> areas;
  for (const DecisionFunction& function : solved.functions) {
    RocArea area;
    for (const std::size_t side : {function.negative, function.positive}) {
      for (const std::size_t k : members[side]) {
        area.add(side == function.positive, values[k * solved.functions.size() + areas.size()],
                 weight_of(data, fold.held_out[k]));
      }
    }
    areas.push_back(area.value());
  }
  return mean_of(areas);
}

double score_of(Metric metric, const Dataset& data, const Trainer& trainer, const Solved& solved,
                const Fold& fold) {
  if (metric == Metric::auc) {
    return mean_area(data, trainer, solved, fold);
  }
  const Labels predicted = trainer.predict(solved, fold.held_out);
  if (metric == Metric::mse) {
    RegressionErrors errors;
    for (std::size_t k = 0; const std::size_t row : fold.held_out) {
      errors.add(data.labels().values[row], predicted.values[k++], weight_of(data, row));
    }
    return errors.mean_squared_error();
  }
  const std::vector<std::int32_t> classes = learn::classes_of_rows(predicted, trainer.classes());
  ConfusionMatrix matrix;
  for (std::size_t k = 0; const std::size_t row : fold.held_out) {
    matrix.add(trainer.class_of_row()[row], classes[k++], weight_of(data, row));
  }
  if (metric == Metric::f1) {
    return trainer.classes().size() == 2 ? matrix.f1(1) : matrix.macro_f1();
  }
  return metric == Metric::accuracy ? matrix.accuracy() : matrix.balanced_accuracy();
}

std::vector<double> rising(std::vector<double> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::vector<double> axis_of_c(const TuneOptions& search, ModelType type) {
  if (type == ModelType::nu_svc) {
    return {kNaN};
  }
  return search.values_of_c.empty() ? std::vector<double>{0.1, 1, 10, 100} : rising(search.values_of_c);
}

std::vector<double> axis_of_gamma(const Dataset& data, const TuneOptions& search,
                                  const TrainOptions& options) {
  if (!has_gamma(options.kernel)) {
    return {kNaN};
  }
  if (!search.values_of_gamma.empty() && !search.keep_gamma) {
    return rising(search.values_of_gamma);
  }
  const std::vector<std::size_t> rows = learn::weighty_rows(data);
  const double centre =
      learn::settle_gamma(rows.size() < data.rows() ? data.features().take(rows) : data.features(), options);
  if (search.keep_gamma || std::holds_alternative<double>(options.gamma)) {
    return {centre};
  }
  // A larger gamma only inflates a polynomial, and saturates a sigmoid.
  const int last_power = options.kernel == KernelType::rbf ? 2 : 0;
  std::vector<double> values;
  for (int power = -2; power <= last_power; ++power) {
    const std::string text = fmt::format("{:.3g}", centre * std::pow(4, power));
    std::from_chars(text.data(), text.data() + text.size(), values.emplace_back());
  }
  return values;
}

class Search {
 public:
  Search(const Dataset& data, const TuneOptions& search, const TrainOptions& options)
      : data_(data),
        options_(options),
        validator_(data, options, search.folds),
        values_of_c_(axis_of_c(search, options.type)),
        values_of_gamma_(axis_of_gamma(data, search, options)),
        result_{
            .metric = search.metric.value_or(is_regression(options.type) ? Metric::mse : Metric::accuracy),
            .folds = validator_.fold_of_row()} {
    for (const double c : values_of_c_) {
      for (const double gamma : values_of_gamma_) {
        result_.grid.push_back(
            {.c = c, .gamma = gamma, .fold_scores = std::vector<double>(validator_.count())});
      }
    }
  }

  learn::Job job() const {
    return {"tune",
            data_,
            options_,
            {{"the grid's C", learn::list_text(values_of_c_)},
             {"the grid's gamma", learn::list_text(values_of_gamma_)},
             {"metric", std::string(metric_name(result_.metric))},
             validator_.setting()}};
  }

  Tuning run(bool refits) {
    for (std::size_t column = 0; column < values_of_gamma_.size(); ++column) {
      validator_.for_each_fold(options_at(column), values_of_c_.size(),
                               [&](Trainer& trainer, const Fold& fold) { climb(trainer, fold, column); });
    }
    choose_best();
    if (refits) {
      const TrainOptions best = options_at(result_.best);
      Trainer trainer(data_, validator_.remaining(best));
      result_.fit =
          trainer.finish(trainer.solve({.c = best.c, .index = fit_index(result_.best, validator_.count())}));
    }
    return std::move(result_);
  }

 private:
  TrainOptions options_at(std::size_t point) const {
    TrainOptions options = options_;
    const GridPoint& at = result_.grid[point];
    options.c = std::isnan(at.c) ? options.c : at.c;
    if (!std::isnan(at.gamma)) {
      options.gamma = at.gamma;
    }
    return options;
  }

  /// The fold after the last stands for all rows.
  std::size_t fit_index(std::size_t point, std::size_t fold) const {
    return point * (validator_.count() + 1) + fold;
  }

  /// Scores one fold at one gamma and each C, from the smallest up.
  void climb(Trainer& trainer, const Fold& fold, std::size_t column) {
    learn::Journal* journal = learn::journal_of(options_.resources);
    Solved solved;
    for (std::size_t point = column; point < result_.grid.size(); point += values_of_gamma_.size()) {
      const std::size_t index = fit_index(point, fold.index);
      const learn::Journal::Key key{static_cast<std::int64_t>(index), learn::Journal::kOutcome};
      double& score = result_.grid[point].fold_scores[fold.index];
      if (const auto saved = journal != nullptr ? journal->find(key) : std::vector<double>();
          !saved.empty()) {
        score = saved[0];
        continue;
      }
      solved = learn::solve_fold(trainer, {.c = options_at(point).c,
                                           .rows = fold.training,
                                           .start = &solved,
                                           .index = index,
                                           .one_of_many = true,
                                           .keeps_values = values_of_c_.size() > 1});
      score = score_of(result_.metric, data_, trainer, solved, fold);
      if (journal != nullptr && solved.summary.status == Status::converged) {
        journal->put(key, {score});
      }
      const std::scoped_lock lock(mutex_);
      result_.grid[point].status = std::max(result_.grid[point].status, solved.summary.status);
      result_.work += solved.summary.work;
    }
  }

  void choose_best() {
    for (GridPoint& point : result_.grid) {
      point.score = mean_of(point.fold_scores);
      std::vector<double> squares = point.fold_scores;
      std::ranges::for_each(squares,
                            [&](double& value) { value = (value - point.score) * (value - point.score); });
      point.deviation = std::sqrt(mean_of(squares));
    }
    const auto loss = [&](const GridPoint& point) {
      return std::isnan(point.score) ? HUGE_VAL : result_.metric == Metric::mse ? point.score : -point.score;
    };
    result_.best = std::ranges::min_element(result_.grid, {}, loss) - result_.grid.begin();
    if (std::isnan(result_.grid[result_.best].score)) {
      throw InvalidArgument(
          fmt::format("no fold has the rows to define {}: use fewer folds, or another metric",
                      metric_name(result_.metric)));
    }
  }

  const Dataset& data_;
  const TrainOptions& options_;
  learn::CrossValidator validator_;
  std::vector<double> values_of_c_;
  std::vector<double> values_of_gamma_;
  std::mutex mutex_;
  Tuning result_;
};

}  // namespace

std::string_view metric_name(Metric metric) {
  constexpr std::array<std::string_view, 5> kNames = {"accuracy", "balanced-accuracy", "f1", "auc", "mse"};
  return kNames.at(static_cast<std::size_t>(metric));
}

void check_options(const TuneOptions& search, const TrainOptions& options) {
  const auto refuse_if = [](bool is_wrong, const char* message) {
    if (is_wrong) {
      throw InvalidArgument(message);
    }
  };
  refuse_if(options.type == ModelType::one_class,
            "a one-class model ignores labels, so it has no score to tune");
  refuse_if(options.type == ModelType::nu_svc && !search.values_of_c.empty(), "nu-svc has no C to tune");
  refuse_if(!has_gamma(options.kernel) && !search.values_of_gamma.empty(),
            "this kernel has no gamma to tune");
  refuse_if(search.metric && (*search.metric == Metric::mse) != is_regression(options.type),
            "the metric mse is for regression, and the others are for classes");
  learn::check_folds(search.folds);
  TrainOptions checked = options;
  check_options(checked);
  for (const double c : search.values_of_c) {
    checked.c = c;
    check_options(checked);
  }
  for (const double gamma : search.values_of_gamma) {
    checked.gamma = gamma;
    check_options(checked);
  }
}

Tuning tune(const Dataset& data, const TuneOptions& search, const TrainOptions& options) {
  check_options(search, options);
  return with_threads(options.resources.threads, [&] {
    Search grid(data, search, options);
    return learn::run_job(grid.job(), [&] { return grid.run(search.refit); });
  });
}

}  // namespace softmargin
