#include "solver/kernel_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/parallel.hpp"
#include "solver/batches.hpp"
#include "solver/column_sums.hpp"
#include "solver/kernel_tiles.hpp"
#include "solver/spatial_order.hpp"

namespace softmargin::solver {
namespace {

/// One matrix on top of the other, so that both get the same encoding.
Matrix stack(const Matrix& top, const Matrix& bottom) {
  const std::size_t rows = top.rows() + bottom.rows();
  const std::size_t columns = std::max(top.columns(), bottom.columns());
  const auto visit_row = [&](std::size_t row, const auto& visit) {
    row < top.rows() ? top.for_each_value(row, visit) : bottom.for_each_value(row - top.rows(), visit);
  };
  const std::size_t stored = top.stored_values() + bottom.stored_values();
  if (columns <= 2 * stored / rows) {
    const auto values = std::make_shared<Buffer<double>>(rows * columns);
    for_each_block(rows, block_for(columns), [&](std::size_t first, std::size_t last) {
      for (std::size_t row = first; row < last; ++row) {
        double* out = values->data() + row * columns;
        std::fill_n(out, columns, 0);
        visit_row(row, [out](std::size_t column, double value) { out[column] = value; });
      }
    });
    return {rows, columns, std::span<const double>(*values), values};
  }
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  indices.reserve(stored);
  values.reserve(stored);
  for (std::size_t row = 0; row < rows; ++row) {
    visit_row(row, [&](std::size_t column, double value) {
      indices.push_back(static_cast<std::int64_t>(column));
      values.push_back(value);
    });
    offsets.push_back(static_cast<std::int64_t>(values.size()));
  }
  return Matrix::sparse(columns, std::move(offsets), std::move(indices), std::move(values));
}

std::shared_ptr<const Encoding> encode_together(const Kernel& kernel, const Matrix& vectors,
                                                const Matrix& queries) {
  return std::make_shared<const Encoding>(stack(vectors, queries), kernel, false, Peers(), Use::predicting);
}

/// Rows first, first + 1, ... in the order that suits the encoding.
std::vector<Index> arranged_rows(const Encoding& encoding, Index first, std::size_t count) {
  std::vector<Index> rows(count);
  std::ranges::iota(rows, first);
  std::vector<Index> order = arrange(encoding, rows);
  std::ranges::transform(order, order.begin(), [first](Index item) { return first + item; });
  return order;
}

double sum_of_squares(std::span<const double> weights) {
  return std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
}

Precision choose_precision(const Engine& engine, double squares, double accuracy) {
  const std::vector<Precision> ladder = engine.precisions();
  return *std::find_if(ladder.begin(), ladder.end() - 1, [&](const Precision& precision) {
    return rounding_bound(engine.encoding(), precision, squares) <= accuracy;
  });
}

/// sums[i] += the combination's terms among vectors [first, first + count), whose values are [count][stride].
template <class Real>
void add_terms(const Combination& combination, std::size_t first, std::size_t count, const Real* values,
               std::size_t stride, std::span<double> sums) {
  const auto place = [&](std::size_t vector) {
    return std::ranges::lower_bound(combination.support, static_cast<std::int64_t>(vector)) -
           combination.support.begin();
  };
  constexpr std::ptrdiff_t kRun = 64;
  std::array<WeightedColumn<Real>, kRun> columns;
  for (auto k = place(first), end = place(first + count); k < end;) {
    std::size_t used = 0;
    for (; used < kRun && k < end; ++k) {
      columns[used++] = {values + (combination.support[k] - first) * stride, combination.weights[k]};
    }
    add_columns(std::span(columns).first(used), 0, sums.size(), sums.data());
  }
}

}  // namespace

KernelSums kernel_sums(const EngineFactory& load, const KernelExpansion& expansion, const Matrix& queries,
                       double accuracy) {
  const std::span<const double> weights = expansion.weights;
  KernelSums sums{std::vector<double>(queries.rows()), 0};
  if (weights.empty() || queries.rows() == 0) {
    return sums;
  }
  const auto encoding = encode_together(expansion.kernel, expansion.vectors, queries);
  const std::unique_ptr<Engine> engine = load(encoding);

  constexpr double kSkippedShare = 0.01;
  const double skipped = encoding->is_local() ? kSkippedShare * accuracy : 0;
  const Precision precision = choose_precision(*engine, sum_of_squares(weights), accuracy - skipped);
  sums.error = rounding_bound(*encoding, precision, sum_of_squares(weights)) + skipped;

  const auto first_query = static_cast<Index>(weights.size());
  const std::vector<Index> rows = arranged_rows(*encoding, first_query, queries.rows());
  const std::unique_ptr<Backend> backend = start_on_rows(*engine, rows, precision.arithmetic);
  std::vector<Move> moves;
  for (const Index row : arranged_rows(*encoding, 0, weights.size())) {
    moves.push_back({.delta = -weights[row], .row = row});
  }
  const std::size_t slice = slice_moves(*encoding, *backend);
  for (std::size_t first = 0; first < moves.size(); first += slice) {
    backend->apply(std::span(moves).subspan(first, std::min(slice, moves.size() - first)),
                   skipped / static_cast<double>(moves.size()));
  }
  for_each_variable(*backend, [&](const Variable& variable) {
    sums.values[variable.row - first_query] = variable.residual;
  });
  return sums;
}

KernelSums kernel_sums(const EngineFactory& load, const KernelExpansions& expansions, const Matrix& queries,
                       double accuracy) {
  const std::size_t outputs = expansions.combinations.size();
  const std::size_t vectors = expansions.vectors.rows();
  KernelSums sums{large_vector<double>(queries.rows() * outputs), 0};
  if (vectors == 0 || sums.values.empty()) {
    return sums;
  }
  const auto encoding = encode_together(expansions.kernel, expansions.vectors, queries);
  const std::unique_ptr<Engine> engine = load(encoding);
  double squares = 0;
  std::size_t terms = 0;
  for (const Combination& combination : expansions.combinations) {
    squares = std::max(squares, sum_of_squares(combination.weights));
    terms += combination.weights.size();
  }
  const Precision precision = choose_precision(*engine, squares, accuracy);
  sums.error = rounding_bound(*encoding, precision, squares);

  std::vector<Index> rows(vectors + queries.rows());
  std::ranges::iota(rows, 0);
  Buffer<double> strip_sums;  // [outputs][queries of one strip]
  for (std::size_t start = 0; start < queries.rows(); start += kTileSide) {
    const std::size_t count = std::min(kTileSide, queries.rows() - start);
    strip_sums.resize(outputs * count);
    std::ranges::fill(strip_sums, 0);
    const auto add_tile = [&](std::size_t first, std::size_t columns, const auto* values) {
      for_each_block(outputs, block_for(count * (terms / outputs + 1) / blocks_of(vectors, kTileSide)),
                     [&](std::size_t from, std::size_t to) {
                       for (std::size_t output = from; output < to; ++output) {
                         add_terms(expansions.combinations[output], first, columns, values,
                                   tile_stride(count), std::span(strip_sums).subspan(output * count, count));
                       }
                     });
    };
    for_each_kernel_tile(*engine, precision.arithmetic, std::span(rows).subspan(vectors + start, count),
                         std::span(rows).first(vectors), add_tile);
    constexpr std::size_t kBand = 16;
    for_each_block(count, kBand * block_for(kBand * outputs), [&](std::size_t from, std::size_t to) {
      for (std::size_t band = 0; band < outputs; band += kBand) {
        for (std::size_t q = from; q < to; ++q) {
          for (std::size_t output = band; output < std::min(outputs, band + kBand); ++output) {
            sums.values[(start + q) * outputs + output] = strip_sums[output * count + q];
          }
        }
      }
    });
  }
  return sums;
}

}  // namespace softmargin::solver
