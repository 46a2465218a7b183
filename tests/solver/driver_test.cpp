#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include <softmargin/errors.hpp>
#include <softmargin/generate.hpp>

#include "cpu/engine.hpp"
#include "reference/reference.hpp"
#include "solver/kernel_sums.hpp"
#include "solver/solve.hpp"
#include "solver/subproblem.hpp"

namespace softmargin::solver {
namespace {

constexpr std::size_t kCache = std::size_t{1} << 28U;

std::unique_ptr<Engine> load(const Matrix& rows, const Kernel& kernel) {
  return cpu::load(std::make_shared<const Encoding>(rows, kernel, true), kCache);
}

DualProblem classification(const Dataset& data, double c) {
  DualProblem problem;
  for (Index row = 0; const double y : data.labels().values) {
    problem.variables.push_back(
        {.lower = std::min(0.0, y * c), .upper = std::max(0.0, y * c), .target = y, .row = row++});
  }
  return problem;
}

Matrix random_rows(std::size_t rows, std::size_t columns, double density, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> unit;
  std::vector<double> values(rows * columns);
  for (double& value : values) {
    value = unit(random) < density ? unit(random) : 0;
  }
  return Matrix::dense(rows, columns, std::move(values));
}

void expect_feasible(const DualProblem& problem, const std::vector<double>& beta) {
  ASSERT_EQ(beta.size(), problem.variables.size());
  for (std::size_t k = 0; k < beta.size(); ++k) {
    ASSERT_TRUE(beta[k] >= problem.variables[k].lower && beta[k] <= problem.variables[k].upper) << k;
  }
  EXPECT_NEAR(std::accumulate(beta.begin(), beta.end(), 0.0), 0, 1e-8);
}

/// From scratch, on every row.
double true_violation(const Matrix& rows, const Kernel& kernel, DualProblem problem,
                      const Solution& solution) {
  expect_feasible(problem, solution.beta);
  std::vector<std::size_t> support;
  std::vector<double> weights;
  for (std::size_t k = 0; k < solution.beta.size(); ++k) {
    if (solution.beta[k] != 0) {
      support.push_back(k);
      weights.push_back(solution.beta[k]);
    }
  }
  const std::vector<double> sums =
      exact_kernel_sums(KernelExpansion{kernel, rows.take(support), weights}, rows);
  for (std::size_t k = 0; k < sums.size(); ++k) {
    problem.variables[k].beta = solution.beta[k];
    problem.variables[k].residual = problem.variables[k].target - sums[k];
  }
  return violation(find_extremes(problem.variables));
}

/// The CPU's back end, but each term of an update is off by a share that depends on the arithmetic.
class SkewedBackend final : public Backend {
 public:
  struct Skew {
    double in_float = 0;
    double in_double = 0;
    bool spoils_a_row = false;  ///< one residual is NaN from the start
  };

  SkewedBackend(std::unique_ptr<Backend> inner, Skew skew, Arithmetic arithmetic)
      : inner_(std::move(inner)), skew_(skew), arithmetic_(arithmetic) {}

  std::int64_t apply(std::span<const Move> moves, double negligible) override {
    std::vector<Move> skewed(moves.begin(), moves.end());
    for (Move& move : skewed) {
      move.delta *=
          1 + (arithmetic_ == Arithmetic::full ? skew_.in_double : skew_.in_float) * (move.row % 3 - 1);
    }
    return inner_->apply(skewed, negligible);
  }
  std::unique_ptr<Backend> narrow(const Filter& filter) override {
    return std::make_unique<SkewedBackend>(inner_->narrow(filter), skew_, arithmetic_);
  }
  void reset(Arithmetic arithmetic) override { inner_->reset(arithmetic_ = arithmetic); }
  void merge(Backend& narrowed) override { inner_->merge(*dynamic_cast<SkewedBackend&>(narrowed).inner_); }
  Index size() const override { return inner_->size(); }
  Survey select(Index width) override { return inner_->select(width); }
  Tile gram_tile(std::span<const Index> positions) override { return inner_->gram_tile(positions); }
  KernelValues kernel_tile(std::span<const Index> rows) override { return inner_->kernel_tile(rows); }
  std::vector<Move> changes() override { return inner_->changes(); }
  std::vector<Variable> fetch(std::span<const Index> positions) override { return inner_->fetch(positions); }

 private:
  std::unique_ptr<Backend> inner_;
  Skew skew_;
  Arithmetic arithmetic_;
};

class SkewedEngine final : public Engine {
 public:
  SkewedEngine(const std::shared_ptr<const Encoding>& rows, SkewedBackend::Skew skew)
      : Engine(rows), inner_(cpu::load(rows, kCache)), skew_(skew) {}

  std::vector<Precision> precisions() const override { return inner_->precisions(); }
  std::unique_ptr<Backend> start(std::vector<Variable> variables, int groups,
                                 Arithmetic arithmetic) override {
    if (skew_.spoils_a_row) {
      variables[variables.size() / 3].residual = std::numeric_limits<double>::quiet_NaN();
    }
    return std::make_unique<SkewedBackend>(inner_->start(std::move(variables), groups, arithmetic), skew_,
                                           arithmetic);
  }

 private:
  std::unique_ptr<Engine> inner_;
  SkewedBackend::Skew skew_;
};

class Noisy : public testing::Test {
 protected:
  Dataset data_ = generate::noisy(5000, 1);
  Kernel kernel_{.gamma = 0.05};
  DualProblem problem_ = classification(data_, 1);
  std::shared_ptr<const Encoding> encoding_ =
      std::make_shared<const Encoding>(data_.features(), kernel_, true);
};

TEST_F(Noisy, AuditStepsDownFromAnArithmeticThatIsWorseThanItsEstimate) {
  for (const double skew : {3e-4, 1e-2}) {  // found by the last audit, and by the early one
    SkewedEngine engine(encoding_, {.in_float = skew});
    const Solution solution = solve(engine, problem_, {});
    EXPECT_EQ(solution.status, Status::converged);
    EXPECT_LE(true_violation(data_.features(), kernel_, problem_, solution), 2e-3) << skew;
  }
}

TEST_F(Noisy, DeviceThatIsWrongInDoubleGivesAnErrorAndNoModel) {
  SkewedEngine engine(encoding_, {.in_float = 1e-3, .in_double = 1e-3});
  EXPECT_THROW(solve(engine, problem_, {}), DeviceError);
}

TEST_F(Noisy, AResidualThatIsNoNumberGivesAnErrorThoughTheAuditMissesIt) {
  SkewedEngine engine(encoding_, {.spoils_a_row = true});
  EXPECT_THROW(solve(engine, problem_, {}), DeviceError);
}

TEST_F(Noisy, EveryInterruptionLeavesAFeasiblePoint) {
  const auto engine = cpu::load(encoding_, kCache);
  int all_calls = 0;
  solve(*engine, problem_, {.progress = [&](const Progress&) { return ++all_calls > 0; }});
  ASSERT_GT(all_calls, 10);
  for (int allowed = 0; allowed < all_calls; ++allowed) {
    int calls = 0;
    const Solution solution =
        solve(*engine, problem_, {.progress = [&](const Progress&) { return calls++ < allowed; }});
    EXPECT_EQ(solution.status, Status::interrupted);
    EXPECT_EQ(calls, allowed + 1);
    expect_feasible(problem_, solution.beta);
  }
}

TEST_F(Noisy, SnapshotsAreFeasibleAndShortenTheNextSolve) {
  const auto engine = cpu::load(encoding_, kCache);
  std::vector<double> last;
  const Solution whole = solve(*engine, problem_,
                               {.wants_snapshot = [] { return true; },
                                .on_snapshot =
                                    [&](std::vector<double> beta) {
                                      expect_feasible(problem_, beta);
                                      last = std::move(beta);
                                    }});
  for (std::size_t k = 0; k < last.size(); ++k) {
    problem_.variables[k].beta = last[k];
  }
  const Solution resumed = solve(*engine, problem_, {});
  EXPECT_LT(resumed.work.smo_steps, whole.work.smo_steps / 10);
  EXPECT_NEAR(resumed.objective, whole.objective, 1e-5 * -whole.objective);
}

TEST_F(Noisy, KnownResidualsSpareAPass) {
  const auto engine = cpu::load(encoding_, kCache);
  const Solution first = solve(*engine, problem_, {});
  for (std::size_t k = 0; k < first.beta.size(); ++k) {
    problem_.variables[k].beta = first.beta[k];
    problem_.variables[k].residual = first.margin_residual[k] + first.bias[0].value;
  }
  problem_.residual_error = first.error;
  const Solution again = solve(*engine, problem_, {});
  EXPECT_EQ(again.work.kernel_values, 0);
  EXPECT_EQ(again.beta, first.beta);
  problem_.residual_error = 1;
  EXPECT_GT(solve(*engine, problem_, {}).work.kernel_values, 0);
}

TEST_F(Noisy, SharedGramMatrixGivesTheSameAnswer) {
  const auto direct = cpu::load(encoding_, kCache);
  const Solution solution = solve(*cpu::share_gram(*direct, encoding_), problem_, {.one_of_many = true});
  EXPECT_LE(true_violation(data_.features(), kernel_, problem_, solution), 2e-3);
}

TEST(Driver, PrecomputedKernelCountsByItsSymmetricPart) {
  const Dataset data = generate::noisy(300, 2);
  const Kernel kernel{.gamma = 0.05};
  const DualProblem problem = classification(data, 1);
  std::vector<double> gram = reference::kernel_matrix(kernel, data.features(), data.features());
  gram[1] += 0.25;
  gram[300] -= 0.25;
  const Solution solution =
      solve(*load(Matrix::dense(300, 300, gram), {KernelType::precomputed}), problem, {});
  EXPECT_LE(true_violation(data.features(), kernel, problem, solution), 1e-9);
  EXPECT_THROW(load(data.features(), {KernelType::precomputed}), InvalidArgument);
}

TEST(Driver, RoundingBeyondTheToleranceIsRecheckedInDouble) {
  const Dataset data = generate::checkerboard(30000, 3);
  const Kernel kernel{.gamma = 10};
  const DualProblem problem = classification(data, 300);
  const Solution solution = solve(*load(data.features(), kernel), problem, {.one_of_many = true});
  EXPECT_GT(solution.error, 1e-3) << "the case no longer needs a recheck";
  EXPECT_EQ(solution.status, Status::converged);
  EXPECT_NEAR(true_violation(data.features(), kernel, problem, solution), solution.violation, 1e-4);
  EXPECT_LE(solution.violation, 2e-3);
}

TEST(Driver, HugeCStallsPromptly) {
  const Dataset data = generate::noisy(300, 8);
  const Matrix rows = random_rows(300, 2, 1, 8);
  const Solution solution = solve(*load(rows, {}), classification(data, 1e30), {.max_rounds = 200});
  EXPECT_EQ(solution.status, Status::stalled);
  EXPECT_THAT(solution.message, testing::HasSubstr("lower C"));
}

TEST(Driver, LongSparseRowsTakeNarrowPanels) {
  const Matrix rows = random_rows(70, 40000, 0.01, 9);
  const Kernel kernel{.gamma = 0.01};
  const DualProblem problem = classification(generate::noisy(70, 9), 1);
  for (const bool in_float : {false, true}) {
    const Solution solution = solve(*load(rows, kernel), problem, {.one_of_many = in_float});
    EXPECT_LE(true_violation(rows, kernel, problem, solution), 2e-3);
  }
}

TEST(Encoding, OneHugeColumnMakesNoGridOfTheOthers) {
  std::vector<double> values;
  const Matrix small = random_rows(100, 40, 1, 10);
  for (std::size_t row = 0; row < small.rows(); ++row) {
    small.for_each_value(row, [&](std::size_t column, double value) {
      values.push_back(column == 0 ? 1e6 * static_cast<double>(row % 2) : value);
    });
  }
  EXPECT_FALSE(Encoding(Matrix::dense(100, 40, values), {}, true).grid());
}

TEST(KernelSums, TinyWeightsDoNotAdmitAnArithmeticThatOverflows) {
  std::mt19937_64 random(11);
  std::vector<double> values(1500);
  std::ranges::generate(values, [&] { return std::normal_distribution<double>(0, 3e4)(random); });
  const Matrix rows = Matrix::dense(300, 5, values);
  const std::vector<double> weights(300, 1e-9);
  const KernelSums sums = kernel_sums([](auto encoded) { return cpu::load(std::move(encoded), 0); },
                                      KernelExpansion{{}, rows, weights}, rows, 1e-3);
  EXPECT_THAT(sums.values, testing::Pointwise(testing::DoubleNear(1e-12), weights));
}

TEST(KernelSums, LatticeKeepsItsErrorBoundWithOneToThreeFeatures) {
  for (std::size_t features = 1; features <= 3; ++features) {
    const Matrix vectors = random_rows(3000, features, 1, 4);
    const Matrix queries = random_rows(20000, features, 1, 5);
    std::vector<double> weights(vectors.rows());
    std::ranges::generate(weights, [k = 0]() mutable { return k++ % 5 - 2; });
    const Kernel kernel{.gamma = 8};
    const auto engine = load(queries, kernel);
    ASSERT_TRUE(engine->start({}, 1, engine->precisions().front().arithmetic)->sums_moves_first());

    const KernelSums sums = kernel_sums([](auto rows) { return cpu::load(std::move(rows), 0); },
                                        KernelExpansion{kernel, vectors, weights}, queries, 1e-3);
    std::vector<std::size_t> some(500);
    std::iota(some.begin(), some.end(), 0);
    EXPECT_THAT(
        std::vector(sums.values.begin(), sums.values.begin() + 500),
        testing::Pointwise(testing::DoubleNear(sums.error),
                           exact_kernel_sums(KernelExpansion{kernel, vectors, weights}, queries.take(some))));
  }
}

TEST(KernelSums, SharedVectorsMatchTheReference) {
  const Matrix vectors = random_rows(1100, 12, 0.3, 6);
  std::vector<std::vector<std::int64_t>> supports(3);
  std::vector<double> weights;
  for (std::int64_t k = 0; k < 1100; ++k) {
    supports[k % 7 == 0 ? 0 : 2].push_back(k);  // the second stays empty
    weights.push_back(static_cast<double>(k % 5) - 2);
  }
  std::vector<Combination> combinations;
  combinations.reserve(supports.size());
  for (const auto& support : supports) {
    combinations.push_back({support, std::span(weights).first(support.size())});
  }
  for (const KernelType type : {KernelType::rbf, KernelType::poly, KernelType::sigmoid}) {
    for (const std::size_t count : {1, type == KernelType::rbf ? 1030 : 9}) {
      const Kernel kernel{type, 0.5, 0.25, 3};
      const Matrix queries = random_rows(count, 14, 0.3, 7);  // two columns more
      const std::vector<double> gram = reference::kernel_matrix(kernel, queries, vectors);
      std::vector<double> expected(count * 3);
      for (std::size_t at = 0; at < expected.size(); ++at) {
        for (std::size_t k = 0; k < supports[at % 3].size(); ++k) {
          expected[at] += weights[k] * gram[at / 3 * 1100 + supports[at % 3][k]];
        }
      }
      const KernelExpansions expansions{kernel, vectors, combinations};
      const KernelSums sums =
          kernel_sums([](auto rows) { return cpu::load(std::move(rows), 0); }, expansions, queries, 1e-2);
      EXPECT_THAT(sums.values, testing::Pointwise(testing::DoubleNear(sums.error), expected));
      EXPECT_THAT(exact_kernel_sums(expansions, queries),
                  testing::Pointwise(testing::DoubleNear(1e-10), expected));
    }
  }
}

}  // namespace
}  // namespace softmargin::solver
