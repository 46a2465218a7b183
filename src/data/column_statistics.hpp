#pragma once

#include <cstddef>
#include <vector>

#include "data/peers.hpp"

namespace softmargin {

/// A column over all rows, implicit zeros included.
struct ColumnStatistics {
  std::size_t column = 0;
  std::size_t nonzeros = 0;
  double low = 0;
  double high = 0;
  double mean = 0;
  double deviation = 0;  ///< the square root of the mean squared distance from the mean

  double middle() const { return low / 2 + high / 2; }
  double radius() const { return high / 2 - low / 2; }
};

/// The columns that are not constant, in rising order. Memory follows the stored values, and the result
/// does not depend on the threads.
std::vector<ColumnStatistics> varying_columns(const Matrix& matrix, const Peers& peers);

}  // namespace softmargin
