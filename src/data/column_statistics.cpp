#include "data/column_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/parallel.hpp"

namespace softmargin {
namespace {

// A slot for each column or, where columns outnumber the stored values, for each column in use.
class Slots {
 public:
  Slots(const Matrix& matrix, const Peers& peers) : count_(matrix.columns()) {
    if (count_ > peers.total(matrix.stored_values())) {
      if (const auto* sparse = std::get_if<Matrix::Sparse>(&matrix.storage())) {
        used_.assign(sparse->indices.begin(), sparse->indices.end());
      }
      std::sort(used_.begin(), used_.end());
      used_.erase(std::unique(used_.begin(), used_.end()), used_.end());
      peers.unite(used_);
      count_ = used_.size();
    }
  }

  std::size_t count() const { return count_; }
  std::size_t column(std::size_t slot) const { return used_.empty() ? slot : used_[slot]; }
  std::size_t slot(std::size_t column) const {
    return used_.empty() ? column : std::lower_bound(used_.begin(), used_.end(), column) - used_.begin();
  }

 private:
  std::size_t count_;
  std::vector<std::size_t> used_;
};

struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  std::size_t nonzeros = 0;

  void merge(const Extent& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
    nonzeros += other.nonzeros;
  }
};

struct Moments {
  double sum = 0;
  double squares = 0;

  void merge(const Moments& other) {
    sum += other.sum;
    squares += other.squares;
  }
};

// For each slot, the merge of term(slot, value) over the nonzero values of its column.
template <class Total, class Term>
std::vector<Total> totals(const Matrix& matrix, const Slots& slots, const Term& term) {
  // Each part has its own totals, which must stay small beside its values.
  constexpr std::size_t kMostParts = 64;
  const std::size_t parts =
      std::clamp<std::size_t>(matrix.stored_values() / (block_for(1) + 16 * slots.count()), 1, kMostParts);
  std::vector<std::vector<Total>> partial(parts, std::vector<Total>(slots.count()));
  run_tasks(parts, [&](std::size_t part) {
    for (std::size_t row = matrix.rows() * part / parts; row < matrix.rows() * (part + 1) / parts; ++row) {
      matrix.for_each_value(row, [&](std::size_t column, double value) {
        if (value != 0) {
          const std::size_t slot = slots.slot(column);
          partial[part][slot].merge(term(slot, value));
        }
      });
    }
  });
  for (std::size_t part = 1; part < parts; ++part) {
    for (std::size_t slot = 0; slot < slots.count(); ++slot) {
      partial[0][slot].merge(partial[part][slot]);
    }
  }
  return std::move(partial[0]);
}

}  // namespace

std::vector<ColumnStatistics> varying_columns(const Matrix& matrix, const Peers& peers) {
  const Slots slots(matrix, peers);
  const std::size_t row_count = peers.total(matrix.rows());
  auto extents = totals<Extent>(matrix, slots, [](std::size_t, double x) { return Extent{x, x, 1}; });
  peers.join_ranges(extents);
  std::vector<ColumnStatistics> columns;
  for (Extent& extent : extents) {
    if (extent.nonzeros < row_count) {
      extent.merge({0, 0, 0});
    }
    columns.push_back({slots.column(columns.size()), extent.nonzeros, extent.low, extent.high});
  }

  // Moments of the column mapped to [-1, 1] neither overflow nor cancel, whatever its offset and unit.
  const auto mapped = [&](std::size_t slot, double x) {
    return (x - columns[slot].middle()) / columns[slot].radius();
  };
  const auto constant = [](const ColumnStatistics& column) {
    return !(column.radius() >= std::numeric_limits<double>::min());
  };
  auto moments = totals<Moments>(matrix, slots, [&](std::size_t slot, double x) {
    const double t = constant(columns[slot]) ? 0 : mapped(slot, x);
    return Moments{t, t * t};
  });
  peers.sum_member(moments, &Moments::sum);
  peers.sum_member(moments, &Moments::squares);
  const auto rows = static_cast<double>(row_count);
  for (std::size_t slot = 0; slot < columns.size(); ++slot) {
    if (ColumnStatistics& column = columns[slot]; !constant(column)) {
      const double zeros = rows - static_cast<double>(column.nonzeros);
      const double zero = zeros > 0 ? mapped(slot, 0) : 0;
      const double mean = (moments[slot].sum + zeros * zero) / rows;
      const double variance = (moments[slot].squares + zeros * zero * zero) / rows - mean * mean;
      column.mean = column.middle() + mean * column.radius();
      column.deviation = std::sqrt(std::max(variance, 1 / rows)) * column.radius();  // the ends give 2 / rows
    }
  }
  std::erase_if(columns, constant);
  return columns;
}

}  // namespace softmargin
