#pragma once

#include <span>

#include "solver/backend.hpp"

namespace softmargin::solver {

/// -sum_k support[k].delta * K(row, support[k].row) for each row, on the host in double.
std::vector<double> negated_sums(const Encoding& encoding, std::span<const Index> rows,
                                 std::span<const Move> support);

/// The largest difference between a back end's residuals and the same computed afresh on the host in double,
/// over `count` variables: those that decide convergence, some at the edges of tiles, and some at random.
/// `support` holds every non-zero multiplier as its delta.
double measure_drift(Backend& level, const Encoding& encoding, std::span<const Move> support,
                     std::size_t count);

}  // namespace softmargin::solver
