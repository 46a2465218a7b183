#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

#include "solver/backend.hpp"
#include "solver/problem.hpp"

namespace softmargin::solver {

struct SolveOptions {
  double tolerance = 1e-3;
  std::int64_t max_rounds = std::numeric_limits<std::int64_t>::max();
  std::int64_t max_smo_steps = std::numeric_limits<std::int64_t>::max();  ///< the last round may pass it
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  std::uint64_t seed = 0;
  ProgressCallback progress = {};
  /// For one of many fits on an engine: no exact finish, and an audit only where it costs little beside the
  /// fit.
  bool one_of_many = false;
  /// Asked before each round. If it returns true, `on_snapshot` gets the multipliers in the problem's order:
  /// a feasible point, from which another solve can start.
  std::function<bool()> wants_snapshot = {};
  std::function<void(std::vector<double>)> on_snapshot = {};

  bool is_spent_by(const Work& work) const {
    return work.rounds >= max_rounds || work.smo_steps >= max_smo_steps;
  }
};

/// The one driver. It runs on the threads of the caller's task arena, and always returns a feasible point.
/// Where few variables are free, it solves their optimality conditions to rounding.
/// The solution refers to the source rows, whatever centring the encoding applied.
/// Throws DeviceError if the device's numbers fail the audit in double precision.
Solution solve(Engine& engine, DualProblem problem, const SolveOptions& options);

}  // namespace softmargin::solver
