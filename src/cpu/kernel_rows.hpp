#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <memory>
#include <numbers>
#include <span>

#include "cpu/panels.hpp"
#include "data/buffer.hpp"
#include "data/parallel.hpp"
#include "solver/backend.hpp"
#include "solver/column_sums.hpp"

namespace softmargin::cpu {

using solver::Encoding;
using solver::Index;
using solver::Move;

/// Arrays with one entry per row are this long, so that every panel is whole.
constexpr std::size_t padded_rows(std::size_t rows) {
  return blocks_of(rows, kSparsePanelRows) * kSparsePanelRows;
}

/// Sparse rows with more features than this have mostly rare ones, which cost more for each value.
constexpr Index kFewSparseFeatures = 1024;

struct Residuals {
  double* values = nullptr;         ///< aligned, padded_rows() long
  std::uint8_t* changed = nullptr;  ///< one flag for each kPanelRows values, set by whoever writes them

  void mark(std::size_t first, std::size_t last) const {
    std::fill(changed + first / kPanelRows, changed + blocks_of(last, kPanelRows), 1);
  }
};

/// Some rows of an encoded matrix, laid out for one arithmetic.
class RowProduct {
 public:
  virtual ~RowProduct() = default;
  /// As Backend::apply does to the residuals. Returns the number of kernel values computed.
  virtual std::int64_t subtract(std::span<const Move> moves, double negligible, Residuals residuals) = 0;
};

template <class Real>
class KernelRows : public RowProduct {
 public:
  /// out[k][i] = K(row i, moves[k].row), for i up to the end of the last panel.
  virtual void store(std::span<const Move> moves, std::span<Real* const> out) = 0;
  /// The same where the moves name these rows, in order. It may leave out the values with i < k.
  virtual void store_half(std::span<const Move> moves, std::span<Real* const> out) { store(moves, out); }
};

/// What a layout needs from its engine.
struct Context {
  const Encoding& encoding;
  Products products;
  /// [rows][gram_stride]: a precomputed kernel, or values that stand in for every arithmetic but the last.
  std::optional<solver::KernelValues> gram = {};
  std::size_t gram_stride = encoding.rows();

  bool looks_up(solver::Arithmetic arithmetic) const {
    return gram &&
           (arithmetic != solver::Arithmetic::full || encoding.kernel().type == KernelType::precomputed);
  }
};

template <class Real>
std::unique_ptr<KernelRows<Real>> make_dense_rows(const Context& context, std::span<const Index> rows,
                                                  bool differences);
template <class Real>
std::unique_ptr<KernelRows<Real>> make_boxed_rows(const Context& context, std::span<const Index> rows);
template <class Real>
std::unique_ptr<KernelRows<Real>> make_sparse_rows(const Context& context, std::span<const Index> rows);
template <class Real>
std::unique_ptr<KernelRows<Real>> make_stored_rows(const Context& context, std::span<const Index> rows);
std::unique_ptr<KernelRows<float>> make_byte_rows(const Context& context, std::span<const Index> rows);
std::unique_ptr<RowProduct> make_linear_rows(const Context& context, std::span<const Index> rows);

/// Whichever of those suits the encoding and the arithmetic.
template <class Real>
std::unique_ptr<KernelRows<Real>> make_rows(const Context& context, std::span<const Index> rows,
                                            solver::Arithmetic arithmetic);

/// What computing one kernel value costs, in dense float features.
double value_cost(const Encoding& encoding, solver::Arithmetic arithmetic);

/// Writes K(rows[i], columns[k]) as [columns][tile_stride(rows.size())], with finite padding. If the two are
/// one span, it computes only half where that pays.
template <class Real>
void store_values(const Context& context, solver::Arithmetic arithmetic, std::span<const Index> rows,
                  std::span<const Index> columns, Real* out);

/// residuals[i] += the weighted columns, for `count` rows.
template <class Real>
void add_stored(const std::vector<solver::WeightedColumn<Real>>& columns, std::size_t count,
                double* residuals) {
  constexpr std::size_t kLeastRows = 1024;  // of one task: longer runs of a column stream better
  for_each_block(count, kLeastRows * block_for(kLeastRows * columns.size() / 4),
                 [&](std::size_t first, std::size_t last) { add_columns(columns, first, last, residuals); });
}

/// Keeps the columns of moves that pass `recurs`, in at most half of `spare_bytes`, which it lowers by what
/// it holds: the other half is for the back ends narrowed from its own.
template <class Real>
std::unique_ptr<RowProduct> make_cached_rows(const Encoding& encoding, std::unique_ptr<KernelRows<Real>> rows,
                                             std::size_t count, std::function<bool(const Move&)> recurs,
                                             std::size_t& spare_bytes);

/// Space that back ends used by one thread can share. `sums` is all zeros between updates.
struct LatticeNodes {
  std::vector<double> sums;
  Buffer<float> rounded;
};

/// Whether float updates can go through a lattice (see lattice.hpp) of a modest size.
bool fits_lattice(const Encoding& encoding);
std::unique_ptr<RowProduct> make_lattice_rows(
    const Encoding& encoding, std::span<const Index> rows, LatticeNodes& nodes,
    std::function<std::unique_ptr<RowProduct>(std::span<const Index>)> make_direct);

/// How the vector code's argument t follows from the encoded rows, for kernels computed from products:
/// t = row_term(x) + column_term(z) + <scale * x, scale * z>.
struct Argument {
  explicit Argument(const Kernel& kernel)
      : rbf(kernel.type == KernelType::rbf),
        linear(kernel.type == KernelType::linear),
        scale(linear ? 1 : std::sqrt(kernel.gamma * (rbf ? 2 * std::numbers::log2e : 1))),
        offset(rbf || linear ? 0 : kernel.coef0) {}

  /// From the squared norm of the scaled row.
  double row_term(double norm) const { return rbf ? -norm / 2 : 0; }
  double column_term(double norm) const { return row_term(norm) + offset; }

  bool rbf;
  bool linear;
  double scale;
  double offset;
};

/// A layout whose products run panel by panel. Layout::Columns holds the moved rows as its panels want them,
/// and Layout::run(panel, columns, output) returns the number of columns that it computed.
template <class Real, class Layout>
class PanelRows final : public KernelRows<Real> {
 public:
  template <class... Options>
  PanelRows(const Context& context, std::span<const Index> rows, Options... options)
      : kernel_(context.encoding.kernel()), rows_(rows.size()), layout_(context, rows, options...) {}

  std::int64_t subtract(std::span<const Move> moves, double negligible, Residuals residuals) override {
    Buffer<Real> weights(moves.size() + 2 * kColumnPadding);
    std::fill(std::transform(moves.begin(), moves.end(), weights.begin(),
                             [](const Move& move) { return static_cast<Real>(move.delta); }),
              weights.end(), 0);
    return run(moves, negligible, {.weights = weights.data()}, residuals);
  }

  void store(std::span<const Move> moves, std::span<Real* const> out) override {
    run(moves, 0, {.stored = out.data()}, {});
  }

  void store_half(std::span<const Move> moves, std::span<Real* const> out) override {
    run(moves, 0, {.stored = out.data()}, {}, true);
  }

 private:
  std::int64_t run(std::span<const Move> moves, double negligible, Output<Real> output, Residuals residuals,
                   bool is_half = false) {
    output.type = kernel_.type;
    output.degree = kernel_.type == KernelType::poly ? kernel_.degree : 1;
    const auto columns = layout_.columns(moves, negligible);
    std::atomic<std::int64_t> values = 0;
    // No two tasks share a flag of `changed`.
    const std::size_t block =
        blocks_of(kPanelRows, Layout::kRows) * block_for(layout_.panel_cost(moves.size()));
    for_each_block(blocks_of(rows_, Layout::kRows), block, [&](std::size_t first, std::size_t last) {
      Output<Real> own = output;
      std::size_t computed = 0;
      for (std::size_t panel = first; panel < last; ++panel) {
        own.first_row = panel * Layout::kRows;
        own.residuals = residuals.values == nullptr ? nullptr : residuals.values + own.first_row;
        const std::size_t end = std::min(own.first_row + Layout::kRows, rows_);
        own.most_columns = is_half ? end : moves.size();
        const std::size_t count = layout_.run(panel, columns, own);
        if (count > 0 && residuals.changed != nullptr) {
          residuals.mark(own.first_row, end);
        }
        computed += count * (end - own.first_row);
      }
      values += static_cast<std::int64_t>(computed);
    });
    return values;
  }

  Kernel kernel_;
  std::size_t rows_;
  Layout layout_;
};

}  // namespace softmargin::cpu
