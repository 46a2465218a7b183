// Options, labels, devices and models, as a caller meets them.

#include <unistd.h>

#include <cmath>
#include <fstream>

#include "learn/memory.hpp"
#include "learn/support.hpp"
#include "learn/trainer.hpp"

namespace softmargin::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Options, ABadOneIsNamed) {
  const std::vector<std::pair<TrainOptions, const char*>> cases = {
      {{.c = -1}, "C must"},
      {{.c = kNaN}, "C must"},
      {{.gamma = -1.0}, "gamma"},
      {{.gamma = kNaN}, "gamma"},
      {{.gamma = kInfinity}, "gamma"},
      {{.degree = -2}, "degree"},
      {{.coef0 = kNaN}, "coef0"},
      {{.tolerance = 0}, "tolerance"},
      {{.tolerance = -1}, "tolerance"},
      {{.tolerance = kNaN}, "tolerance"},
      {{.limits = {.seconds = kNaN}}, "time limit"},
      {{.limits = {.rounds = -1}}, "round limit"},
      {{.resources = {.device = "gpu"}}, "device"},
      {{.resources = {.device = "cuda:-1"}}, "device"},
      {{.resources = {.device = "cuda:0x"}}, "device"},
      {{.resources = {.threads = -1}}, "threads"},
      {{.c = kInfinity, .bias = BiasForm::penalised}, "penalised"},
      {{.c = kInfinity, .kernel = KernelType::sigmoid}, "indefinite"},
      {{.c = kInfinity, .kernel = KernelType::poly, .coef0 = -1}, "indefinite"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(refusal([&] { train(generate::separable(), bad.first); }), HasSubstr(bad.second));
  }
}

TEST(Options, GammaFollowsScikitLearn) {
  const auto gamma_for = [](const Dataset& data, const TrainOptions& options = {}) {
    return train(data, options).model.parts().kernel.gamma;
  };
  const Dataset data = table(2, {4, 0, 0, 2}, {0, 1});  // the variance is 11/4
  EXPECT_DOUBLE_EQ(gamma_for(data), 2. / 11);
  EXPECT_DOUBLE_EQ(gamma_for(as_sparse(data)), 2. / 11);
  EXPECT_DOUBLE_EQ(gamma_for(changed(data, [](std::size_t, double x) { return x + 1e9; })), 2. / 11);
  EXPECT_DOUBLE_EQ(gamma_for(data, {.scale = ScaleMethod::unit}), 2);
  EXPECT_EQ(gamma_for(data, {.gamma = GammaRule::automatic}), 0.5);
  EXPECT_EQ(gamma_for(table(3, std::vector<double>(6, 0.1), {0, 1})), 1);
}

TEST(Labels, TheirSpellingAndOrderChangeNothing) {
  const Dataset data = clouds(40, 2, 1, 1);
  const std::vector<double> expected = train(data).model.decision_values(data.features());
  for (Labels labels :
       {Labels{{0, 1}}, Labels{{1, 2}}, Labels{{-0.5, 7}}, Labels{{0, 2}, {"cat", "cow", "dog"}}}) {
    const Labels classes = labels;
    labels.values.clear();
    for (const double y : data.labels().values) {
      labels.values.push_back(classes.values[y > 0 ? 1 : 0]);
    }
    const Model model = train({data.features(), labels}).model;
    EXPECT_EQ(model.decision_values(data.features()), expected);
    const Labels predicted = model.predict(data.features());
    for (std::size_t row = 0; row < data.rows(); ++row) {
      EXPECT_EQ(predicted.text(row), classes.text(expected[row] >= 0 ? 1 : 0));
    }
  }
}

TEST(Labels, UnusableOnesGetTheirLikelyCause) {
  const auto message = [](std::size_t rows, double (*label)(double)) {
    std::vector<double> labels;
    while (labels.size() < rows) {
      labels.push_back(label(static_cast<double>(labels.size())));
    }
    return refusal([&] { train(table(1, labels, labels)); });
  };
  EXPECT_THAT(message(0, nullptr), HasSubstr("no rows"));
  EXPECT_THAT(message(5, [](double) { return 3.0; }), HasSubstr("only one class, '3'"));
  EXPECT_THAT(message(5, [](double k) { return k / 4; }), HasSubstr("regression"));
  EXPECT_THAT(message(60, [](double k) { return k; }), HasSubstr("wrong column"));
}

TEST(Devices, AutoKeepsASmallJobOnTheCpuAndSaysWhy) {
  const Summary summary = train(generate::intruder()).summary;
  EXPECT_EQ(summary.device, "cpu");
  EXPECT_THAT(summary.device_reason, HasSubstr("small"));
  EXPECT_EQ(summary.device_start_seconds, 0);
}

TEST(Devices, AGpuThatIsNotThereIsAnError) {
  const Dataset data = generate::intruder();
  const Model model = train(data).model;
  std::vector<std::pair<std::string, std::string>> cases = {{"cuda:999", ""}};
  for (const DeviceInfo& info : list_devices()) {
    if (!info.usable) {
      cases.emplace_back(info.name, info.name == "cuda" ? info.detail : info.name);
    }
  }
  for (const auto& [name, reason] : cases) {
    const Resources resources{.device = name};
    EXPECT_THAT(refusal<DeviceError>([&] { train(data, {.resources = resources}); }), HasSubstr(reason));
    EXPECT_THAT(refusal<DeviceError>([&] { model.predict(data.features(), resources); }), HasSubstr(reason));
  }
}

class Gpu : public OnDevice {};
SOFTMARGIN_ON_DEVICES(Gpu, "cuda");

TEST_P(Gpu, OnlyAutoLeavesOneThatIsTooSmall) {
  const Dataset data = table(1, {0, 1}, {-1, 1});
  constexpr std::size_t kManyFits = 1000000000000;
  const TrainOptions options = {.resources = {.gpu_memory_bytes = 1}};
  const learn::Solved solved = learn::Trainer(data, options, {.fits = kManyFits}).solve({});
  EXPECT_THAT(solved.functions[0].coefficients, ElementsAre(-1, 1));
  EXPECT_EQ(solved.summary.device, "cpu");
  EXPECT_THAT(solved.summary.device_reason, HasSubstr("could not take the job"));
  EXPECT_THROW(train(data, here(options)), OutOfDeviceMemory);
}

TEST(Memory, TheTightestControlGroupCounts) {
  const auto root =
      std::filesystem::path(testing::TempDir()) / ("softmargin-cgroup-" + std::to_string(getpid()));
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("proc/self/cgroup", "0::/jobs/mine\n");
  write("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  EXPECT_EQ(learn::cgroup_memory_limit(root), std::numeric_limits<std::size_t>::max());
  write("sys/fs/cgroup/jobs/memory.max", "5000\n");
  EXPECT_EQ(learn::cgroup_memory_limit(root), 5000U);
  write("proc/self/cgroup", "5:cpu,cpuacct:/jobs\n4:memory:/docker/hidden\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(learn::cgroup_memory_limit(root), 7000U);
  std::filesystem::remove_all(root);
}

TEST(Models, InconsistentPartsAreRefused) {
  const ModelParts good = train(generate::intruder(), {.kernel = KernelType::linear}).model.parts();
  const std::vector<void (*)(ModelParts&)> damages = {
      [](ModelParts& parts) { parts.functions.clear(); },
      [](ModelParts& parts) { parts.functions[0].positive = 2; },
      [](ModelParts& parts) { parts.functions[0].support.back() = 99; },
      [](ModelParts& parts) { parts.functions[0].support.front() = -1; },
      [](ModelParts& parts) { parts.functions[0].coefficients.pop_back(); },
      [](ModelParts& parts) { parts.functions[0].coefficients[0] = kNaN; },
      [](ModelParts& parts) { parts.functions[0].bias = kInfinity; },
      [](ModelParts& parts) { parts.kernel.type = KernelType::rbf; },
      [](ModelParts& parts) { parts.kernel.gamma = kNaN; },
      [](ModelParts& parts) { parts.classes.values = {1, 1}; },
      [](ModelParts& parts) { parts.features = 1; },
      [](ModelParts& parts) { parts.provenance->support_rows.back() = 9; },
      [](ModelParts& parts) { parts.provenance->options.c = -1; }};
  for (std::size_t k = 0; k < damages.size(); ++k) {
    ModelParts parts = good;
    damages[k](parts);
    EXPECT_THROW(Model{parts}, InvalidArgument) << "damage " << k;
  }
}

TEST(Models, VoteAmongManyClassesAndGiveATieToTheFirst) {
  // Linear, with no weights: f is x - 1, 2 x - 4 and 3 - x.
  const Model model({.kernel = {KernelType::linear},
                     .classes = {{10, 20, 30}},
                     .features = 1,
                     .support_vectors = Matrix::dense(2, 1, {1, 2}),
                     .functions = {{0, 1, {0}, {1}, -1}, {0, 2, {1}, {1}, -4}, {1, 2, {0}, {-1}, 3}}});
  const Matrix rows = Matrix::dense(4, 1, {0, 1.5, 2.5, 4});
  EXPECT_THAT(model.decision_values(Matrix::dense(1, 1, {4})), ElementsAre(3, 4, -1));
  EXPECT_THAT(model.predict(rows).values, ElementsAre(10, 10, 30, 20));
}

TEST(Models, MemoryFollowsTheStoredValues) {
  constexpr std::int64_t kFar = std::int64_t{1} << 40;
  const Dataset data(Matrix::sparse(kFar + 1, {0, 1, 2}, {0, kFar}, {1, 1}), {{-1, 1}});
  for (const char* device : {"cpu", "reference"}) {
    const TrainOptions options = {.c = 10, .kernel = KernelType::linear, .resources = {.device = device}};
    EXPECT_LE(largest_difference(train(data, options).model.decision_values(data.features()), {-1, 1}),
              1e-12);
  }
}

class Prediction : public OnDevice {};
SOFTMARGIN_ON_DEVICES(Prediction, "reference", "cpu", "cuda");

TEST_P(Prediction, ATieIsZeroAndPositiveAndANearTieKeepsItsSign) {
  // The support vectors mirror each other in the first axis, where f is therefore 0.
  const Dataset half = clouds(100, 2, 0, 1);
  DecisionFunction function;
  std::vector<double> vectors = values_of(half.features());
  std::vector<double> queries;
  for (std::size_t k = 0; k < 100; ++k) {
    vectors[2 * k + 1] = std::abs(vectors[2 * k + 1]);
    vectors.insert(vectors.end(), {vectors[2 * k], -vectors[2 * k + 1]});
    queries.insert(queries.end(), {vectors[2 * k], 0, vectors[2 * k], -1e-8, vectors[2 * k], 1e-8});
  }
  for (std::int64_t k = 0; k < 200; ++k) {
    function.support.push_back(k);
    function.coefficients.push_back(k < 100 ? 30 : -30);
  }
  const Model model({.classes = {{-1, 1}},
                     .features = 2,
                     .support_vectors = Matrix::dense(200, 2, vectors),
                     .functions = {function}});
  const Matrix rows = Matrix::dense(300, 2, queries);
  const std::vector<double> values = model.decision_values(rows, device());
  for (std::size_t k = 0; k < values.size(); k += 3) {
    EXPECT_THAT(std::vector(&values[k], &values[k] + 3), ElementsAre(0, testing::Lt(0), testing::Gt(0)));
  }
  EXPECT_EQ(model.labels_for(values).values[0], 1);
}

TEST_P(Prediction, TheOriginIsATieWhenTheBiasIsOnlyRounding) {
  ModelParts parts =
      train(table(1, {-0.3, 0.3}, {-1, 1}), here({.kernel = KernelType::linear})).model.parts();
  parts.functions[0].bias = -1e-16;
  EXPECT_THAT(Model(parts).decision_values(Matrix::dense(1, 1, {0}), device()), ElementsAre(0));
}

TEST_P(Prediction, ATinyCIsNotMistakenForATie) {
  const Dataset data = generate::separable();
  for (const KernelType kernel : {KernelType::rbf, KernelType::linear}) {
    const Model model = train(data, here({.c = 1e-12, .kernel = kernel})).model;
    EXPECT_THAT(model.decision_values(data.features(), device()), testing::Each(testing::Ne(0)));
  }
}

TEST_P(Prediction, TakesAnyWidthAndAppliesTheScaling) {
  const Dataset data = table(2, {0, 0, 10, 1000}, {-1, 1});
  const Model model = train(data, here({.c = 0.5, .gamma = 1.0, .scale = ScaleMethod::unit})).model;
  const double at_far_corner = (1 - std::exp(-2)) / 2;
  const auto value = [&](std::vector<double> row) {
    const std::size_t columns = row.size();
    return model.decision_values(Matrix::dense(1, columns, std::move(row)), device()).at(0);
  };
  EXPECT_NEAR(value({10, 1000}), at_far_corner, 1e-6);
  EXPECT_NEAR(value({0}), -at_far_corner, 1e-6);
  EXPECT_NEAR(value({10, 1000, 1}), at_far_corner * std::exp(-1), 1e-6);
  EXPECT_THAT(model.predict(Matrix::dense(0, 2, {}), device()).values, testing::IsEmpty());
}

TEST(Progress, CanInterruptALargePrediction) {
  const Model model = train(generate::checkerboard(300)).model;
  const Resources stopping{.progress = [](const Progress&) { return false; }};
  EXPECT_THROW(model.predict(generate::checkerboard(5000).features(), stopping), Interrupted);
}

}  // namespace
}  // namespace softmargin::test
