#include "cpu/kernel_rows.hpp"

namespace softmargin::cpu {
namespace {

// Spreads the cost of looking up rare features.
constexpr std::size_t kLongPanelRows = 4 * kSparsePanelRows;
// A feature is common in a panel if one row in so many has it: then vectors are faster than a list.
constexpr std::size_t kCommonShare = 24;
constexpr std::size_t kMostCommon = 4096;  // bounds each thread's table
constexpr std::size_t kChunkColumns = 24;  // whose products stay in the first-level cache

/// One panel by feature: a dense table of the common features, and for each other a list of its rows.
/// Each thread keeps one.
template <class Real>
class PanelIndex {
 public:
  PanelIndex()
      : starts_(kChunkColumns * kLongPanelRows),
        slots_(kChunkColumns * kMostCommon + 1),
        values_(slots_.size()) {
    std::ranges::fill(starts_, 0);
  }

  /// for_each(visit) calls visit(row in the panel, feature, value) for each of `stored` values.
  template <class ForEach>
  void build(std::size_t rows, std::size_t features, std::size_t stored, const ForEach& for_each) {
    for (const Index f : seen_) {
      places_[f] = {};
    }
    seen_.clear();
    places_.resize(std::max(places_.size(), features));
    entries_.resize(std::max(entries_.size(), stored));
    seen_.resize(stored + 1);
    std::size_t distinct = 0;
    for_each([&](std::size_t /*row*/, Index f, Real /*value*/) {
      seen_[distinct] = f;
      distinct += places_[f].count++ == 0 ? 1 : 0;
    });
    seen_.resize(distinct);

    common_ = 0;
    std::size_t listed = 0;
    for (const Index f : seen_) {
      const std::size_t count = places_[f].count;
      const bool is_common = kCommonShare * count >= rows && common_ < kMostCommon;
      places_[f] = {static_cast<std::int64_t>(is_common ? common_++ : listed), is_common ? kCommon : 0};
      listed += is_common ? 0 : count;
    }
    table_.resize(std::max(table_.size(), rows * common_));
    std::fill_n(table_.begin(), rows * common_, 0);
    for_each([&](std::size_t row, Index f, Real value) {
      if (Place& place = places_[f]; place.count == kCommon) {
        table_[(row / kSparsePanelRows * common_ + place.first) * kSparsePanelRows + row % kSparsePanelRows] =
            value;
      } else {
        entries_[place.first + place.count++] = {static_cast<std::int32_t>(row), value};
      }
    });
  }

  /// Takes up to kChunkColumns columns: multiplies their rare features, and lists their common ones.
  void take_columns(std::span<const std::int64_t> offsets, const Index* features, const Real* values) {
    std::int32_t listed = 0;
    for (std::size_t k = 0; k + 1 < offsets.size(); ++k) {
      // No branch here depends on the feature, since none could be predicted.
      rare_.resize(std::max<std::size_t>(rare_.size(), offsets[k + 1] - offsets[k] + 1));
      std::size_t rare = 0;
      for (std::int64_t at = offsets[k]; at < offsets[k + 1]; ++at) {
        const Place place = places_[features[at]];
        slots_[listed] = static_cast<std::int32_t>(place.first);
        values_[listed] = values[at];
        listed += place.count == kCommon ? 1 : 0;
        rare_[rare] = {place, values[at]};
        rare += place.count > 0 ? 1 : 0;
      }
      Real* products = &starts_[k * kLongPanelRows];
      for (const auto& [place, z] : std::span(rare_).first(rare)) {
        for (const auto& [row, value] : std::span(entries_).subspan(place.first, place.count)) {
          products[row] += value * z;
        }
      }
      offsets_[k + 1] = listed;
    }
  }

  /// Those columns against kSparsePanelRows rows, from `first` on.
  SparsePanel<Real> part(std::size_t first, const Real* row_terms, std::size_t count,
                         const Real* column_terms) {
    return {table_.data() + first * common_,
            row_terms,
            count,
            offsets_.data(),
            slots_.data(),
            values_.data(),
            column_terms,
            starts_.data() + first,
            kLongPanelRows};
  }

 private:
  static constexpr std::int64_t kCommon = -1;

  struct Place {
    std::int64_t first : 48 = 0;  // of its entries, or its slot in the table
    std::int64_t count : 16 = 0;  // or kCommon
  };
  struct Entry {
    std::int32_t row;
    Real value;
  };

  std::vector<Place> places_;  // by feature
  Buffer<Index> seen_;
  Buffer<Entry> entries_;
  std::size_t common_ = 0;
  Buffer<Real> table_;   // [rows / kSparsePanelRows][common_][kSparsePanelRows]
  Buffer<Real> starts_;  // [kChunkColumns][kLongPanelRows]; all zeros between chunks
  std::array<std::int32_t, kChunkColumns + 1> offsets_ = {};
  Buffer<std::int32_t> slots_;
  Buffer<Real> values_;
  std::vector<std::pair<Place, Real>> rare_;  // of one column
};

/// Sparse rows stay where the encoding keeps them. Each panel is indexed by feature just before its product.
template <class Real, std::size_t Rows>
class SparseLayout {
 public:
  static constexpr std::size_t kRows = Rows;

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
    thread_local PanelIndex<Real> index;
    index.build(kRows, context_.encoding.features(), stored, [&](const auto& visit) {
      for (std::size_t k = 0; k < own.size(); ++k) {
        for (std::int64_t at = source_.offsets[own[k]], end = source_.offsets[own[k] + 1]; at < end; ++at) {
          visit(k, source_.features[at], value(at));
        }
      }
    });
    const std::size_t all = std::min(columns.terms.size(), out.most_columns);
    for (std::size_t column = 0; column < all; column += kChunkColumns) {
      const std::size_t count = std::min(kChunkColumns, all - column);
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
    return std::make_unique<PanelRows<Real, SparseLayout<Real, kLongPanelRows>>>(context, rows);
  }
  return std::make_unique<PanelRows<Real, SparseLayout<Real, kSparsePanelRows>>>(context, rows);
}

template std::unique_ptr<KernelRows<float>> make_sparse_rows(const Context&, std::span<const Index>);
template std::unique_ptr<KernelRows<double>> make_sparse_rows(const Context&, std::span<const Index>);

}  // namespace softmargin::cpu
