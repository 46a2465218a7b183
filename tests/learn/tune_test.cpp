#include <algorithm>
#include <cmath>
#include <numeric>

#include "support.hpp"

namespace softmargin::test {
namespace {

using testing::HasSubstr;

Dataset with_labels(const Dataset& data, const std::function<double(std::size_t)>& label,
                    std::vector<double> weights = {}) {
  Labels labels;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    labels.values.push_back(label(row));
  }
  return {data.features(), labels, {}, std::move(weights)};
}

/// Three uneven classes with uneven weights, on columns of very different sizes.
Dataset three_classes() {
  const Dataset data = changed(
      clouds(90, 3, 1.5, 1), [](std::size_t column, double value) { return value * (column == 0 ? 30 : 1); });
  const std::vector<double> values = values_of(data.features());
  std::vector<double> weights(data.rows());
  for (std::size_t row = 0; row < data.rows(); ++row) {
    weights[row] = static_cast<double>(row % 4);
  }
  return with_labels(
      data,
      [&](std::size_t row) { return data.labels().values[row] > 0 ? 7
                                    : values[3 * row + 1] > -0.5  ? 3
                                                                  : 1; },
      weights);
}

Dataset slope() {
  const Dataset data = clouds(60, 2, 1, 2);
  const std::vector<double> values = values_of(data.features());
  return with_labels(data, [&](std::size_t row) { return values[2 * row] - std::sin(values[2 * row + 1]); });
}

Dataset part(const Dataset& data, const std::vector<std::size_t>& folds, std::size_t fold, bool is_held_out) {
  std::vector<std::size_t> rows;
  Labels labels;
  std::vector<double> weights;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    if ((folds[row] == fold) == is_held_out) {
      rows.push_back(row);
      labels.values.push_back(data.labels().values[row]);
      weights.push_back(data.weights().empty() ? 1 : data.weights()[row]);
    }
  }
  return {data.features().take(rows), labels, {}, weights};
}

class Tune : public OnDevice {};
SOFTMARGIN_ON_DEVICES(Tune, "cpu", "cuda");

TEST_P(Tune, CrossValidationEqualsTrainingOnCopiesOfEachFold) {
  const std::vector<std::pair<Dataset, TrainOptions>> cases = {
      {three_classes(), {.gamma = 0.01, .balanced = true}},
      {three_classes(), {.scale = ScaleMethod::standard}},
      {three_classes(), {.type = ModelType::nu_svc, .nu = 0.2}},
      {slope(), {.type = ModelType::epsilon_svr}},
      {slope(), {.type = ModelType::nu_svr, .kernel = KernelType::linear, .scale = ScaleMethod::unit}},
      {slope(), {.type = ModelType::one_class, .gamma = 0.5}}};
  for (auto [data, options] : cases) {
    options.tolerance = 1e-6;
    const CrossValidation result = cross_validate(data, here(options), {.count = 3});
    for (std::size_t fold = 0; fold < 3; ++fold) {
      const Model model = train(part(data, result.folds, fold, false), options).model;
      const Dataset predicted = part({data.features(), result.predictions}, result.folds, fold, true);
      EXPECT_LT(largest_difference(predicted.labels().values, model.predict(predicted.features()).values),
                1e-3)
          << "type " << static_cast<int>(options.type) << ", fold " << fold;
    }
  }
}

TEST_P(Tune, ScoresEqualThoseOfSeparateFits) {
  const Dataset data = three_classes();
  const TrainOptions options{.scale = ScaleMethod::standard, .tolerance = 1e-6};
  const Tuning result =
      tune(data, {.values_of_c = {4, 1, 4}, .values_of_gamma = {2, 0.1}, .folds = {3}}, here(options));
  ASSERT_EQ(result.grid.size(), 4);
  EXPECT_EQ(std::pair(result.grid[1].c, result.grid[1].gamma), std::pair(1.0, 2.0));
  for (const GridPoint& point : result.grid) {
    TrainOptions setting = options;
    setting.c = point.c;
    setting.gamma = point.gamma;
    double total = 0;
    for (std::size_t fold = 0; fold < 3; ++fold) {
      const Dataset held_out = part(data, result.folds, fold, true);
      const Labels predicted =
          train(part(data, result.folds, fold, false), setting).model.predict(held_out.features());
      double right = 0;
      for (std::size_t row = 0; row < held_out.rows(); ++row) {
        right += predicted.values[row] == held_out.labels().values[row] ? held_out.weights()[row] : 0;
      }
      total += right / std::reduce(held_out.weights().begin(), held_out.weights().end());
    }
    EXPECT_NEAR(point.score, total / 3, 1e-12);
    EXPECT_LE(point.score, result.grid[result.best].score);
    if (&point == &result.grid[result.best]) {
      EXPECT_NEAR(result.fit->summary.dual_objective, train(data, setting).summary.dual_objective, 1e-4);
    }
  }
}

TEST(Tuning, EachMetricHasItsValueWorkedByHand) {
  // Fold 1 alone gives f(x) = x. On fold 0, that has 3 of 4 negatives right, 1 of 2 positives, and 6 of 8
  // pairs.
  const Dataset data = table(1, {-4, -3, -1, 2, -2, 5, -1, 1}, {0, 0, 0, 0, 1, 1, 0, 1});
  for (const auto& [metric, score] :
       {std::pair(Metric::accuracy, 4.0 / 6), std::pair(Metric::balanced_accuracy, 0.625),
        std::pair(Metric::f1, 0.5), std::pair(Metric::auc, 0.75)}) {
    const Tuning result =
        tune(data, {.values_of_c = {10}, .folds = {.of_row = {3, 3, 3, 3, 3, 3, 8, 8}}, .metric = metric},
             {.kernel = KernelType::linear});
    EXPECT_DOUBLE_EQ(result.grid.at(0).fold_scores.at(0), score);
    EXPECT_TRUE(std::isnan(result.grid[0].gamma));
  }
}

TEST(Tuning, MinimisesTheErrorOfARegressionOverTheDefaultGrid) {
  const Tuning result = tune(slope(), {}, {.type = ModelType::epsilon_svr});
  EXPECT_EQ(result.metric, Metric::mse);
  ASSERT_EQ(result.grid.size(), 20);
  EXPECT_EQ(result.grid[result.best].score, std::ranges::min(result.grid, {}, &GridPoint::score).score);
  EXPECT_LT(result.grid[result.best].score, 0.1);
}

TEST(Tuning, SpreadsClassesEvenlyAndTreatsWeightlessRowsAsAbsent) {
  const Dataset data = three_classes();
  const TuneOptions search{.values_of_c = {1}, .metric = Metric::auc, .refit = false};
  const Tuning result = tune(data, search);
  std::vector<std::size_t> is_weightless;
  std::map<double, std::array<int, 5>> counts;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    is_weightless.push_back(data.weights()[row] == 0 ? 1 : 0);
    counts[data.labels().values[row]].at(result.folds[row]) += data.weights()[row] > 0 ? 1 : 0;
  }
  for (const auto& [label, in_folds] : counts) {
    EXPECT_LE(std::ranges::max(in_folds) - std::ranges::min(in_folds), 1);
  }
  const Tuning without = tune(part(data, is_weightless, 1, false), search);
  EXPECT_GT(without.grid[without.best].score, 0.7);
  for (std::size_t k = 0; k < result.grid.size(); ++k) {
    EXPECT_EQ(result.grid[k].gamma, without.grid[k].gamma);
    EXPECT_NEAR(result.grid[k].score, without.grid[k].score, 0.01);
  }
  EXPECT_NE(tune(data, search, {.seed = 1}).folds, result.folds);
}

TEST(Tuning, LeavesOneOutEvenIfItIsTheLastOfItsClass) {
  const Dataset data = table(1, {0, 1, 2, 9}, {5, 5, 5, 6});
  for (const bool probability : {false, true}) {
    const CrossValidation result =
        cross_validate(data, {.kernel = KernelType::linear, .probability = probability}, {.count = 10});
    EXPECT_THAT(result.folds, testing::UnorderedElementsAre(0, 1, 2, 3));
    EXPECT_THAT(result.predictions.values, testing::Each(5));
  }
}

TEST(Tuning, TakesAPrecomputedKernel) {
  const Dataset data = clouds(40, 1, 1, 3);
  const std::vector<double> values = values_of(data.features());
  std::vector<double> gram;
  for (const double x : values) {
    std::ranges::transform(values, std::back_inserter(gram), [&](double z) { return x * z; });
  }
  EXPECT_EQ(cross_validate(table(40, gram, data.labels().values), {.kernel = KernelType::precomputed})
                .predictions.values,
            cross_validate(data, {.kernel = KernelType::linear}).predictions.values);
}

TEST(Tuning, WarmStartsSaveWork) {
  const Dataset data = clouds(1500, 4, 1, 4);
  const auto steps = [&](std::vector<double> values) {
    return tune(data,
                {.values_of_c = std::move(values), .values_of_gamma = {0.3}, .folds = {2}, .refit = false})
        .work.smo_steps;
  };
  EXPECT_LT(steps({1, 1.1, 1.2}), steps({1}) + steps({1.1}) + steps({1.2}));
}

TEST(Tuning, RefusesWhatItCannotScore) {
  const Dataset data = clouds(20, 2, 1, 5);
  const auto message = [&](const TuneOptions& search, const TrainOptions& options = {}) {
    return refusal([&] { tune(data, search, options); });
  };
  EXPECT_THAT(message({.values_of_c = {1, kNaN}}), HasSubstr("C must be"));
  EXPECT_THAT(message({.values_of_gamma = {-1}}), HasSubstr("gamma must be"));
  EXPECT_THAT(message({.values_of_gamma = {1}}, {.kernel = KernelType::linear}), HasSubstr("has no gamma"));
  EXPECT_THAT(message({.values_of_c = {1}}, {.type = ModelType::nu_svc}), HasSubstr("has no C"));
  EXPECT_THAT(message({.folds = {1}}), HasSubstr("at least 2 folds"));
  EXPECT_THAT(message({.folds = {.of_row = {0, 1}}}), HasSubstr("20 rows"));
  EXPECT_THAT(message({.metric = Metric::mse}), HasSubstr("regression"));
  EXPECT_THAT(message({.folds = {20}, .metric = Metric::auc}), HasSubstr("fewer folds"));
  EXPECT_THAT(message({}, {.type = ModelType::one_class}), HasSubstr("one-class"));
  EXPECT_THROW(tune(data, {}, {.resources = {.progress = [](const Progress&) { return false; }}}),
               Interrupted);
  EXPECT_EQ(tune(data, {}, {.limits = {.seconds = 0}}).grid.back().status, Status::limit);
}

}  // namespace
}  // namespace softmargin::test
