#include "cpu/kernel_rows.hpp"
#include "cpu/sparse_panels.hpp"

namespace softmargin::cpu {
namespace {

/// Sparse rows stay where the encoding keeps them. Each panel is indexed by feature just before its product.
template <class Real, class Panel>
class SparseLayout {
 public:
  static constexpr std::size_t kRows = Panel::kRows;

  struct Columns {
    std::vector<std::int64_t> offsets;
    Buffer<Index> features;
    Buffer<Real> values;
    Buffer<Real> terms;
  };

  SparseLayout(const Context& context, std::span<const Index> rows)
      : context_(context),
        source_(*context.encoding.sparse()),
        argument_(context.encoding.kernel()),
        rows_(rows.begin(), rows.end()),
        terms_(padded_rows(rows.size())) {
    for_each_block(terms_.size(), block_for(4 * row_length()), [&](std::size_t first, std::size_t last) {
      for (std::size_t at = first; at < last; ++at) {
        terms_[at] = static_cast<Real>(at < rows.size() ? argument_.row_term(norm(rows[at])) : 0);
      }
    });
  }

  Columns columns(std::span<const Move> moves, double /*negligible*/) const {
    Columns out{.offsets = {0}};
    for (const Move& move : moves) {
      out.offsets.push_back(out.offsets.back() + source_.offsets[move.row + 1] - source_.offsets[move.row]);
    }
    out.features.resize(out.offsets.back());
    out.values.resize(out.offsets.back());
    out.terms.resize(moves.size());
    for (std::size_t k = 0; k < moves.size(); ++k) {
      for (std::int64_t at = out.offsets[k], from = source_.offsets[moves[k].row]; at < out.offsets[k + 1];
           ++at, ++from) {
        out.features[at] = source_.features[from];
        out.values[at] = value(from);
      }
      out.terms[k] = static_cast<Real>(argument_.column_term(norm(moves[k].row)));
    }
    return out;
  }

  std::size_t panel_cost(std::size_t columns) const { return 4 * (columns + kRows) * row_length(); }

  std::size_t run(std::size_t panel, const Columns& columns, const Output<Real>& out) const {
    const auto own = std::span(rows_).subspan(panel * kRows, std::min(kRows, rows_.size() - panel * kRows));
    std::size_t stored = 0;
    for (const Index row : own) {
      stored += source_.offsets[row + 1] - source_.offsets[row];
    }
    thread_local Panel index;
    index.build(context_.encoding.features(), stored, [&](const auto& visit) {
      for (std::size_t k = 0; k < own.size(); ++k) {
        for (std::int64_t at = source_.offsets[own[k]], end = source_.offsets[own[k] + 1]; at < end; ++at) {
          visit(k, source_.features[at], value(at));
        }
      }
    });
    const std::size_t all = std::min(columns.terms.size(), out.most_columns);
    for (std::size_t column = 0; column < all; column += Panel::kChunkColumns) {
      const std::size_t count = std::min(Panel::kChunkColumns, all - column);
      index.take_columns(std::span(columns.offsets).subspan(column, count + 1), columns.features.data(),
                         columns.values.data());
      for (std::size_t row = 0; row < own.size(); row += kSparsePanelRows) {
        Output<Real> part = out;
        part.first_row += row;
        if (out.stored != nullptr) {
          part.stored += column;
        } else {
          part.weights += column;
          part.residuals += row;
        }
        context_.products.of<Real>().sparse(
            index.part(row, &terms_[part.first_row], count, &columns.terms[column]), part);
      }
    }
    return all;
  }

 private:
  Real value(std::int64_t at) const { return static_cast<Real>(source_.values[at] * argument_.scale); }

  double norm(Index row) const {
    double sum = 0;
    for (std::int64_t at = source_.offsets[row]; at < source_.offsets[row + 1]; ++at) {
      sum += double{value(at)} * value(at);
    }
    return sum;
  }

  std::size_t row_length() const { return source_.values.size() / source_.offsets.size() + 4; }

  const Context& context_;
  const solver::SparseRows& source_;
  Argument argument_;
  std::vector<Index> rows_;
  Buffer<Real> terms_;
};

}  // namespace

template <class Real>
std::unique_ptr<KernelRows<Real>> make_sparse_rows(const Context& context, std::span<const Index> rows) {
  if (context.encoding.features() > kFewSparseFeatures) {
    return std::make_unique<PanelRows<Real, SparseLayout<Real, PanelIndex<Real>>>>(context, rows);
  }
  return std::make_unique<PanelRows<Real, SparseLayout<Real, PanelTable<Real>>>>(context, rows);
}

template std::unique_ptr<KernelRows<float>> make_sparse_rows(const Context&, std::span<const Index>);
template std::unique_ptr<KernelRows<double>> make_sparse_rows(const Context&, std::span<const Index>);

}  // namespace softmargin::cpu
