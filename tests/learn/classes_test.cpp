// Many classes, weights and probabilities.

#include <atomic>
#include <cmath>
#include <numeric>

#include "learn/folds.hpp"
#include "learn/probability.hpp"
#include "learn/support.hpp"
#include "learn/trainer.hpp"

namespace softmargin::test {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

/// Row i is of class i % classes, whose cloud lies `gap` along the axis of that number.
Dataset many_clouds(std::size_t rows, std::size_t columns, std::size_t classes, double gap = 2) {
  std::vector<double> values = values_of(clouds(rows, columns, 0, 5).features());
  std::vector<double> labels;
  for (std::size_t row = 0; row < rows; ++row) {
    labels.push_back(static_cast<double>(row % classes));
    values[row * columns + row % classes] += gap;
  }
  return table(columns, values, labels);
}

Dataset rows_where(const Dataset& data, const std::function<bool(std::size_t)>& keeps) {
  std::vector<std::size_t> rows;
  Labels labels;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    if (keeps(row)) {
      rows.push_back(row);
      labels.values.push_back(data.labels().values[row]);
    }
  }
  return {data.features().take(rows), labels};
}

Dataset pair_of(const Dataset& data, std::size_t negative, std::size_t positive) {
  return rows_where(data, [&](std::size_t row) {
    const auto label = static_cast<std::size_t>(data.labels().values[row]);
    return label == negative || label == positive;
  });
}

std::vector<double> column_of(const std::vector<double>& values, std::size_t column, std::size_t columns) {
  std::vector<double> own;
  for (std::size_t k = column; k < values.size(); k += columns) {
    own.push_back(values[k]);
  }
  return own;
}

class Classes : public OnDevice {
 protected:
  static void expect_pairs_as_if_alone(const Dataset& data, const TrainOptions& options, double accuracy) {
    const auto [model, summary] = train(data, here(options));
    const auto& functions = model.parts().functions;
    const auto values = model.decision_values(data.features(), device());
    double objective = 0;
    for (std::size_t k = 0; k < functions.size(); ++k) {
      const Fit alone = train(pair_of(data, functions[k].negative, functions[k].positive), options);
      EXPECT_LE(largest_difference(column_of(values, k, functions.size()),
                                   alone.model.decision_values(data.features())),
                accuracy)
          << k;
      objective += alone.summary.dual_objective;
    }
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_NEAR(summary.dual_objective, objective, accuracy * std::abs(objective));
  }
};
SOFTMARGIN_ON_DEVICES(Classes, "reference", "cpu", "cuda");

TEST_P(Classes, EachPairIsItsOwnTwoClassFit) {
  const Dataset data = many_clouds(120, 4, 4);
  expect_pairs_as_if_alone(data, {.gamma = 0.2, .tolerance = 1e-7}, 1e-5);
  expect_pairs_as_if_alone(as_sparse(data), {.kernel = KernelType::linear, .tolerance = 1e-7}, 1e-5);
  expect_pairs_as_if_alone(data, {.type = ModelType::nu_svc, .gamma = 0.2, .tolerance = 1e-7}, 1e-5);
  expect_pairs_as_if_alone(data, {.c = kInfinity, .gamma = 1.0, .tolerance = 1e-7}, 1e-5);
}

TEST_P(Classes, LargeJobsOnLongRowsGiveTheSamePairs) {
  expect_pairs_as_if_alone(many_clouds(1050, 70, 5), {.gamma = 0.01}, 1e-2);
}

TEST_P(Classes, WeightsReachEveryPair) {
  const Dataset dense = table(2, {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}, {0, 0, 1, 1, 2, 2});
  for (const Dataset& data : {dense, as_sparse(dense)}) {
    for (const bool probability : {false, true}) {
      const Model model = train(data, here({.c = 0.01,
                                            .kernel = KernelType::linear,
                                            .class_weights = {{"0", 0.1}, {"1.0", 10}, {"+2", 0.5}},
                                            .probability = probability}))
                              .model;
      // The lighter class of each pair is at its bound.
      const auto& functions = model.parts().functions;
      EXPECT_THAT(functions[0].coefficients, ElementsAre(-0.001, -0.001, DoubleNear(0.002, 1e-12)));
      EXPECT_THAT(functions[1].coefficients, ElementsAre(-0.001, -0.001, DoubleNear(0.002, 1e-12)));
      EXPECT_THAT(functions[2].coefficients, ElementsAre(DoubleNear(-0.01, 1e-12), 0.005, 0.005));
      EXPECT_THAT(model.predict(data.features()).values, Each(1));
    }
  }
  const Dataset uneven = table(1, {0, 1, 2, 3, 4, 5}, {0, 0, 0, 1, 1, 2});
  EXPECT_THAT(train(uneven, here({.class_weights = {{"2", 3}}, .balanced = true}))
                  .model.parts()
                  .provenance->class_weights,
              ElementsAre(2.0 / 3, 1, 6));
}

TEST_P(Classes, AWeightOfZeroDeletesTheRow) {
  const Dataset all = many_clouds(60, 3, 3);
  std::vector<double> weights(all.rows(), 1);
  std::fill_n(weights.begin(), 10, 0);
  const Dataset weighted(all.features(), all.labels(), {}, weights);
  const TrainOptions options =
      here({.scale = ScaleMethod::standard, .balanced = true, .probability = true, .tolerance = 1e-8});
  const Model model = train(weighted, options).model;
  const Model expected = train(rows_where(all, [](std::size_t row) { return row >= 10; }), options).model;
  EXPECT_LE(largest_difference(model.probabilities(all.features()), expected.probabilities(all.features())),
            1e-6);
  std::vector<std::int64_t> rows = expected.parts().provenance->support_rows;
  std::ranges::for_each(rows, [](std::int64_t& row) { row += 10; });
  EXPECT_EQ(model.parts().provenance->support_rows, rows);
}

TEST_P(Classes, AWeightlessClassKeepsItsColumn) {
  const Dataset data = many_clouds(80, 4, 4);
  for (const ModelType type : {ModelType::c_svc, ModelType::nu_svc}) {
    TrainOptions options = here({.type = type, .probability = true, .tolerance = 1e-8});
    const Model expected = train(pair_of(data, 1, 3), options).model;
    options.class_weights = {{"0", 0}, {"2", 0}};
    const Model model = train(data, options).model;
    const auto probabilities = model.probabilities(data.features());
    EXPECT_THAT(column_of(probabilities, 0, 4), Each(0));
    EXPECT_THAT(column_of(probabilities, 2, 4), Each(0));
    EXPECT_LE(largest_difference(column_of(probabilities, 3, 4),
                                 column_of(expected.probabilities(data.features()), 1, 2)),
              1e-6);
    EXPECT_EQ(model.predict(data.features()).values, expected.predict(data.features()).values);
  }
}

TEST_P(Classes, ProbabilitiesFromFewRowsNeverSlopeTheWrongWay) {
  for (std::size_t rows = 3; rows < 30; ++rows) {
    const Model model = train(clouds(rows, 2, 0, rows), here({.probability = true})).model;
    EXPECT_LE(model.parts().calibration->sigmoids.at(0).a, 0) << rows;
  }
  const Dataset two = table(1, {0, 1}, {0, 1});
  EXPECT_LE(largest_difference(train(two, here({.probability = true})).model.probabilities(two.features()),
                               {2. / 3, 1. / 3, 1. / 3, 2. / 3}),
            1e-6);
}

TEST_P(Classes, ExplainAndSweepReportEachPair) {
  const Dataset data = many_clouds(90, 3, 3);
  const TrainOptions options = here({.gamma = 0.3, .class_weights = {{"1", 2}}, .tolerance = 1e-8});
  const Sweep result = sweep(data, {0.5, 2}, options);
  const auto& [fit, swept] = result.points.at(1);
  const std::vector<Report> reports = explain_pairs(fit.model, data, {.per_row = true});
  ASSERT_EQ(reports.size(), 3);
  for (std::size_t k = 0; k < reports.size(); ++k) {
    const Dataset pair = pair_of(data, reports[k].negative, reports[k].positive);
    TrainOptions own = options;
    own.c = 2;
    own.class_weights.resize(k == 1 ? 0 : 1);
    const Report alone = explain(train(pair, own).model, pair);
    for (const Report& report : {reports[k], swept.at(k)}) {
      EXPECT_NEAR(report.objective, alone.objective, 1e-5);
      EXPECT_NEAR(report.duality_gap, 0, 1e-5);
      EXPECT_EQ(std::tie(report.rows, report.with_slack, report.bounded_support_vectors),
                std::tie(alone.rows, alone.with_slack, alone.bounded_support_vectors));
    }
  }
  EXPECT_EQ(reports[2].per_row.at(2).row, 4);
  const Report nu =
      explain_pairs(train(data, here({.type = ModelType::nu_svc, .tolerance = 1e-8})).model, data)[0];
  EXPECT_NEAR(nu.duality_gap, 0, 1e-5);
  EXPECT_EQ(nu.with_slack, nu.bounded_support_vectors);
}

TEST_P(Classes, AFoldIsTheFitToItsRows) {
  const Dataset data = many_clouds(90, 3, 3);
  std::vector<std::size_t> rows(90);
  std::iota(rows.begin(), rows.end(), 0);
  const auto kept = std::span(rows).first(70);
  const auto held_out = std::span(rows).last(20);
  for (const ModelType type : {ModelType::c_svc, ModelType::epsilon_svr}) {
    TrainOptions options = here({.type = type,
                                 .c = 3,
                                 .scale = ScaleMethod::unit,
                                 .balanced = is_classifier(type),
                                 .tolerance = 1e-7});
    learn::Trainer trainer(data, options, {}, kept);
    const learn::Solved start = trainer.solve({.c = 1, .rows = kept, .keeps_values = true});
    const learn::Solved solved = trainer.solve({.c = 3, .rows = kept, .start = &start, .one_of_many = true});
    const Model expected = train(rows_where(data, [](std::size_t row) { return row < 70; }), options).model;
    EXPECT_LE(largest_difference(trainer.decision_values(solved, held_out),
                                 expected.decision_values(data.features().take(held_out))),
              1e-4);
  }
}

TEST(ManyClasses, ThreadsChangeNoBit) {
  const Dataset data = many_clouds(1200, 6, 6);
  const auto fit_on = [&](int threads) {
    std::atomic<int> callers = 0;
    const auto progress = [&](const Progress&) {
      EXPECT_EQ(++callers, 1);
      return --callers == 0;
    };
    return train(data, {.probability = true, .resources = {.threads = threads, .progress = progress}});
  };
  const Fit one = fit_on(1);
  const Fit all = fit_on(0);
  EXPECT_EQ(one.model.probabilities(data.features()), all.model.probabilities(data.features()));
  EXPECT_EQ(one.summary.primal_objective, all.summary.primal_objective);
}

TEST(ManyClasses, AFailureOrAnInterruptionEndsEveryPair) {
  const Dataset data = many_clouds(1200, 6, 6, 0);
  EXPECT_THROW(train(data, {.c = kInfinity, .kernel = KernelType::linear}), NotSeparable);
  int calls = 0;
  const auto [model, summary] = train(
      data, {.probability = true, .resources = {.progress = [&](const Progress&) { return ++calls < 5; }}});
  EXPECT_EQ(summary.status, Status::interrupted);
  EXPECT_EQ(calls, 5);
  EXPECT_EQ(model.probabilities(data.features()).size(), 6 * data.rows());
}

TEST(ManyClasses, TinyOnesTrainAndPredictInBatches) {
  constexpr std::size_t kClasses = 240;  // 720 rows of 28,680 values are many batches
  std::vector<double> values;
  std::vector<double> labels;
  for (std::size_t row = 0; row < 3 * kClasses; ++row) {
    labels.push_back(static_cast<double>(row % kClasses));
    values.push_back(3 * labels.back() + static_cast<double>(row) / 2000);
  }
  const Dataset data = table(1, values, labels);
  EXPECT_EQ(train(data, {.gamma = 1.0}).model.predict(data.features()).values, labels);
}

TEST(ManyClasses, WideLinearOnesKeepNoWeightsAndStillGiveThem) {
  // 70 classes of two rows, each row with 13 columns of its own.
  std::vector<std::int64_t> offsets = {0};
  Labels labels;
  for (int row = 0; row < 140; ++row) {
    offsets.push_back(offsets.back() + 13);
    labels.values.push_back(row % 70);
  }
  std::vector<std::int64_t> columns(offsets.back());
  std::iota(columns.begin(), columns.end(), 0);
  const Dataset data(Matrix::sparse(columns.size(), offsets, columns, std::vector<double>(columns.size(), 1)),
                     labels);
  const Model model = train(data, {.kernel = KernelType::linear}).model;
  EXPECT_EQ(model.parts().functions[0].weights.rows(), 0);
  EXPECT_EQ(model.predict(data.features()).values, data.labels().values);
  const Model alone = train(pair_of(data, 0, 1), {.kernel = KernelType::linear}).model;
  EXPECT_LE(largest_difference(values_of(model.weights().take(std::vector<std::size_t>{0})),
                               values_of(alone.weights())),
            1e-9);
}

TEST(Probabilities, ApproachTheTrueOnes) {
  // For unit normal clouds 2 apart along the axes, the log odds of class k are 2 x_k.
  const Dataset data = many_clouds(3000, 3, 3);
  const std::vector<double> x = values_of(data.features());
  const auto found =
      train(data, {.kernel = KernelType::linear, .probability = true}).model.probabilities(data.features());
  double error = 0;
  for (std::size_t at = 0; at < x.size(); at += 3) {
    const double total = std::exp(2 * x[at]) + std::exp(2 * x[at + 1]) + std::exp(2 * x[at + 2]);
    ASSERT_NEAR(found[at] + found[at + 1] + found[at + 2], 1, 1e-12);
    error += std::abs(found[at + 2] - std::exp(2 * x[at + 2]) / total) / 3000;
  }
  EXPECT_LT(error, 0.02);
}

TEST(Probabilities, ComeFromRowsThatTheFitDidNotSee) {
  const Dataset noise = clouds(400, 8, 0, 9);
  for (const double c : {1e3, kInfinity}) {
    const Model model = train(noise, {.c = c, .gamma = 0.5, .probability = true}).model;
    EXPECT_EQ(model.predict(noise.features()).values, noise.labels().values);
    EXPECT_THAT(column_of(model.probabilities(noise.features()), 1, 2), Each(DoubleNear(0.4, 0.2)));
  }
  const Model regression =
      train(noise, {.type = ModelType::nu_svr, .c = 1e3, .gamma = 0.5, .probability = true}).model;
  EXPECT_NEAR(regression.parts().calibration->noise_scale, 1, 0.1);
  EXPECT_THAT(refusal([&] { regression.probabilities(noise.features()); }), HasSubstr("regression"));
  EXPECT_THAT(refusal([&] { train(noise).model.probabilities(noise.features()); }),
              HasSubstr("probability option"));
}

TEST(Probabilities, OfAnInlierRiseThroughTheMarks) {
  EXPECT_THAT(learn::fit_density_marks({-5, -4, -3, -2, -1, 1, 2, 3, 4, 5}),
              ElementsAre(-4.5, -3.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5, 4.5));
  const Model model = train(clouds(200, 2, 0, 3), {.type = ModelType::one_class, .probability = true}).model;
  EXPECT_THAT(column_of(model.probabilities_for({-1e9, 0, 1e9}), 1, 2), ElementsAre(0.001, 0.5, 0.999));
}

TEST(Folds, AreStratifiedAndFollowTheSeed) {
  std::vector<double> strata(50);
  std::fill_n(strata.begin(), 10, 1);
  const auto folds = learn::assign_folds(strata, 5, 1);
  for (std::size_t fold = 0; fold < 5; ++fold) {
    EXPECT_EQ(std::count(folds.begin(), folds.begin() + 10, fold), 2);
    EXPECT_EQ(std::count(folds.begin(), folds.end(), fold), 10);
  }
  EXPECT_EQ(folds, learn::assign_folds(strata, 5, 1));
  EXPECT_NE(folds, learn::assign_folds(strata, 5, 2));
}

}  // namespace
}  // namespace softmargin::test
