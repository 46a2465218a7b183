#pragma once

#include <span>
#include <vector>

#include "solver/variable.hpp"

namespace softmargin::solver {

/// What the driver computes from rows on the host, where other processes hold them.
class RemoteRows {
 public:
  virtual ~RemoteRows() = default;

  /// As in audit.hpp.
  virtual std::vector<double> negated_sums(std::span<const Index> rows, std::span<const Move> support) = 0;
  /// As in row_algebra.hpp.
  virtual std::vector<double> combine_rows(std::span<const Move> moves) = 0;
};

}  // namespace softmargin::solver
