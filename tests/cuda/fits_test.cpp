// Whole fits under the one driver. Passes and rounds do not depend on the hardware, so the harness shows
// them.
#include <algorithm>
#include <cmath>
#include <iostream>

#include "cpu/engine.hpp"
#include "cuda/plan.hpp"
#include "cuda/support.hpp"
#include "solver/solve.hpp"

namespace softmargin::cuda_test {
namespace {

solver::Solution fit(solver::Engine& engine, double c, double tolerance = 1e-3) {
  solver::Solution solution =
      solver::solve(engine, {two_classes(engine.encoding(), c)}, {.tolerance = tolerance});
  EXPECT_EQ(solution.status, Status::converged);
  return solution;
}

solver::Solution fit_on_cpu(std::shared_ptr<const solver::Encoding> encoding, double c,
                            double tolerance = 1e-3) {
  return fit(*cpu::load(std::move(encoding), std::size_t{1} << 30), c, tolerance);
}

TEST(Fits, NeedAtMostAFifthMoreWorkThanOnTheCpu) {
  for (const Shape& shape :
       {Shape{Form::dense, 10000, 8}, Shape{Form::local, 6000, 6}, Shape{Form::dense, 10000, 2},
        Shape{Form::dense, 2500, 130}, Shape{Form::pixels, 2500, 130}, Shape{Form::text, 2500, 5000}}) {
    SCOPED_TRACE(describe(shape));
    const auto encoding = encode(shape);
    const solver::Solution cpu = fit_on_cpu(encoding, 1);
    const solver::Solution gpu = fit(*cuda::load(encoding, 0, 0), 1);
    std::cout << "rounds " << gpu.work.rounds << " against " << cpu.work.rounds << ", kernel values "
              << gpu.work.kernel_values << " against " << cpu.work.kernel_values << '\n';
    EXPECT_NEAR(gpu.objective, cpu.objective, 1e-5 * std::abs(cpu.objective));
    EXPECT_LE(5 * gpu.work.rounds, 6 * cpu.work.rounds);
    EXPECT_LE(5 * gpu.work.kernel_values, 6 * cpu.work.kernel_values);
  }
}

TEST(Fits, ConvergeInTheLeastMemoryAtAToleranceThatNeedsDouble) {
  for (const Shape& shape :
       {Shape{Form::dense, 1200, 8}, Shape{Form::pixels, 400, 130}, Shape{Form::text, 200, 5000}}) {
    SCOPED_TRACE(describe(shape));
    const auto encoding = encode(shape);
    const std::size_t budget = cuda::MemoryPlan(*encoding, {}).total();
    const harness::Scenario scenario({});
    const double objective = fit(*cuda::load(encoding, 0, budget), 1, 1e-9).objective;
    EXPECT_NEAR(objective, fit_on_cpu(encoding, 1, 1e-9).objective, 1e-11 * std::abs(objective));
    EXPECT_LE(harness::counters().peak_device_bytes, budget);
  }
}

}  // namespace
}  // namespace softmargin::cuda_test
