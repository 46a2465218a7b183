#pragma once

#include <cstddef>
#include <span>

namespace softmargin::solver {

/// Kernel values that are held in memory.
template <class Real>
struct WeightedColumn {
  const Real* values;
  double weight;
};

/// out[i] += sum_k columns[k].weight * columns[k].values[i], in double, for i in [first, last).
void add_columns(std::span<const WeightedColumn<float>> columns, std::size_t first, std::size_t last,
                 double* out);
void add_columns(std::span<const WeightedColumn<double>> columns, std::size_t first, std::size_t last,
                 double* out);

}  // namespace softmargin::solver
