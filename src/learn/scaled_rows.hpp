#pragma once

#include <span>

#include <softmargin/options.hpp>

#include "data/peers.hpp"

namespace softmargin::learn {

/// The options' gamma as a number, for these rows before scaling.
double settle_gamma(const Matrix& rows, const TrainOptions& options, const Peers& peers = {});

/// Rows after the options' scaling, with their kernel.
struct ScaledRows {
  /// The scaling and gamma are fitted to the rows in `basis`, which rise.
  ScaledRows(const Matrix& unscaled, std::span<const std::size_t> basis, const TrainOptions& options,
             const Peers& peers = {});

  Scaling scaling;
  Matrix rows;
  Kernel kernel;
  bool centres_linear;  ///< where the multipliers sum to 0, a linear kernel's w does not depend on the origin
};

}  // namespace softmargin::learn
