// The five types of model, each judged from its definition and against the reference solver.

#include <cmath>
#include <numeric>

#include "learn/support.hpp"
#include "reference/reference.hpp"

namespace softmargin::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::array kTypes = {ModelType::c_svc, ModelType::nu_svc, ModelType::epsilon_svr, ModelType::nu_svr,
                               ModelType::one_class};

/// Two classes or, for regression, a noisy wave. Weights are 0, 1 or 2.
Dataset data_for(ModelType type, std::size_t rows, bool has_weights = false) {
  const Dataset data = clouds(rows, 4, 1, 7, 0.3);
  const std::vector<double> values = values_of(data.features());
  Labels labels = data.labels();
  std::vector<double> weights;
  for (std::size_t row = 0; row < rows; ++row) {
    labels.values[row] += is_regression(type) ? 5 + std::sin(2 * values[4 * row]) + values[4 * row + 1] : 0;
    weights.push_back(static_cast<double>(row % 3));
  }
  return {data.features(), labels, {}, has_weights ? weights : std::vector<double>()};
}

/// Checks the constraints and the optimality conditions that define the model's type, to within `slack`.
void expect_optimal(const Fit& fit, const Dataset& data, double slack) {
  const ModelParts& parts = fit.model.parts();
  const TrainOptions& options = parts.provenance->options;
  const FunctionSummary& summary = fit.summary.functions.at(0);
  const std::vector<double> f = fit.model.decision_values(data.features(), {.device = "reference"});
  std::vector<double> beta(data.rows());
  for (std::size_t k = 0; k < parts.support_vectors.rows(); ++k) {
    beta[parts.provenance->support_rows[k]] = parts.functions[0].coefficients[k];
  }
  double total_bound = 0;
  double sum = 0;
  double magnitude = 0;
  double violation = 0;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    const double y = data.labels().values[row];
    const double bound = summary.c * (data.weights().empty() ? 1 : data.weights()[row]);
    // How far the row lies on the side where it pays, and the sign that its coefficient then has.
    const double side = is_classifier(parts.type) ? y : is_regression(parts.type) && y < f[row] ? -1 : 1;
    const double loss = is_classifier(parts.type)   ? 1 - y * f[row]
                        : is_regression(parts.type) ? std::abs(y - f[row]) - summary.epsilon
                                                    : -f[row];
    ASSERT_TRUE(side * beta[row] >= 0 && std::abs(beta[row]) <= bound) << row;
    violation = std::max({violation, std::abs(beta[row]) < bound ? loss : 0, beta[row] != 0 ? -loss : 0});
    total_bound += bound;
    sum += beta[row];
    magnitude += std::abs(beta[row]);
  }
  EXPECT_EQ(fit.summary.status, Status::converged) << fit.summary.message;
  EXPECT_LE(violation, slack * (parts.type == ModelType::nu_svc ? summary.c : 1));
  if (parts.type != ModelType::one_class) {
    EXPECT_NEAR(sum, options.bias == BiasForm::free ? 0 : parts.functions[0].bias, 1e-9 * magnitude);
  }
  if (parts.type != ModelType::c_svc && parts.type != ModelType::epsilon_svr) {
    EXPECT_NEAR(magnitude, options.nu * total_bound, 1e-9 * magnitude);
  }
  EXPECT_NEAR(fit.summary.primal_objective, fit.summary.dual_objective,
              slack * total_bound * (parts.type == ModelType::nu_svc ? summary.c : 1));
}

class Types : public OnDevice {};
SOFTMARGIN_ON_DEVICES(Types, "reference", "cpu", "cuda");

TEST_P(Types, MeetTheirDefinitionsAndTheReference) {
  for (const ModelType type : kTypes) {
    for (const KernelType kernel : {KernelType::rbf, KernelType::linear, KernelType::poly}) {
      for (const bool has_weights : {false, true}) {
        SCOPED_TRACE(testing::Message()
                     << "type " << int(type) << ", kernel " << int(kernel) << ", weights " << has_weights);
        const Dataset dense = data_for(type, 60, has_weights);
        const Dataset sparse(as_sparse(dense).features(), dense.labels(), {},
                             {dense.weights().begin(), dense.weights().end()});
        TrainOptions options{
            .type = type, .c = 2, .nu = 0.6, .kernel = kernel, .degree = 2, .coef0 = 1, .tolerance = 1e-6};
        const Fit fit = train(has_weights ? sparse : dense, here(options));
        expect_optimal(fit, dense, 2e-6);
        options.resources.device = "reference";
        const Fit expected = train(dense, options);
        EXPECT_NEAR(fit.summary.dual_objective, expected.summary.dual_objective, 1e-4);
        EXPECT_LE(largest_difference(fit.model.decision_values(dense.features(), device()),
                                     expected.model.decision_values(dense.features())),
                  1e-4);
      }
    }
  }
}

TEST_P(Types, RegressionTakesAPenalisedBias) {
  const Dataset data = data_for(ModelType::epsilon_svr, 80, true);
  for (const KernelType kernel : {KernelType::rbf, KernelType::linear}) {
    expect_optimal(
        train(data, here({.type = ModelType::epsilon_svr, .kernel = kernel, .bias = BiasForm::penalised})),
        data, 2e-3);
  }
}

TEST_P(Types, AWeightCountsARowSoManyTimes) {
  for (const ModelType type : kTypes) {
    const Dataset weighted = data_for(type, 45, true);
    std::vector<std::size_t> rows;
    Labels labels;
    for (std::size_t row = 0; row < weighted.rows(); ++row) {
      rows.insert(rows.end(), row % 3, row);
      labels.values.insert(labels.values.end(), row % 3, weighted.labels().values[row]);
    }
    const TrainOptions options =
        here({.type = type, .gamma = 0.3, .balanced = is_classifier(type), .tolerance = 1e-7});
    const Model model = train(weighted, options).model;
    const Model expected = train({weighted.features().take(rows), labels}, options).model;
    EXPECT_LE(largest_difference(model.decision_values(weighted.features()),
                                 expected.decision_values(weighted.features())),
              1e-5)
        << int(type);
  }
}

TEST_P(Types, TinyWeightsOnlyScaleAOneClassModel) {
  const Dataset data = data_for(ModelType::one_class, 600, false);
  const TrainOptions options = here({.type = ModelType::one_class, .gamma = 0.3});
  const double plain = train(data, options).summary.dual_objective;
  const Dataset light(data.features(), data.labels(), {}, std::vector<double>(data.rows(), 1e-6));
  EXPECT_NEAR(train(light, options).summary.dual_objective * 1e12, plain, 1e-6 * std::abs(plain));
}

TEST_P(Types, APrecomputedKernelGivesTheSameModelInEitherForm) {
  constexpr std::size_t kRows = 40;
  const Matrix queries = clouds(9, 4, 1, 8).features();
  for (const ModelType type : kTypes) {
    const Dataset data = data_for(type, kRows, true);
    const std::vector<double> weights(data.weights().begin(), data.weights().end());
    TrainOptions options = here({.type = type, .gamma = 0.3, .tolerance = 1e-7});
    const auto expected = train(data, options).model.decision_values(queries);
    options.kernel = KernelType::precomputed;
    const auto gram = [&](const Matrix& rows) {
      return Matrix::dense(rows.rows(), kRows,
                           reference::kernel_matrix({.gamma = 0.3}, rows, data.features()));
    };
    const Model square = train({gram(data.features()), data.labels(), {}, weights}, options).model;
    EXPECT_LE(largest_difference(square.decision_values(gram(queries), device()), expected), 1e-5);
    EXPECT_THAT(refusal([&] { square.predict(queries); }), HasSubstr("needs 40 columns"));

    // Row i says in column 0 that its own column is 40 - i.
    const auto with_serials = [&](const Matrix& rows) {
      const std::vector<double> plain = values_of(gram(rows));
      std::vector<double> values;
      for (std::size_t row = 0; row < rows.rows(); ++row) {
        values.push_back(static_cast<double>(kRows - row));
        const auto own = std::span(plain).subspan(row * kRows, kRows);
        values.insert(values.end(), own.rbegin(), own.rend());
      }
      return as_sparse(table(kRows + 1, values, std::vector<double>(rows.rows()))).features();
    };
    const Model serial = train({with_serials(data.features()), data.labels(), {0}, weights}, options).model;
    EXPECT_LE(largest_difference(serial.decision_values(with_serials(queries), device()), expected), 1e-5);
  }
}

TEST_P(Types, AGammaOrDegreeOfZeroMakesAConstant) {
  const Dataset data = clouds(600, 3, 1, 2);
  for (const TrainOptions& options : {TrainOptions{.gamma = 0.0},
                                      {.kernel = KernelType::poly, .degree = 0},
                                      {.kernel = KernelType::sigmoid, .gamma = 0.0}}) {
    const auto [model, summary] = train(data, here(options));
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_THAT(model.decision_values(data.features(), device()), Each(testing::DoubleNear(-1, 2e-3)));
  }
}

TEST_P(Types, NuSvcSaysWhenNuIsOutOfReach) {
  const Dataset data = table(1, {0, 1, 2, 3, 4}, {0, 1, 0, 1, 0});
  EXPECT_THAT(refusal([&] { train(data, here({.type = ModelType::nu_svc, .nu = 0.9})); }),
              HasSubstr("at most 0.8"));
  EXPECT_EQ(train(data, here({.type = ModelType::nu_svc, .nu = 0.8})).summary.status, Status::converged);
  const Summary summary =
      train(data, here({.type = ModelType::nu_svc, .nu = 0.1, .kernel = KernelType::linear})).summary;
  EXPECT_EQ(summary.status, Status::stalled);
  EXPECT_THAT(summary.message, HasSubstr("raise nu"));
}

TEST_P(Types, AnyThatIsStoppedStillGivesAModel) {
  for (const ModelType type : kTypes) {
    const Dataset data = data_for(type, 50);
    TrainOptions options = here({.type = type, .probability = true, .limits = {.rounds = 0}});
    EXPECT_EQ(train(data, options).summary.status, Status::limit);
    options.limits = {};
    options.resources.progress = [](const Progress&) { return false; };
    const auto [model, summary] = train(data, options);
    EXPECT_EQ(summary.status, Status::interrupted);
    EXPECT_EQ(model.predict(data.features()).size(), data.rows());
  }
}

class FastTypes : public OnDevice {};
SOFTMARGIN_ON_DEVICES(FastTypes, "cpu", "cuda");

TEST_P(FastTypes, LargeFitsMeetTheirDefinitions) {
  for (const ModelType type : kTypes) {
    for (const KernelType kernel : {KernelType::rbf, KernelType::linear}) {
      SCOPED_TRACE(testing::Message() << "type " << int(type) << ", kernel " << int(kernel));
      const Dataset data = data_for(type, 2200, true);
      expect_optimal(train(data, here({.type = type, .nu = 0.6, .kernel = kernel})), data, 2e-3);
    }
  }
}

TEST_P(FastTypes, LargeNuSvcWhoseMarginIsLostInTheToleranceHasNotConverged) {
  const Summary summary =
      train(clouds(1500, 2, 0.5, 4), here({.type = ModelType::nu_svc, .nu = 0.2})).summary;
  EXPECT_EQ(summary.status, Status::stalled);
  EXPECT_THAT(summary.message, HasSubstr("raise nu"));
}

TEST(TypeOptions, PredictionsAreValuesOrInliers) {
  const Dataset line = table(1, {0, 1, 2, 3}, {1, 3, 5, 7});
  const Model model =
      train(line, {.type = ModelType::epsilon_svr, .c = 100, .epsilon = 0.3, .kernel = KernelType::linear})
          .model;
  EXPECT_LE(largest_difference(model.predict(line.features()).values, {1.3, 3.1, 4.9, 6.7}), 1e-9);
  const Model region =
      train(clouds(200, 2, 0, 3), {.type = ModelType::one_class, .nu = 0.1, .gamma = 0.05}).model;
  EXPECT_THAT(region.predict(Matrix::dense(2, 2, {0, 0, 9, 9})).values, ElementsAre(1, -1));
  EXPECT_THAT(refusal([&] { explain(model, line); }), HasSubstr("only classifiers"));
}

TEST(TypeOptions, WhatDoesNotApplyIsRefusedByName) {
  const Dataset data = clouds(10, 2, 1, 1);
  for (const auto& [options, name] : std::vector<std::pair<TrainOptions, std::string>>{
           {{.type = ModelType::nu_svr, .nu = 0}, "nu must"},
           {{.type = ModelType::one_class, .nu = kNaN}, "nu must"},
           {{.type = ModelType::epsilon_svr, .epsilon = -1}, "epsilon must"},
           {{.type = ModelType::epsilon_svr, .c = kInfinity}, "C must"},
           {{.type = ModelType::nu_svc, .bias = BiasForm::penalised}, "bias"},
           {{.type = ModelType::one_class, .balanced = true}, "class weights"},
           {{.class_weights = {{"1", -1}}}, "weight of class '1'"},
           {{.class_weights = {{"7", 1}}}, "the classes are '-1' and '1'"},
           {{.class_weights = {{"1", 1}, {"+1.0", 2}}}, "two weights"},
           {{.class_weights = {{"1", 0}}}, "only one class"},
           {{.c = 1e200, .class_weights = {{"1", 1e200}}}, "overflows"},
           {{.kernel = KernelType::precomputed}, "square"},
           {{.kernel = KernelType::precomputed, .scale = ScaleMethod::unit}, "cannot be scaled"}}) {
    EXPECT_THAT(refusal([&, own = options] { train(data, own); }), HasSubstr(name));
  }
  const Matrix rows = Matrix::dense(2, 1, {0, 1});
  EXPECT_THAT(refusal([&] { train({rows, {{0, 1}, {"a", "b"}}}, {.type = ModelType::nu_svr}); }),
              HasSubstr("words"));
  EXPECT_THAT(refusal([&] { train({rows, {{0, 1}}, {}, {0, 0}}); }), HasSubstr("all rows are zero"));
}

}  // namespace
}  // namespace softmargin::test
