#include "learn/precomputed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <softmargin/errors.hpp>

#include "data/parallel.hpp"

namespace softmargin::learn {
namespace {

/// Writes a row's values in the given columns, any of which it may lack.
void gather(const Matrix& rows, std::size_t row, std::span<const std::int64_t> columns, double* out) {
  const auto from = [&]<class Storage>(const Storage& storage) {
    if constexpr (std::same_as<Storage, Matrix::Sparse>) {
      const auto first = static_cast<std::size_t>(storage.offsets[row]);
      const auto own = storage.indices.subspan(first, storage.offsets[row + 1] - first);
      for (const std::int64_t column : columns) {
        // A full row has each column in its place, or one before it.
        std::size_t at = column - (own.empty() ? 0 : own[0]);
        if (at >= own.size() || own[at] != column) {
          at = std::ranges::lower_bound(own, column) - own.begin();
        }
        *out++ = at < own.size() && own[at] == column ? storage.values[first + at] : 0;
      }
    } else {
      for (const std::size_t column : columns) {
        *out++ = column < rows.columns() ? storage[row * rows.columns() + column] : 0;
      }
    }
  };
  std::visit(from, rows.storage());
}

}  // namespace

std::vector<std::int64_t> gram_columns(const Dataset& data) {
  const Matrix& rows = data.features();
  std::vector<std::int64_t> columns(rows.rows());
  if (rows.columns() == rows.rows()) {
    std::ranges::iota(columns, 0);
    return columns;
  }
  if (data.schema().index_base != 0 || rows.columns() < rows.rows()) {
    throw InvalidArgument(fmt::format(
        "a precomputed kernel needs a square matrix, with a column for each row, got {} rows and {} columns",
        rows.rows(), rows.columns()));
  }
  for (std::size_t row = 0; row < columns.size(); ++row) {
    constexpr std::int64_t kSerialColumn = 0;
    double serial = 0;
    gather(rows, row, {&kSerialColumn, 1}, &serial);
    if (!(serial >= 1 && serial < static_cast<double>(rows.columns()) && serial == std::floor(serial))) {
      throw InvalidArgument(fmt::format(
          "a precomputed kernel that is not square needs each row to start with 0:N, where N from 1 to {} is "
          "its own column, but row {} (counting from 1) has 0:{}",
          rows.columns() - 1, row + 1, serial));
    }
    columns[row] = static_cast<std::int64_t>(serial);
  }
  return columns;
}

Matrix gram_matrix(const Matrix& rows, std::span<const std::int64_t> columns) {
  if (rows.columns() == rows.rows()) {
    return rows;
  }
  std::vector<double> values(rows.rows() * rows.rows());
  for_each_block(rows.rows(), block_for(rows.rows()), [&](std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      gather(rows, row, columns, &values[row * rows.rows()]);
    }
  });
  return Matrix::dense(rows.rows(), rows.rows(), std::move(values));
}

Matrix gram_selectors(std::span<const std::size_t> rows, std::span<const std::int64_t> columns,
                      std::size_t features) {
  std::vector<std::int64_t> offsets(rows.size() + 1);
  std::ranges::iota(offsets, 0);
  std::vector<std::int64_t> indices;
  for (const std::size_t row : rows) {
    indices.push_back(columns[row]);
  }
  return Matrix::sparse(features, std::move(offsets), std::move(indices),
                        std::vector<double>(rows.size(), 1));
}

std::vector<double> precomputed_sums(const ModelParts& model, std::span<const DecisionFunction> functions,
                                     const Matrix& rows) {
  // Text leaves out zeros, so its rows can be narrower. And LIBSVM's model file does not say how wide they
  // were.
  if ((rows.columns() < model.features && !rows.is_sparse() && model.schema.index_base != 0) ||
      (rows.columns() > model.features && model.provenance)) {
    throw InvalidArgument(fmt::format("a precomputed kernel needs {} columns, as in training, got {}",
                                      model.features, rows.columns()));
  }
  std::vector<std::int64_t> columns(model.support_vectors.rows());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    model.support_vectors.for_each_value(k, [&](std::size_t column, double value) {
      columns[k] = value != 0 ? static_cast<std::int64_t>(column) : columns[k];
    });
  }
  std::vector<double> sums(rows.rows() * functions.size());
  for_each_block(rows.rows(), block_for(columns.size() + functions.size()),
                 [&](std::size_t first, std::size_t last) {
                   std::vector<double> values(columns.size());
                   for (std::size_t row = first; row < last; ++row) {
                     gather(rows, row, columns, values.data());
                     std::ranges::transform(
                         functions, &sums[row * functions.size()], [&](const DecisionFunction& function) {
                           return std::inner_product(
                               function.coefficients.begin(), function.coefficients.end(),
                               function.support.begin(), 0.0, std::plus<>(),
                               [&](double coefficient, std::int64_t k) { return coefficient * values[k]; });
                         });
                   }
                 });
  return sums;
}

}  // namespace softmargin::learn
