#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include <softmargin/errors.hpp>
#include <softmargin/matrix.hpp>

#include "data/buffer.hpp"
#include "data/parallel.hpp"

namespace softmargin {
namespace {

void check_structure(std::size_t rows, std::size_t columns, const Matrix::Sparse& sparse) {
  const auto& offsets = sparse.offsets;
  if (offsets.size() != rows + 1 || offsets.front() != 0 || !std::is_sorted(offsets.begin(), offsets.end()) ||
      static_cast<std::size_t>(offsets.back()) != sparse.values.size() ||
      sparse.indices.size() != sparse.values.size()) {
    throw InvalidArgument("sparse row offsets must rise from 0 to the number of stored values");
  }
  for (std::size_t row = 0; row < rows; ++row) {
    std::int64_t previous = -1;
    for (auto at = offsets[row]; at < offsets[row + 1]; ++at) {
      const std::int64_t index = sparse.indices[static_cast<std::size_t>(at)];
      if (index <= previous || static_cast<std::size_t>(index) >= columns) {
        throw InvalidArgument(
            fmt::format("row {}: column indices must rise and stay below {}, got {}", row, columns, index));
      }
      previous = index;
    }
  }
}

template <class Real>
void check_structure(std::size_t rows, std::size_t columns, std::span<const Real> values) {
  if (columns == 0 ? !values.empty() : values.size() % columns != 0 || values.size() / columns != rows) {
    throw InvalidArgument(fmt::format("{} values do not fill {} rows of {}", values.size(), rows, columns));
  }
}

// Adding 1 to an exponent that is all ones carries into the sign. This form is one that compilers vectorise.
template <class Real>
bool all_finite(std::span<const Real> values) {
  using Bits = std::conditional_t<sizeof(Real) == 8, std::uint64_t, std::uint32_t>;
  constexpr auto kExponent = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
  constexpr auto kOne = std::bit_cast<Bits>(std::numeric_limits<Real>::min());
  constexpr std::size_t kValuesPerTask = std::size_t{1} << 18U;
  std::atomic<Bits> all{0};
  for_each_block(values.size(), kValuesPerTask, [&](std::size_t first, std::size_t last) {
    Bits carries = 0;
    for (const Real value : values.subspan(first, last - first)) {
      carries |= (std::bit_cast<Bits>(value) & kExponent) + kOne;
    }
    all |= carries;
  });
  return all < kExponent + kOne;
}

bool all_finite(const Matrix::Sparse& sparse) {
  return all_finite(sparse.values);
}

void check_finite(const Matrix& matrix) {
  if (std::visit([](const auto& held) { return all_finite(held); }, matrix.storage())) {
    return;
  }
  const std::size_t block = block_for(matrix.stored_values() / std::max<std::size_t>(1, matrix.rows()));
  for_each_block(matrix.rows(), block, [&](std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      matrix.for_each_value(row, [&](std::size_t column, double value) {
        if (!std::isfinite(value)) {
          throw InvalidArgument(
              fmt::format("row {}, column {}: features must be finite, got {}", row, column, value));
        }
      });
    }
  });
}

struct SparseArrays {
  Buffer<std::int64_t> offsets;
  Buffer<std::int64_t> indices;
  Buffer<double> values;
};

std::shared_ptr<const SparseArrays> copy_rows(const Matrix::Sparse& from, std::span<const std::size_t> rows) {
  const auto copy = std::make_shared<SparseArrays>();
  copy->offsets.resize(rows.size() + 1);
  copy->offsets[0] = 0;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    copy->offsets[k + 1] = copy->offsets[k] + from.offsets[rows[k] + 1] - from.offsets[rows[k]];
  }
  copy->indices.resize(static_cast<std::size_t>(copy->offsets.back()));
  copy->values.resize(copy->indices.size());
  const std::size_t block = block_for(copy->values.size() / copy->offsets.size());
  for_each_block(rows.size(), block, [&](std::size_t first, std::size_t last) {
    for (std::size_t k = first; k < last; ++k) {
      const std::int64_t count = copy->offsets[k + 1] - copy->offsets[k];
      std::copy_n(from.indices.data() + from.offsets[rows[k]], count,
                  copy->indices.data() + copy->offsets[k]);
      std::copy_n(from.values.data() + from.offsets[rows[k]], count, copy->values.data() + copy->offsets[k]);
    }
  });
  return copy;
}

}  // namespace

Matrix::Matrix(std::size_t rows, std::size_t columns, Storage storage, std::shared_ptr<const void> owner)
    : rows_(rows), columns_(columns), storage_(storage), owner_(std::move(owner)) {
  std::visit([&](const auto& held) { check_structure(rows, columns, held); }, storage_);
  check_finite(*this);
}

Matrix Matrix::dense(std::size_t rows, std::size_t columns, std::vector<double> values) {
  const auto owner = std::make_shared<const std::vector<double>>(std::move(values));
  return {rows, columns, std::span<const double>(*owner), owner};
}

Matrix Matrix::sparse(std::size_t columns, std::vector<std::int64_t> offsets,
                      std::vector<std::int64_t> indices, std::vector<double> values) {
  const std::size_t rows = std::max<std::size_t>(offsets.size(), 1) - 1;
  auto arrays = std::tuple(std::move(offsets), std::move(indices), std::move(values));
  const auto owner = std::make_shared<const decltype(arrays)>(std::move(arrays));
  return {rows, columns, Sparse{std::get<0>(*owner), std::get<1>(*owner), std::get<2>(*owner)}, owner};
}

Matrix Matrix::take(std::span<const std::size_t> rows) const {
  if (std::any_of(rows.begin(), rows.end(), [&](std::size_t row) { return row >= rows_; })) {
    throw InvalidArgument(fmt::format("row numbers must be below {}", rows_));
  }
  Matrix taken;  // not through the constructor, since these values have passed its checks
  taken.rows_ = rows.size();
  taken.columns_ = columns_;
  if (const auto* sparse = std::get_if<Sparse>(&storage_)) {
    const auto copy = copy_rows(*sparse, rows);
    taken.storage_ = Sparse{copy->offsets, copy->indices, copy->values};
    taken.owner_ = copy;
    return taken;
  }
  const auto values = std::make_shared<Buffer<double>>(rows.size() * columns_);
  for_each_block(rows.size(), block_for(columns_), [&](std::size_t first, std::size_t last) {
    for (std::size_t k = first; k < last; ++k) {
      double* out = values->data() + k * columns_;
      for_each_value(rows[k], [out](std::size_t column, double value) { out[column] = value; });
    }
  });
  taken.storage_ = std::span<const double>(*values);
  taken.owner_ = values;
  return taken;
}

}  // namespace softmargin
