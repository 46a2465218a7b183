#include "cpu/kernel_rows.hpp"

namespace softmargin::cpu {
namespace {

/// Kernel values that are looked up, not computed.
template <class Real, class Stored>
class StoredRows final : public KernelRows<Real> {
 public:
  StoredRows(const Stored* matrix, const Context& context, std::span<const Index> rows)
      : matrix_(matrix),
        width_(context.encoding.rows()),
        stride_(context.gram_stride),
        rows_(rows.begin(), rows.end()) {}

  std::int64_t subtract(std::span<const Move> moves, double /*negligible*/, Residuals residuals) override {
    // Scattered rows touch every cache line of a column anyway, and whole columns add up several times
    // faster.
    constexpr std::size_t kLeastShare = 6;
    if (kLeastShare * rows_.size() >= width_) {
      std::vector<solver::WeightedColumn<Stored>> columns(moves.size());
      std::ranges::transform(moves, columns.begin(), [&](const Move& move) {
        return solver::WeightedColumn<Stored>{matrix_ + move.row * stride_, move.delta};
      });
      std::vector<double> sums(width_);
      add_stored(columns, width_, sums.data());
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        residuals.values[i] -= sums[rows_[i]];
      }
    } else {
      constexpr std::size_t kLeastRows = 512;  // of one task
      for_each_block(rows_.size(), std::max(kLeastRows, block_for(moves.size())),
                     [&](std::size_t first, std::size_t last) {
                       double* __restrict out = residuals.values;
                       for (const Move& move : moves) {
                         const Stored* column = matrix_ + move.row * stride_;
                         const double delta = move.delta;
                         for (std::size_t i = first; i < last; ++i) {
                           out[i] -= delta * column[rows_[i]];
                         }
                       }
                     });
    }
    residuals.mark(0, rows_.size());
    return static_cast<std::int64_t>(rows_.size() * moves.size());
  }

  void store(std::span<const Move> moves, std::span<Real* const> out) override {
    for_each_block(moves.size(), block_for(rows_.size()), [&](std::size_t first, std::size_t last) {
      for (std::size_t k = first; k < last; ++k) {
        const Stored* column = matrix_ + moves[k].row * stride_;
        std::ranges::transform(rows_, out[k], [column](Index row) { return static_cast<Real>(column[row]); });
      }
    });
  }

 private:
  const Stored* matrix_;
  std::size_t width_;
  std::size_t stride_;
  std::vector<Index> rows_;
};

}  // namespace

template <class Real>
std::unique_ptr<KernelRows<Real>> make_stored_rows(const Context& context, std::span<const Index> rows) {
  return std::visit(
      [&]<class Stored>(const Stored* matrix) -> std::unique_ptr<KernelRows<Real>> {
        return std::make_unique<StoredRows<Real, Stored>>(matrix, context, rows);
      },
      *context.gram);
}

template std::unique_ptr<KernelRows<float>> make_stored_rows(const Context&, std::span<const Index>);
template std::unique_ptr<KernelRows<double>> make_stored_rows(const Context&, std::span<const Index>);

}  // namespace softmargin::cpu
