// Slack reports, sweeps over C, and its two limits.

#include <cmath>

#include "learn/support.hpp"
#include "reference/reference.hpp"

namespace softmargin::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

TrainOptions linear(double c) {
  return {.c = c, .kernel = KernelType::linear};
}

std::vector<std::size_t> counts_of(const Report& report) {
  return {report.beyond_margin, report.on_margin,  report.inside_margin,
          report.on_boundary,   report.wrong_side, report.errors};
}

TEST(Explain, GivesEachRowItsRegime) {
  const Dataset data = generate::intruder();
  const Report report = explain(train(data, linear(0.1)).model, data, {.per_row = true, .most_slack = 3});
  // f = x / 3 - 1
  const std::vector<double> slack = {1, 1, 0, 0, 1. / 3, 0, 0, 0, 1.5};
  std::string regimes;
  double multipliers = 0;
  for (const RowReport& row : report.per_row) {
    EXPECT_NEAR(row.slack, slack.at(row.row), 1e-9);
    regimes += std::string(regime_name(row.regime)) + " ";
    multipliers += row.multiplier;
  }
  EXPECT_EQ(regimes,
            "on_boundary on_boundary on_margin on_margin inside_margin on_margin on_margin beyond_margin "
            "wrong_side ");
  EXPECT_NEAR(multipliers, 79. / 180 + 1. / 18, 1e-9);
  EXPECT_THAT(counts_of(report), ElementsAre(1, 4, 1, 2, 1, 1));
  EXPECT_EQ(report.bounded_support_vectors, 4U);
  EXPECT_THAT(report.most_slack,
              ElementsAre(Field(&RowReport::row, 8), Field(&RowReport::row, 0), Field(&RowReport::row, 1)));
  EXPECT_TRUE(report.is_training_data);
  EXPECT_THAT(report.notes, testing::IsEmpty());
}

TEST(Explain, SaysWhatNewDataCannotShow) {
  const Dataset data = clouds(50, 2, 1, 1);
  const Model model = train(data).model;
  const Report own = explain(model, data);
  const Report other = explain(model, shuffled(data, 1), {.per_row = true});
  EXPECT_FALSE(other.is_training_data);
  EXPECT_TRUE(std::isnan(other.objective) && std::isnan(other.duality_gap) &&
              std::isnan(other.per_row.at(0).multiplier));
  EXPECT_THAT(other.notes, ElementsAre(HasSubstr("not the training rows")));
  EXPECT_NEAR(other.margin, 1 / std::sqrt(judge(model, data).norm_squared), 1e-12);
  EXPECT_NEAR(other.total_slack, own.total_slack, 1e-9);
  EXPECT_NEAR(other.dual_objective, own.dual_objective, 1e-9);
  EXPECT_TRUE(explain(model, as_sparse(data)).is_training_data);
}

TEST(Explain, TakesAModelFromElsewhere) {
  const Dataset data = generate::intruder();
  ModelParts parts = train(data, linear(10)).model.parts();
  parts.provenance.reset();
  DecisionFunction& function = parts.functions[0];
  function = {1, 0, function.support, function.coefficients, -function.bias};
  for (double& coefficient : function.coefficients) {
    coefficient = -coefficient;
  }
  const Report report = explain(Model(parts), data);
  EXPECT_NEAR(report.margin, 1, 1e-9);
  EXPECT_NEAR(report.total_slack, 3.5, 1e-9);
  EXPECT_TRUE(std::isnan(report.c) && std::isnan(report.objective) && !report.free_support_vectors);
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("does not record its C")));
}

TEST(Explain, MatchesLabelsByTheirText) {
  const Matrix rows = Matrix::dense(2, 1, {-1, 1});
  const Model model = train({rows, {{0, 1}, {"no", "yes"}}}).model;
  EXPECT_EQ(explain(model, {rows, {{0, 0}, {"yes"}}}).errors, 1U);
  EXPECT_THAT(refusal([&] { explain(model, {rows, {{1, 0}, {"maybe", "no"}}}); }),
              HasSubstr("row 2 (counting from 1) has the label 'maybe'"));
}

class LimitsOfC : public OnDevice {};
SOFTMARGIN_ON_DEVICES(LimitsOfC, "reference", "cpu", "cuda");

TEST_P(LimitsOfC, ZeroCIsTheConstantClassifier) {
  const auto values = [](const Dataset& data, const TrainOptions& options) {
    const Model model = train(data, here(options)).model;
    const Report report = explain(model, data, {.resources = device()});
    EXPECT_EQ(report.margin, kInfinity);
    EXPECT_EQ(report.objective, 0);
    EXPECT_EQ(report.support_vectors, 0U);
    return model.decision_values(data.features(), device());
  };
  EXPECT_THAT(values(generate::intruder(), linear(0)), testing::Each(-1));
  EXPECT_THAT(values(table(1, {1, 2, 3}, {0, 1, 1}), {.c = 0}), testing::Each(1));
  EXPECT_THAT(values(generate::separable(), {.c = 0}), testing::Each(0));
  EXPECT_THAT(values(generate::intruder(), {.c = 0, .bias = BiasForm::penalised}), testing::Each(0));
}

TEST_P(LimitsOfC, AHardMarginMeetsTheToleranceAfterRescaling) {
  // The classes are 0.002 apart across a line 20 long.
  const Dataset base = clouds(80, 2, 0, 2);
  std::vector<double> values = values_of(base.features());
  for (std::size_t row = 0; row < base.rows(); ++row) {
    values[2 * row] *= 4;
    values[2 * row + 1] = base.labels().values[row] * (0.001 + std::pow(values[2 * row + 1], 4));
  }
  const Dataset data = table(2, values, base.labels().values);
  const Fit fit = certified_fit(data, linear(kInfinity));
  const Report report = explain(fit.model, data);
  EXPECT_EQ(report.with_slack, 0U);
  EXPECT_GE(report.margin, 0.001);
  EXPECT_NEAR(report.objective, report.dual_objective, 2e-3 * report.objective);
}

/// Checks the proof: weights that sum to 1 within each class, whose averages meet in feature space.
void expect_proof(const Dataset& data, const TrainOptions& options, const Kernel& kernel) {
  try {
    train(data, options);
    ADD_FAILURE() << "it was separated";
  } catch (const NotSeparable& proof) {
    std::vector<std::size_t> rows;
    std::vector<double> weights;
    for (const double y : {-1, 1}) {
      double sum = 0;
      for (const auto [row, weight] : y < 0 ? proof.negative : proof.positive) {
        EXPECT_EQ(data.labels().values.at(row), y);
        EXPECT_GT(weight, 0);
        rows.push_back(row);
        weights.push_back(y * weight);
        sum += weight;
      }
      EXPECT_NEAR(sum, 1, 1e-9);
    }
    const Matrix points = data.features().take(rows);
    const std::vector<double> gram = reference::kernel_matrix(kernel, points, points);
    double distance_squared = 0;
    for (std::size_t k = 0; k < gram.size(); ++k) {
      distance_squared += weights[k / rows.size()] * gram[k] * weights[k % rows.size()];
    }
    EXPECT_LE(distance_squared, proof.distance * proof.distance + 1e-12);
    EXPECT_LE(proof.distance, 30 * kLeastSeparation);
    EXPECT_THAT(proof.what(), HasSubstr("row " + std::to_string(rows[0] + 1)));
  }
}

TEST_P(LimitsOfC, OverlappingClassesAreRefusedWithAProof) {
  TrainOptions options = here(linear(kInfinity));
  options.limits.rounds = 500;  // a refusal must be prompt
  std::vector<double> moved = values_of(generate::separable().features());
  moved[8] = 3.5;
  expect_proof(table(2, moved, generate::separable().labels().values), options, {KernelType::linear});
  expect_proof(generate::intruder(), options, {KernelType::linear});
  expect_proof(clouds(300, 6, 0.5, 3), options, {KernelType::linear});
  expect_proof(table(2, {0, 0, 2, 0, 0, 1, 1, 0, 1, -1}, {1, 1, 1, -1, -1}), options,
               {KernelType::linear});  // they touch

  options.kernel = KernelType::rbf;
  options.gamma = 0.1;
  expect_proof(table(1, {1, 2, 3, 2}, {1, 1, -1, -1}), options, {KernelType::rbf, 0.1});
  expect_proof(clouds(200, 1, 0, 4), options, {KernelType::rbf, 0.1});
}

class Sweeps : public OnDevice {};
SOFTMARGIN_ON_DEVICES(Sweeps, "reference", "cpu", "cuda");

TEST_P(Sweeps, ReproduceTheFirstTableInTheOrderGiven) {
  const std::vector<double> values = {1000, 0.01, 1, 0, 2, 0.1, kInfinity, 10, 1};
  const Sweep result = sweep(generate::intruder(), values, here(linear(-1)));
  std::vector<double> objectives;
  std::vector<double> biases;
  std::vector<bool> swallowed;
  for (const auto& [fit, reports] : result.points) {
    const Report& report = reports[0];
    objectives.push_back(report.objective);
    biases.push_back(report.bias);
    swallowed.push_back(report.margin_swallows_data);
  }
  EXPECT_LE(largest_difference(objectives, {3500.5, 231. / 3200, 3.875, 0, 7.5, 79. / 180, 35.5, 3.875}),
            1e-6);
  EXPECT_LE(largest_difference(biases, {-2, -0.9375, -1.25, -1, -2, -1, -2, -1.25}), 1e-9);
  EXPECT_THAT(swallowed, ElementsAre(false, true, false, true, false, false, false, false));
  EXPECT_EQ(result.settled_from, 2);
  EXPECT_TRUE(result.not_separable);
}

TEST_P(Sweeps, SayWhereTheSolutionSettlesOnlyIfItDoes) {
  const auto settled = [](const Dataset& data, const std::vector<double>& values) {
    return sweep(data, values, here(linear(1))).settled_from;
  };
  EXPECT_EQ(settled(generate::separable(), {0.1, 0.5, 5, kInfinity}), 0.5);
  EXPECT_EQ(settled(generate::separable(), {0.1, 5}), 5);
  EXPECT_EQ(settled(generate::intruder(), {0.1, 0.5, 1}), std::nullopt);
  EXPECT_EQ(settled(generate::intruder(), {1e-7, 1e-6}), std::nullopt);
}

class LargeSweeps : public OnDevice {};
SOFTMARGIN_ON_DEVICES(LargeSweeps, "cpu", "cuda");

TEST_P(LargeSweeps, AreOptimalAndCountAsExplainDoes) {
  const Dataset data = generate::checkerboard(4000);
  for (const BiasForm bias : {BiasForm::free, BiasForm::penalised}) {
    for (const auto& [fit, reports] :
         sweep(data, log_range(1, 64, 4), here({.gamma = 3.0, .bias = bias})).points) {
      const Report& report = reports[0];
      const Verdict verdict = judge(fit.model, data);
      EXPECT_TRUE(verdict.is_feasible);
      EXPECT_LE(verdict.violation, 2e-3);
      const Report exact = explain(fit.model, data, {.resources = device()});
      EXPECT_NEAR(exact.objective, verdict.primal, 1e-9 * verdict.primal);
      EXPECT_EQ(counts_of(report), counts_of(exact));
      EXPECT_NEAR(report.objective, exact.objective, 1e-4 * exact.objective);
      EXPECT_NEAR(report.margin, exact.margin, 1e-4 * exact.margin);
      EXPECT_LE(report.with_slack, report.bounded_support_vectors);
    }
  }
}

TEST(Sweep, TakesLessWorkThanSeparateFits) {
  const Dataset data = generate::checkerboard(3000);
  const std::vector<double> values = log_range(8, 32, 5);
  std::int64_t saved_steps = 0;
  for (const auto& [fit, reports] : sweep(data, values).points) {
    const Report& report = reports[0];
    saved_steps += train(data, {.c = report.c}).summary.work.smo_steps - fit.summary.work.smo_steps;
  }
  EXPECT_GT(saved_steps, 0);
  // Past the hard margin, nothing is left to do.
  EXPECT_LE(sweep(clouds(200, 3, 4, 1), {100, 1e6}).points.at(1).fit.summary.work.smo_steps, 10);
}

TEST(Sweep, KeepsTheFinishedFitsAtAnInterruption) {
  const Dataset data = generate::checkerboard(200);
  int calls = 0;
  sweep(data, {1}, {.resources = {.progress = [&](const Progress&) { return ++calls > 0; }}});
  const Sweep result =
      sweep(data, {1000, 1}, {.resources = {.progress = [&](const Progress&) { return calls-- > 0; }}});
  EXPECT_TRUE(result.is_interrupted);
  ASSERT_EQ(result.points.size(), 1U);
  EXPECT_EQ(result.points[0].reports[0].c, 1);
}

TEST(Sweep, ChecksEveryValueFirst) {
  EXPECT_THAT(refusal([] { sweep(generate::intruder(), {1, kNaN}); }), HasSubstr("C must"));
  EXPECT_THAT(refusal([] { sweep(generate::intruder(), {}); }), HasSubstr("at least one"));
}

TEST(Sweep, RangesHitRoundNumbers) {
  EXPECT_THAT(log_range(0.01, 1000, 6), ElementsAre(0.01, 0.1, 1, 10, 100, 1000));
  EXPECT_THAT(log_range(32, 0.5, 4), ElementsAre(32, 8, 2, 0.5));
  EXPECT_THAT(refusal([] { log_range(0, 1, 5); }), HasSubstr("positive"));
}

}  // namespace
}  // namespace softmargin::test
