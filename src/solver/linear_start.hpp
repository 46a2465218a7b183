#pragma once

#include "solver/encoding.hpp"
#include "solver/problem.hpp"
#include "solver/solve.hpp"

namespace softmargin::solver {

/// Moves a linear-kernel problem's multipliers close to the optimum, working on w and never on a Gram
/// matrix. They stay feasible, also when a limit or the progress callback cuts it short, and those on a
/// bound equal it exactly. The driver finishes and checks the answer.
Work improve_linear_start(const Encoding& encoding, DualProblem& problem, const SolveOptions& options);

/// The limits within which to try working sets first, if that is worth it. Where few rows have many features,
/// they often finish long before the work on w would.
std::optional<SolveOptions> trial_before_linear_start(const Encoding& encoding, const DualProblem& problem,
                                                      SolveOptions options);

}  // namespace softmargin::solver
