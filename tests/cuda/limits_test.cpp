// Too little memory, and devices that fail or are missing.
#include <gmock/gmock.h>

#include <array>
#include <future>
#include <softmargin/errors.hpp>
#include <thread>

#include "cuda/plan.hpp"
#include "cuda/support.hpp"

namespace softmargin::cuda_test {
namespace {

using harness::Scenario;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Every step of a fit, with a narrowed back end and a step down to double, checked against the reference.
void run_steps(const Exercise& exercise, std::size_t budget = 0) {
  const auto engine = cuda::load(exercise.encoding, 0, budget);
  Precision precision = engine->precisions().front();
  const auto backend = engine->start(exercise.variables, 1, precision.arithmetic);
  for (int rung = 0; rung < 2; ++rung) {
    backend->select(256);
    exercise.expect_gram(*backend, precision);
    backend->apply(exercise.moves, 1e-15);
    {
      const auto positive = backend->narrow({.rise_above = {-1e9, 0}, .fall_below = {-1e9, 0}});
      const Variable first = positive->fetch(spread(1, 1)).front();
      positive->apply(std::array{Move{0.0625, 0.0625 - first.beta, first.row, 0}}, 1e-15);
      EXPECT_EQ(positive->changes().size(), 1U);
    }
    exercise.expect_residuals(*backend, precision, 1, 1e-15);
    precision = engine->precisions().back();
    backend->reset(precision.arithmetic);
  }
}

std::size_t least_memory(const Exercise& exercise) {
  return cuda::MemoryPlan(*exercise.encoding, {}).total();
}

TEST(Budget, TheLeastThatIsAcceptedIsEnoughAndIsNeverExceeded) {
  std::vector<Shape> shapes = every_path();
  shapes.push_back({Form::dense, 200, 1500});  // the rows dwarf the scratch memory
  for (const Shape& shape : shapes) {
    SCOPED_TRACE(describe(shape));
    const Exercise exercise(shape, 190);
    for (const std::size_t budget : {least_memory(exercise), 5 * least_memory(exercise)}) {
      const Scenario scenario({});
      run_steps(exercise, budget);
      EXPECT_LE(harness::counters().peak_device_bytes, budget);
    }
  }
}

TEST(Budget, ARecheckInDoubleFitsBesideTheRowsInFloat) {
  const Exercise exercise({Form::dense, 1500, 400}, 20);
  const auto engine = cuda::load(exercise.encoding, 0, least_memory(exercise));
  const auto backend = engine->start(exercise.variables, 1, Arithmetic::expansion);
  backend->apply(exercise.moves, 0);
  const auto all = backend->narrow(kKeepAll);
  all->reset(Arithmetic::full);
  all->apply(exercise.moves, 0);
  exercise.expect_residuals(*all, engine->precisions().back());
  exercise.expect_residuals(*backend, engine->precisions().front());
}

TEST(Budget, CachesLeaveRoomForFitsThatStartLater) {
  const Exercise exercise({Form::pixels, 600, 128}, 2);
  const auto engine = cuda::load(exercise.encoding, 0, std::size_t{24} << 20);
  const auto first = engine->start(exercise.variables, 1, Arithmetic::bytes);
  std::vector<std::unique_ptr<solver::Backend>> others;
  for (int k = 0; k < 24; ++k) {  // each would like a cache of 1.5 MB
    others.emplace_back(first->narrow(kKeepAll))->apply(exercise.moves, 0);
  }
  for (int k = 0; k < 6; ++k) {
    others.emplace_back(engine->start(exercise.variables, 1, Arithmetic::bytes))->apply(exercise.moves, 0);
    exercise.expect_residuals(*others.back(), engine->precisions().front());
  }
}

TEST(Budget, FitsThatDoNotFitAtOnceTakeTurns) {
  const Exercise exercise({Form::dense, 300, 140}, 20);
  const auto engine = cuda::load(exercise.encoding, 0, least_memory(exercise));
  const auto fit = [&] {
    const auto backend = engine->start(exercise.variables, 1, Arithmetic::expansion);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // lets the others arrive
    const auto all = backend->narrow(kKeepAll);
    all->reset(Arithmetic::full);
    all->apply(exercise.moves, 0);
    exercise.expect_residuals(*all, engine->precisions().back());
  };
  std::array<std::future<void>, 6> fits;
  for (auto& running : fits) {
    running = std::async(std::launch::async, fit);
  }
  for (auto& running : fits) {
    EXPECT_NO_THROW(running.get());
  }
}

TEST(Budget, TheLargestStepsFitInTheLeastScratchMemory) {
  for (const Shape& shape : {Shape{Form::dense, 4100, 64}, Shape{Form::text, 1100, 5000}}) {
    SCOPED_TRACE(describe(shape));
    const auto encoding = encode(shape);
    const std::vector<Variable> variables = two_classes(*encoding);
    const std::vector<Variable> few(variables.begin(), variables.begin() + 40);
    std::vector<Move> terms = moves_of(variables, spread(encoding->rows(), encoding->rows()));
    for (Move& term : terms) {
      term.position = solver::kNone;
    }
    const auto run = [&](const cuda::Tuning& tuning) {
      const auto engine = cuda::load(encoding, 0, 0, tuning);
      engine->start(variables, 2, Arithmetic::full)->select(2);
      const auto backend = engine->start(few, 1, Arithmetic::full);
      backend->apply(terms, 0);
      return residuals_of(*backend);
    };
    const auto roomy = testing::Pointwise(testing::DoubleNear(1e-10), run({}));
    EXPECT_THAT(run({.tile_bytes = 0}), roomy);
    EXPECT_THAT(run({.fused_features = 0, .tile_bytes = 0}), roomy);
  }
}

TEST(Budget, DataThatCannotFitIsRefusedAtOnceWithTheNumbers) {
  const Exercise exercise({Form::dense, 2000, 140}, 1);
  const std::size_t needed = least_memory(exercise);
  const Scenario scenario({.memory_bytes = needed});
  EXPECT_THAT([&] { cuda::load(exercise.encoding, 0, 123456); },
              ThrowsMessage<OutOfDeviceMemory>(AllOf(HasSubstr(std::to_string(needed) + " bytes are needed"),
                                                     HasSubstr("123456 are free"))));
  // The default follows what is free, and a larger budget does not override it.
  EXPECT_THROW(cuda::load(exercise.encoding, 0, 0), OutOfDeviceMemory);
  EXPECT_THROW(cuda::load(exercise.encoding, 0, 10 * needed), OutOfDeviceMemory);
  EXPECT_EQ(harness::counters().allocations, 0);
}

TEST(Budget, TheDefaultShrinksToASmallDevice) {
  const Exercise exercise({Form::pixels, 1500, 140}, 100);
  const Scenario scenario({.memory_bytes = 2 * least_memory(exercise)});
  run_steps(exercise);
}

/// Makes each of the counted events fail in turn. Returns how many failures the back end got past.
int fail_each(std::int64_t harness::Counters::* events, std::int64_t harness::Settings::* failing) {
  int survived = 0;
  for (Shape shape : every_path()) {
    shape.rows = shape.form == Form::local ? shape.rows : 40;
    const Exercise exercise(shape, 8);
    const std::int64_t count = cost_of([&] { run_steps(exercise); }).*events;
    EXPECT_GT(count, 5);
    for (std::int64_t k = 1; k <= count; ++k) {
      SCOPED_TRACE(describe(shape) << ", event " << k);
      harness::Settings settings;
      settings.*failing = k;
      const Scenario scenario(settings);
      try {
        run_steps(exercise);
        ++survived;
      } catch (const DeviceError& error) {
        EXPECT_THAT(error.what(), testing::ContainsRegex("(CUDA|cuBLAS) failed to .*: .|bytes are needed"));
      }
      EXPECT_EQ(harness::holdings(), harness::Holdings{});
    }
  }
  return survived;
}

TEST(Failures, AnAllocationGivesASmallerPlanOrAClearErrorAndLeaksNothing) {
  EXPECT_GT(fail_each(&harness::Counters::allocations, &harness::Settings::failing_allocation), 0);
}

TEST(Failures, ARefusedLaunchIsAClearErrorAndLeaksNothing) {
  EXPECT_EQ(fail_each(&harness::Counters::launches, &harness::Settings::failing_launch), 0);
}

TEST(Failures, ACrashIsAClearErrorAndLeaksNothing) {
  // All but the last launch of each shape, whose result nothing reads.
  EXPECT_LE(fail_each(&harness::Counters::launches, &harness::Settings::crashing_launch),
            std::ssize(every_path()));
}

TEST(Failures, AnEngineOutlivesAFailedFit) {
  const Exercise exercise({Form::dense, 100, 140}, 30);
  const auto engine = cuda::load(exercise.encoding, 0, 0);
  const auto fit = [&] {
    const auto backend = engine->start(exercise.variables, 1, Arithmetic::expansion);
    backend->apply(exercise.moves, 0);
    exercise.expect_residuals(*backend, engine->precisions().front());
  };
  for (int launch = 1; launch <= 6; ++launch) {
    const Scenario scenario({.failing_launch = launch});
    EXPECT_THROW(fit(), DeviceError);
    fit();
  }
}

TEST(Inventory, SaysWhyAGpuCannotBeUsed) {
  const auto expect_problem = [](const harness::Settings& settings, const char* cause) {
    const Scenario scenario(settings);
    const cuda::Inventory found = cuda::inventory();
    EXPECT_THAT(found.gpus.empty() ? found.problem : found.gpus[0].problem, HasSubstr(cause));
    EXPECT_THAT([] { cuda::start_device(0); }, ThrowsMessage<DeviceError>(HasSubstr(cause)));
  };
  expect_problem({.has_driver = false}, "driver");
  expect_problem({.devices = 0}, "no NVIDIA GPU");
  expect_problem({.has_cublas = false}, "cuBLAS");
  expect_problem({.compute_capability = 75}, "CMAKE_CUDA_ARCHITECTURES=75");

  const Scenario scenario({.devices = 2});
  ASSERT_EQ(cuda::inventory().gpus.size(), 2U);
  EXPECT_EQ(cuda::inventory().gpus[1].problem, "");
  cuda::start_device(1);
  EXPECT_THAT([] { cuda::start_device(2); }, ThrowsMessage<DeviceError>(HasSubstr("no GPU 2")));
  EXPECT_EQ(harness::holdings(), harness::Holdings{});
}

}  // namespace
}  // namespace softmargin::cuda_test
