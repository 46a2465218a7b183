#pragma once

#include <cstddef>
#include <span>

#include <softmargin/matrix.hpp>

namespace softmargin::solver {

enum class Measure {
  product,    ///< sum x z
  magnitude,  ///< sum |x z|
  distance,   ///< sum (x - z)^2
};

/// Measures rows [first, last) of a dense matrix, where they lie, against each of `others`, which is
/// [count][rows.columns()]. It writes [last - first][count], in plain double precision, on this thread.
void measure_rows(Measure measure, const Matrix& rows, std::size_t first, std::size_t last,
                  const double* others, std::size_t count, double* out);

}  // namespace softmargin::solver
