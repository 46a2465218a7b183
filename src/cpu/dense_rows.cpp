#include "cpu/kernel_rows.hpp"
#include "solver/row_algebra.hpp"

namespace softmargin::cpu {
namespace {

/// Dense rows in panels, each feature's values side by side.
template <class Real>
class DenseLayout {
 public:
  static constexpr std::size_t kRows = kPanelRows;

  struct Columns {
    std::size_t count;
    Buffer<Real> values;  // [count][features]
    Buffer<Real> terms;
  };

  DenseLayout(const Context& context, std::span<const Index> rows, bool differences)
      : context_(context),
        argument_(context.encoding.kernel()),
        differences_(differences),
        features_(context.encoding.features()),
        values_(blocks_of(rows.size(), kRows) * kRows * features_),
        terms_(blocks_of(rows.size(), kRows) * kRows) {
    for_each_block(terms_.size(), kRows * block_for(4 * kRows * features_),
                   [&](std::size_t first, std::size_t last) { lay_out(rows, first, last); });
  }

  Columns columns(std::span<const Move> moves, double /*negligible*/) const {
    const std::size_t padded = moves.size() + kColumnPadding;
    Columns columns{moves.size(), Buffer<Real>(padded * features_), Buffer<Real>(padded)};
    std::fill_n(&columns.values[moves.size() * features_], kColumnPadding * features_, 0);
    std::fill(columns.terms.begin(), columns.terms.end(), 0);
    for_each_block(moves.size(), block_for(2 * features_), [&](std::size_t first, std::size_t last) {
      std::vector<double> scratch(features_);
      for (std::size_t k = first; k < last; ++k) {
        context_.encoding.prefetch(moves[std::min(k + kLookAhead, last - 1)].row);
        const double norm = convert(moves[k].row, scratch, &columns.values[k * features_]);
        columns.terms[k] = static_cast<Real>(argument_.column_term(norm));
      }
    });
    return columns;
  }

  std::size_t panel_cost(std::size_t columns) const { return columns * (features_ + 12); }

  std::size_t run(std::size_t panel, const Columns& columns, const Output<Real>& out) const {
    context_.products.of<Real>().dense(
        {features_, &values_[panel * kRows * features_], differences_ ? nullptr : &terms_[panel * kRows],
         columns.count, columns.values.data(), features_, 1, columns.terms.data()},
        out);
    return columns.count;
  }

 private:
  static constexpr std::size_t kLookAhead = 4;

  /// Fills whole panels, a cache line of each feature at a time. Rows past the end are zeros.
  void lay_out(std::span<const Index> rows, std::size_t first, std::size_t last) {
    constexpr std::size_t kLine = 64 / sizeof(Real);
    std::vector<double> scratch(features_);
    std::vector<Real> group(kLine * features_);
    for (std::size_t start = first; start < last; start += kLine) {
      const std::size_t count = std::min(kLine, rows.size() - std::min(start, rows.size()));
      for (std::size_t k = 0; k < count; ++k) {
        context_.encoding.prefetch(rows[std::min(start + k + kLookAhead, rows.size() - 1)]);
        const double norm = convert(rows[start + k], scratch, &group[k * features_]);
        terms_[start + k] = static_cast<Real>(argument_.row_term(norm));
      }
      std::fill_n(terms_.data() + start + count, kLine - count, 0);
      Real* place = &values_[start / kRows * kRows * features_ + start % kRows];
      for (std::size_t f = 0; f < features_; ++f, place += kRows) {
        std::fill_n(place, kLine, 0);
        for (std::size_t k = 0; k < count; ++k) {
          place[k] = group[k * features_ + f];
        }
      }
    }
  }

  /// Writes a scaled row, and returns the squared norm that its terms need.
  double convert(Index row, std::vector<double>& scratch, Real* out) const {
    context_.encoding.read(row, scratch.data());
    const double scale = argument_.scale / (differences_ ? std::numbers::sqrt2 : 1);
    for (std::size_t f = 0; f < features_; ++f) {
      out[f] = static_cast<Real>(scratch[f] * scale);
      scratch[f] = out[f];
    }
    return differences_ ? 0 : solver::linear::dot(scratch, scratch);
  }

  const Context& context_;
  Argument argument_;
  bool differences_;
  std::size_t features_;
  Buffer<Real> values_;  // [panels][features][kRows]
  Buffer<Real> terms_;
};

}  // namespace

template <class Real>
std::unique_ptr<KernelRows<Real>> make_dense_rows(const Context& context, std::span<const Index> rows,
                                                  bool differences) {
  return std::make_unique<PanelRows<Real, DenseLayout<Real>>>(context, rows, differences);
}

template std::unique_ptr<KernelRows<float>> make_dense_rows(const Context&, std::span<const Index>, bool);
template std::unique_ptr<KernelRows<double>> make_dense_rows(const Context&, std::span<const Index>, bool);

}  // namespace softmargin::cpu
