#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <tuple>

#include <softmargin/errors.hpp>
#include <softmargin/generate.hpp>

#include "data/buffer.hpp"
#include "data/mix.hpp"
#include "data/parallel.hpp"

namespace softmargin::generate {
namespace {

// Values are multiples of 1 / kGrid, which keeps files short and hides the last bits of the maths library.
constexpr double kGrid = 1e7;

// The distributions of <random> differ between standard libraries, so these are spelled out.
class RowRandom {
 public:
  RowRandom(std::uint64_t seed, std::size_t row) : state_(mix_bits(mix_bits(seed) + kMixStep * (row + 1))) {}

  /// In [0, 1).
  double uniform() {
    state_ += kMixStep;
    return static_cast<double>(mix_bits(state_) >> 11U) * 0x1p-53;
  }

  /// Box and Muller's transform.
  std::pair<double, double> two_normals() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    const double angle = 2 * std::numbers::pi * uniform();
    const auto on_grid = [](double value) { return std::round(value * kGrid) / kGrid + 0.0; };
    return {on_grid(radius * std::cos(angle)), on_grid(radius * std::sin(angle))};
  }

 private:
  std::uint64_t state_;
};

// fill(random, x) writes one row and returns whether it is positive.
template <class Fill>
Dataset random_rows(std::size_t rows, std::size_t columns, std::uint64_t seed, const Fill& fill) {
  constexpr std::size_t kOperationsPerValue = 16;
  const auto values = std::make_shared<Buffer<double>>();
  if (rows > values->max_size() / columns) {
    throw InvalidArgument(fmt::format("{} rows do not fit in memory", rows));
  }
  values->resize(rows * columns);
  Labels labels{std::vector<double>(rows)};
  for_each_block(rows, block_for(kOperationsPerValue * columns), [&](std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      RowRandom random(seed, row);
      labels.values[row] = fill(random, values->data() + row * columns) ? 1 : -1;
    }
  });
  return {Matrix(rows, columns, std::span<const double>(*values), values), std::move(labels)};
}

// The first rows of the intruder set.
Dataset worked_example(std::size_t rows) {
  std::vector<double> points{3, 1, 3, -1, 6, 1, 6, -1, 1, 0, 0, 1, 0, -1, -1, 0, 4.5, 0};
  std::vector<double> labels{1, 1, 1, 1, -1, -1, -1, -1, -1};
  points.resize(2 * rows);
  labels.resize(rows);
  return {Matrix::dense(rows, 2, std::move(points)), {std::move(labels)}};
}

}  // namespace

Dataset separable() {
  return worked_example(8);
}

Dataset intruder() {
  return worked_example(9);
}

Dataset checkerboard(std::size_t rows, std::uint64_t seed) {
  return random_rows(rows, 2, seed, [](RowRandom& random, double* x) {
    x[0] = std::floor(4 * kGrid * random.uniform()) / kGrid;
    x[1] = std::floor(4 * kGrid * random.uniform()) / kGrid;
    return (static_cast<int>(x[0]) + static_cast<int>(x[1])) % 2 == 0;
  });
}

Dataset noisy(std::size_t rows, std::uint64_t seed) {
  constexpr std::size_t kColumns = 18;
  return random_rows(rows, kColumns, seed, [](RowRandom& random, double* x) {
    for (std::size_t column = 0; column < kColumns; column += 2) {
      std::tie(x[column], x[column + 1]) = random.two_normals();
    }
    const double signal = std::sin(1.5 * x[0]) + 0.7 * x[1] * x[2] + 0.5 * (x[3] * x[3] - 1) + x[4];
    return signal + 1.2 * random.two_normals().first > 0;
  });
}

}  // namespace softmargin::generate
