#include "solver/symmetric.hpp"

#include <fmt/format.h>

#include <cmath>

#include <softmargin/errors.hpp>

#include "data/buffer.hpp"
#include "data/parallel.hpp"

namespace softmargin::solver {
namespace {

// Two ways of computing one value differ by this share of the largest, which is not worth a copy.
constexpr double kRounding = 0x1p-48;
constexpr std::size_t kSide = 64;

/// Visits the places of (i, j) and (j, i) for rows i in [first, last) and each j <= i, in squares that stay
/// in the cache.
template <class Visit>
void for_each_pair(std::size_t size, std::size_t first, std::size_t last, const Visit& visit) {
  for (std::size_t start = 0; start < last; start += kSide) {
    for (std::size_t i = first; i < last; ++i) {
      for (std::size_t j = start; j < std::min(i + 1, start + kSide); ++j) {
        visit(i * size + j, j * size + i);
      }
    }
  }
}

struct Magnitudes {
  double largest = 0;
  double asymmetry = 0;
};

template <class Real>
Magnitudes survey(const Real* values, std::size_t size) {
  std::vector<Magnitudes> parts(blocks_of(size, kSide));
  for_each_block(size, kSide, [&](std::size_t first, std::size_t last) {
    double largest = 0;
    double asymmetry = 0;
    for_each_pair(size, first, last, [&](std::size_t below, std::size_t above) {
      // The next square's values, which the processor cannot foresee.
      __builtin_prefetch(values + std::min(below + kSide, size * size - 1));
      const double value = values[below];
      largest = std::max(largest, std::abs(value));
      asymmetry = std::max(asymmetry, std::abs(value - values[above]));
    });
    parts[first / kSide] = {largest, asymmetry};
  });
  Magnitudes all;
  for (const Magnitudes& part : parts) {
    all = {std::max(all.largest, part.largest), std::max(all.asymmetry, part.asymmetry)};
  }
  return all;
}

}  // namespace

SymmetricMatrix symmetric_dense(const Matrix& gram) {
  const std::size_t size = gram.rows();
  if (gram.columns() > size || (gram.columns() < size && !gram.is_sparse())) {
    throw InvalidArgument(
        fmt::format("a precomputed kernel must be square, got {} rows of {} values", size, gram.columns()));
  }
  if (!gram.is_sparse()) {
    const auto* floats = std::get_if<std::span<const float>>(&gram.storage());
    const auto [largest, asymmetry] =
        floats != nullptr ? survey(floats->data(), size)
                          : survey(std::get<std::span<const double>>(gram.storage()).data(), size);
    if (asymmetry <= kRounding * largest) {
      return {gram, largest};
    }
  }
  auto values = large_vector<double>(size * size);
  for (std::size_t row = 0; row < size; ++row) {
    gram.for_each_value(row, [&](std::size_t column, double value) { values[row * size + column] = value; });
  }
  for_each_block(size, kSide, [&](std::size_t first, std::size_t last) {
    for_each_pair(size, first, last, [&](std::size_t below, std::size_t above) {
      values[below] = values[above] = values[below] / 2 + values[above] / 2;
    });
  });
  const double largest = survey(values.data(), size).largest;
  return {Matrix::dense(size, size, std::move(values)), largest};
}

}  // namespace softmargin::solver
