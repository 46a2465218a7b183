#include <gtest/gtest.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <random>

#include "cpu/engine.hpp"
#include "solver/linear_algebra.hpp"
#include "solver/linear_start.hpp"

namespace softmargin::solver {
namespace {

struct Shape {
  const char* name;
  std::size_t rows;
  std::size_t columns;
  std::size_t stored = 0;  // ones in each sparse row; 0 for dense rows
  double first_scale = 0;  // if set, every row also has two columns: one this large and one of 0.001
  double noise = 1;
  double c = 1;
};

struct Data {
  Matrix rows;
  std::vector<double> signal;
};

Data make_data(const Shape& shape) {
  std::mt19937_64 random(shape.rows);
  std::normal_distribution<double> normal;
  std::vector<double> truth(shape.columns + 2);
  std::generate(truth.begin(), truth.end(), [&] { return normal(random); });
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  std::vector<double> signal;
  for (std::size_t i = 0; i < shape.rows; ++i) {
    signal.push_back(shape.noise * normal(random));
    const auto add = [&](std::size_t column, double value, double scale) {
      indices.push_back(static_cast<std::int64_t>(column));
      values.push_back(value * scale);
      signal.back() += truth[column] * value;
    };
    const std::size_t run = shape.stored == 0 ? 1 : shape.columns / shape.stored;
    for (std::size_t column = 0; column + run <= shape.columns; column += run) {
      add(column + random() % run, shape.stored == 0 ? normal(random) : 1, 1);
    }
    if (shape.first_scale > 0) {
      add(shape.columns, normal(random), shape.first_scale);
      add(shape.columns + 1, normal(random), 0.001);
    }
    offsets.push_back(static_cast<std::int64_t>(values.size()));
  }
  return {Matrix::sparse(truth.size(), offsets, indices, values), signal};
}

DualProblem classification(const Data& data, double c, int groups = 1) {
  DualProblem problem{.groups = groups};
  for (std::size_t i = 0; i < data.signal.size(); ++i) {
    const bool positive = data.signal[i] > 0;
    problem.variables.push_back({.lower = positive ? 0 : -c,
                                 .upper = positive ? c : 0,
                                 .target = positive ? 1.0 : -1.0,
                                 .row = static_cast<Index>(i)});
  }
  return problem;
}

// Two groups with sums that are not 0, and no targets.
DualProblem nu_classification(const Data& data, double c) {
  DualProblem problem = classification(data, c, 2);
  for (Variable& v : problem.variables) {
    v.group = v.target > 0 ? 1 : 0;
    v.beta = v.row % 2 == 0 ? v.lower + v.upper : 0;
    v.target = 0;
  }
  return problem;
}

// Two variables on each of some rows, out of order, with uneven bounds.
DualProblem regression(const Data& data, double c) {
  DualProblem problem;
  for (const double sign : {1.0, -1.0}) {
    for (std::size_t i = 0; i < data.signal.size(); i += 2) {
      const double bound = sign * c * static_cast<double>(i % 3);
      problem.variables.push_back({.lower = std::min(bound, 0.0),
                                   .upper = std::max(bound, 0.0),
                                   .target = data.signal[i] - 0.1 * sign,
                                   .row = static_cast<Index>(i)});
    }
  }
  return problem;
}

struct Verdict {
  double violation = 0;
  double objective = 0;
  std::array<double, kMaxGroups> sums{};
};

// From the source rows, with none of the solver's code.
Verdict judge(const Matrix& rows, const DualProblem& problem) {
  Verdict verdict;
  std::vector<double> w(rows.columns());
  for (const Variable& v : problem.variables) {
    EXPECT_TRUE(v.lower <= v.beta && v.beta <= v.upper);
    rows.for_each_value(v.row, [&](std::size_t column, double value) { w[column] += v.beta * value; });
    verdict.sums.at(v.group) += v.beta;
    verdict.objective -= v.target * v.beta;
  }
  const double bias = problem.groups == 0 ? verdict.sums[0] : 0;
  verdict.objective += std::inner_product(w.begin(), w.end(), w.begin(), bias * bias) / 2;
  const double none = problem.groups == 0 ? 0 : std::numeric_limits<double>::infinity();
  std::array rise{-none, -none};
  std::array fall{none, none};
  for (const Variable& v : problem.variables) {
    double residual = v.target - bias;
    rows.for_each_value(v.row, [&](std::size_t column, double value) { residual -= w[column] * value; });
    rise.at(v.group) = v.can_rise() ? std::max(rise.at(v.group), residual) : rise.at(v.group);
    fall.at(v.group) = v.can_fall() ? std::min(fall.at(v.group), residual) : fall.at(v.group);
  }
  verdict.violation = std::max(rise[0] - fall[0], rise[1] - fall[1]);
  return verdict;
}

// Checks what holds however the run ends.
Verdict improve(const Data& data, DualProblem& problem, const SolveOptions& options = {},
                Work* work = nullptr) {
  const Verdict before = judge(data.rows, problem);
  const Encoding encoding(data.rows, {KernelType::linear}, problem.groups == 1);
  const Work done = improve_linear_start(encoding, problem, options);
  if (work != nullptr) {
    *work = done;
  }
  const Verdict after = judge(data.rows, problem);
  double size = 0;
  for (const Variable& v : problem.variables) {
    size += std::abs(v.beta);
  }
  for (int group = 0; group < problem.groups; ++group) {
    EXPECT_NEAR(after.sums.at(group), before.sums.at(group), 1e-13 * size);
  }
  EXPECT_LE(after.objective, before.objective);
  return after;
}

constexpr Shape kTiny{"tiny_c", 1098, 2, 0, 0, 100, 1e-8};
constexpr Shape kTall{"tall", 12000, 4};
constexpr Shape kText{"text", 1000, 5000, 20};

class LinearStart : public testing::TestWithParam<Shape> {};

INSTANTIATE_TEST_SUITE_P(Shapes, LinearStart,
                         testing::Values(kTall, kText, kTiny, Shape{"unscaled", 4000, 5, 0, 4000},
                                         Shape{"one_hot", 4000, 24, 4},
                                         Shape{"small_c", 3000, 6, 0, 0, 1, 1e-5},
                                         Shape{"large_c", 3000, 6, 0, 0, 1, 1e4},
                                         Shape{"separable", 3000, 6, 0, 0, 0, 1e5}, Shape{"dense", 600, 70},
                                         Shape{"one_hot_large_c", 1222, 200, 10, 30, 0, 1e4},
                                         Shape{"unscaled_text", 400, 8000, 20, 4000}),
                         [](const auto& shape) { return shape.param.name; });

TEST_P(LinearStart, ReachesTheToleranceInEveryFormulation) {
  const Data data = make_data(GetParam());
  const double c = GetParam().c;
  std::map<std::string, DualProblem> problems{{"free bias", classification(data, c)},
                                              {"penalised bias", classification(data, c, 0)},
                                              {"nu", nu_classification(data, std::min(c, 1.0))},
                                              {"regression", regression(data, c)}};
  for (auto& [name, problem] : problems) {
    SCOPED_TRACE(name);
    EXPECT_LE(improve(data, problem).violation, 1e-3);
  }
}

TEST(LinearStartOptions, ReachesATightToleranceFromAWarmStart) {
  for (const Shape& shape : {kTall, kText}) {
    const Data data = make_data(shape);
    DualProblem problem = classification(data, 0.02);
    improve(data, problem);
    for (Variable& v : problem.variables) {
      v.lower *= 4;
      v.upper *= 4;
      v.beta *= 4;
    }
    EXPECT_LE(improve(data, problem, {.tolerance = 1e-8}).violation, 1e-8) << shape.name;
  }
}

TEST(LinearStartOptions, SolvesDegenerateProblems) {
  Data lone = make_data(kTall);
  std::fill(lone.signal.begin(), lone.signal.end(), -1);
  lone.signal[77] = 1;
  Data zeros{Matrix::dense(kTall.rows, 1, std::vector<double>(kTall.rows)), make_data(kTall).signal};
  for (const Data& data : {lone, zeros}) {
    DualProblem problem = classification(data, 1);
    EXPECT_LE(improve(data, problem).violation, 1e-3);
  }
}

TEST(LinearStartOptions, TakesFewPassesWhateverTheScaling) {
  for (const double scale : {1.0, 4000.0}) {
    const Data data = make_data({"", 40000, 4, 0, scale});
    DualProblem problem = classification(data, 1);
    Work work;
    EXPECT_LE(improve(data, problem, {}, &work).violation, 1e-3);
    EXPECT_LT(work.kernel_values, 15 * 40000);
  }
}

TEST(LinearStartOptions, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Data data = make_data({"", 20000, 12});
  const auto run = [&](int threads) {
    DualProblem problem = classification(data, 1);
    tbb::task_arena(threads).execute([&] { improve(data, problem); });
    return problem.variables;
  };
  EXPECT_TRUE(std::ranges::equal(run(1), run(2), {}, &Variable::beta, &Variable::beta));
}

TEST(LinearStartOptions, StaysFeasibleWhenCutShort) {
  for (const Shape& shape : {kTall, kText}) {
    const Data data = make_data(shape);
    for (const int limit : {0, 1, 2, 5}) {
      Work work;
      DualProblem problem = nu_classification(data, 1);
      EXPECT_GT(improve(data, problem, {.max_rounds = limit}, &work).violation, 1e-3);
      EXPECT_EQ(work.rounds, limit);

      int calls = 0;
      problem = classification(data, 1);
      improve(data, problem, {.progress = [&](const Progress&) { return calls++ < limit; }});
      EXPECT_EQ(calls, limit + 1);
    }
    DualProblem problem = classification(data, 1);
    EXPECT_EQ(improve(data, problem, {.deadline = std::chrono::steady_clock::now()}).objective, 0);
  }
}

TEST(LinearTrial, EndsOnTheOptimumWhetherOrNotItHandsOver) {
  const Data data = make_data({"wide", 2200, 256, 0, 0, 8});
  const auto engine = cpu::load(std::make_shared<Encoding>(data.rows, Kernel{KernelType::linear}, true), 0);
  const auto finish = [&](double c, const SolveOptions& options) {
    DualProblem problem = classification(data, c);
    const Solution solution = solve(*engine, problem, options);
    for (Variable& v : problem.variables) {
      v.beta = solution.beta[v.row];
    }
    const Verdict verdict = judge(data.rows, problem);
    EXPECT_NEAR(verdict.sums[0], 0, 1e-9);
    EXPECT_NEAR(verdict.objective / solution.objective, 1, 1e-9);
    EXPECT_EQ(verdict.violation <= 2e-3, solution.status == Status::converged);
    return solution;
  };
  const Solution easy = finish(1e-4, {});
  EXPECT_EQ(easy.status, Status::converged);
  EXPECT_LE(easy.work.rounds, 4);
  const Solution hard = finish(10, {});
  EXPECT_EQ(hard.status, Status::converged);
  EXPECT_GT(hard.work.rounds, 4);

  double last = 0;
  for (int rounds = 1; rounds <= 6; ++rounds) {
    const Solution cut = finish(10, {.max_rounds = rounds});
    EXPECT_EQ(cut.status, Status::limit);
    EXPECT_EQ(cut.work.rounds, rounds);
    EXPECT_LE(cut.objective, std::exchange(last, cut.objective));
  }
}

TEST(LinearAlgebra, SolvesWithASumOfOuterProductsAtAwkwardSizes) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  for (const std::size_t size : {1, 15, 16, 17, 33, 150}) {
    const std::size_t count = 2 * size + 3;
    std::vector<double> truth(size);
    std::generate(truth.begin(), truth.end(), [&] { return normal(random); });
    std::vector<double> right(size);
    linear::Columns panel(size, count);
    for (std::size_t k = 0; k < count; ++k) {
      std::generate_n(panel[k], size, [&] { return normal(random); });
      const double product = std::inner_product(truth.begin(), truth.end(), panel[k], 0.0);
      for (std::size_t i = 0; i < size; ++i) {
        right[i] += product * panel[k][i];
      }
    }
    auto matrix = linear::Columns::square(size);
    add_outer_products(panel, count, 1, matrix);
    ASSERT_TRUE(factorise(matrix));
    const std::vector<double> solution = solve_factorised(matrix, right);
    for (std::size_t i = 0; i < size; ++i) {
      EXPECT_NEAR(solution[i], truth[i], 1e-11) << size;
    }
    matrix = linear::Columns::square(size);
    add_outer_products(panel, count, -1, matrix);
    EXPECT_FALSE(factorise(matrix));
  }
}

}  // namespace
}  // namespace softmargin::solver
