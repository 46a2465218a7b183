#pragma once

#include <softmargin/matrix.hpp>

namespace softmargin::solver {

struct SymmetricMatrix {
  Matrix values;
  double largest = 0;  ///< magnitude
};

/// (K + K') / 2, which has the same quadratic form; the matrix itself if it is dense and symmetric to
/// rounding. Throws InvalidArgument unless it is square.
SymmetricMatrix symmetric_dense(const Matrix& gram);

}  // namespace softmargin::solver
