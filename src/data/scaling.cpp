#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include <softmargin/errors.hpp>
#include <softmargin/scaling.hpp>

#include "data/buffer.hpp"
#include "data/column_statistics.hpp"
#include "data/density.hpp"
#include "data/parallel.hpp"
#include "data/shared_scaling.hpp"

namespace softmargin {
namespace {

struct Map {
  double shift = 0;
  double factor = 1;
};

Map map_for(const ColumnStatistics& column, ScaleMethod method) {
  switch (method) {
    case ScaleMethod::standard:
      return {column.mean, std::min(1 / column.deviation, std::numeric_limits<double>::max())};
    case ScaleMethod::unit:
      return {column.low, 0.5 / column.radius()};
    case ScaleMethod::symmetric:
      return {column.middle(), 1 / column.radius()};
    case ScaleMethod::none:
      break;
  }
  return {};
}

// Whether the shifts would make the rows both large and several times larger than they are.
bool shifts_are_costly(const Scaling& scaling, std::size_t rows, std::size_t stored_values) {
  constexpr double kSmallValues = 1 << 22;
  constexpr double kGrowth = 4;
  const auto shifted =
      std::count_if(scaling.shifts.begin(), scaling.shifts.end(), [](double s) { return s != 0; });
  return static_cast<double>(shifted) * static_cast<double>(rows) >
         std::max(kSmallValues, kGrowth * static_cast<double>(stored_values));
}

// Gives the values of scaled rows that may be nonzero, in rising column order.
class RowScaler {
 public:
  explicit RowScaler(const Scaling& scaling) : scaling_(scaling) {
    for (std::size_t k = 0; k < scaling.columns.size(); ++k) {
      if (scaling.shifts[k] != 0) {
        shifted_.push_back(k);
      }
    }
  }

  std::size_t shifted_columns() const { return shifted_.size(); }

  template <class Emit>
  void scale(const Matrix& rows, std::size_t row, const Emit& emit) const {
    const auto& columns = scaling_.columns;
    auto pending = shifted_.begin();
    const auto emit_zeros_before = [&](std::size_t column) {
      for (; pending != shifted_.end() && column_at(*pending) <= column; ++pending) {
        if (column_at(*pending) < column) {
          emit(column_at(*pending), scaled(*pending, 0, row));
        }
      }
    };
    auto listed = columns.begin();
    rows.for_each_value(row, [&](std::size_t column, double value) {
      emit_zeros_before(column);
      const auto index = static_cast<std::int64_t>(column);
      if (listed != columns.end() && *listed < index) {
        listed = std::lower_bound(listed, columns.end(), index);
      }
      if (listed != columns.end() && *listed == index) {
        emit(column, scaled(listed++ - columns.begin(), value, row));
      } else if (column >= scaling_.features) {
        emit(column, value);
      }
    });
    emit_zeros_before(scaling_.features);
  }

 private:
  std::size_t column_at(std::size_t k) const { return static_cast<std::size_t>(scaling_.columns[k]); }

  double scaled(std::size_t k, double value, std::size_t row) const {
    // Halving is exact, and keeps the difference finite.
    const double result = (value / 2 - scaling_.shifts[k] / 2) * scaling_.factors[k] * 2;
    if (!std::isfinite(result)) {
      throw InvalidArgument(
          fmt::format("row {}, column {}: {} overflows when scaled", row, column_at(k), value));
    }
    return result;
  }

  const Scaling& scaling_;
  std::vector<std::size_t> shifted_;
};

Matrix scale_to_dense(const RowScaler& scaler, const Matrix& rows, std::size_t width) {
  const auto values = std::make_shared<Buffer<double>>(rows.rows() * width);
  for_each_block(rows.rows(), block_for(width), [&](std::size_t first, std::size_t last) {
    std::fill(values->data() + first * width, values->data() + last * width, 0.0);
    for (std::size_t row = first; row < last; ++row) {
      scaler.scale(rows, row,
                   [out = values->data() + row * width](std::size_t column, double x) { out[column] = x; });
    }
  });
  return {rows.rows(), width, std::span<const double>(*values), values};
}

Matrix scale_to_sparse(const RowScaler& scaler, const Matrix& rows, std::size_t width) {
  const std::size_t cost =
      scaler.shifted_columns() + rows.stored_values() / std::max<std::size_t>(1, rows.rows());
  const auto for_each_nonzero = [&](const auto& visit) {
    for_each_block(rows.rows(), block_for(cost), [&](std::size_t first, std::size_t last) {
      for (std::size_t row = first; row < last; ++row) {
        std::int64_t position = 0;
        scaler.scale(rows, row, [&](std::size_t column, double value) {
          if (value != 0) {
            visit(row, position++, column, value);
          }
        });
      }
    });
  };
  std::vector<std::int64_t> offsets(rows.rows() + 1);
  for_each_nonzero([&](std::size_t row, std::int64_t, std::size_t, double) { ++offsets[row + 1]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<std::int64_t> indices(offsets.back());
  std::vector<double> values(offsets.back());
  for_each_nonzero([&](std::size_t row, std::int64_t position, std::size_t column, double value) {
    indices[offsets[row] + position] = static_cast<std::int64_t>(column);
    values[offsets[row] + position] = value;
  });
  return Matrix::sparse(width, std::move(offsets), std::move(indices), std::move(values));
}

}  // namespace

Scaling fit_scaling(const Matrix& rows, ScaleMethod method, bool origin_matters, const Peers& peers) {
  if (method == ScaleMethod::none) {
    return {};
  }
  Scaling scaling{method, rows.columns()};
  const auto statistics = varying_columns(rows, peers);
  const std::size_t count = peers.total(rows.rows());
  for (const ColumnStatistics& column : statistics) {
    const Map map = map_for(column, method);
    scaling.columns.push_back(static_cast<std::int64_t>(column.column));
    scaling.shifts.push_back(map.shift);
    scaling.factors.push_back(map.factor);
  }
  if (!origin_matters && shifts_are_costly(scaling, count, peers.total(rows.stored_values()))) {
    // A column that is mostly zeros lies near the origin already, so it loses no precision.
    for (std::size_t k = 0; k < statistics.size(); ++k) {
      if (2 * statistics[k].nonzeros < count) {
        scaling.shifts[k] = 0;
      }
    }
  }
  return scaling;
}

double variance_once_scaled(const Matrix& rows, ScaleMethod method, const Peers& peers) {
  if (method == ScaleMethod::none) {
    throw InvalidArgument("scaled_variance needs a scaling method");
  }
  double sum = 0;
  double squares = 0;
  for (const ColumnStatistics& column : varying_columns(rows, peers)) {
    const Map map = map_for(column, method);
    const double mean = column.mean * map.factor - map.shift * map.factor;
    const double deviation = column.deviation * map.factor;
    sum += mean;
    squares += mean * mean + deviation * deviation;
  }
  const auto count = static_cast<double>(std::max<std::size_t>(1, rows.columns()));
  return squares / count - (sum / count) * (sum / count);
}

Scaling Scaling::fit(const Matrix& rows, ScaleMethod method, bool origin_matters) {
  return fit_scaling(rows, method, origin_matters, {});
}

double Scaling::scaled_variance(const Matrix& rows, ScaleMethod method) {
  return variance_once_scaled(rows, method, {});
}

void Scaling::check() const {
  const auto finite = [](const std::vector<double>& numbers) {
    return std::all_of(numbers.begin(), numbers.end(), [](double x) { return std::isfinite(x); });
  };
  if (shifts.size() != columns.size() || factors.size() != columns.size() || !finite(shifts) ||
      !finite(factors)) {
    throw InvalidArgument("a scaling needs one finite shift and factor for each of its columns");
  }
  if (std::adjacent_find(columns.begin(), columns.end(), std::greater_equal<>()) != columns.end() ||
      (!columns.empty() && (columns.front() < 0 || static_cast<std::size_t>(columns.back()) >= features))) {
    throw InvalidArgument(fmt::format("a scaling's columns must rise and stay below {}", features));
  }
}

Matrix Scaling::apply(const Matrix& rows) const {
  if (method == ScaleMethod::none) {
    return rows;
  }
  check();
  const RowScaler scaler(*this);
  const std::size_t width = std::max(features, rows.columns());
  const std::size_t nonzeros = std::max(rows.stored_values(), rows.rows() * scaler.shifted_columns());
  return dense_is_smaller(rows.rows(), width, nonzeros) ? scale_to_dense(scaler, rows, width)
                                                        : scale_to_sparse(scaler, rows, width);
}

}  // namespace softmargin
