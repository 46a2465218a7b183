#include "io/matrix_builder.hpp"

#include <array>
#include <utility>

#include "data/density.hpp"

namespace softmargin {
namespace {

std::size_t count_nonzeros(const Matrix& source) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < source.rows(); ++row) {
    source.for_each_value(row, [&](std::size_t, double value) { count += value != 0 ? 1 : 0; });
  }
  return count;
}

}  // namespace

std::size_t MatrixBuilder::bytes() const {
  return sizeof(double) * (dense_ ? size_.rows * columns_ : 2 * size_.nonzeros + size_.rows);
}

void MatrixBuilder::reserve() {
  values_.reserve(sizeof(double) * (dense_ ? size_.rows * columns_ : size_.nonzeros));
  if (!dense_) {
    indices_.reserve(sizeof(std::int64_t) * size_.nonzeros);
    offsets_.reserve(sizeof(std::int64_t) * (size_.rows + 1));
  }
}

// The form changes once the other is clearly smaller. Rows that would keep it changing, or keep dense rows
// widening, stay sparse until the end, so that the copying stays in proportion to them.
std::vector<MatrixBuilder::Run> MatrixBuilder::make_room(std::span<const Run> runs, std::size_t columns) {
  constexpr std::size_t kMostCopies = 4;
  std::vector<Run> starts{size_};
  for (const Run& run : runs) {
    starts.push_back({starts.back().rows + run.rows, starts.back().nonzeros + run.nonzeros});
  }
  const auto [rows, nonzeros] = starts.back();
  columns = std::max(columns, columns_);
  const std::size_t margin = size_.rows == 0 ? 0 : nonzeros / 8;
  const bool dense = dense_is_smaller(rows, columns, dense_ ? nonzeros + margin : nonzeros - margin);
  if (dense != dense_ || (dense && columns != columns_)) {
    if (const bool affordable = dense && copied_rows_ <= kMostCopies * rows; affordable || dense_) {
      rebuild(affordable, columns);
    }
  }
  columns_ = columns;
  size_ = starts.back();
  reserve();
  return starts;
}

void MatrixBuilder::rebuild(bool dense, std::size_t columns, std::ptrdiff_t shift) {
  constexpr std::size_t kChunkBytes = std::size_t{256} << 10U;
  MatrixBuilder old = std::exchange(*this, {});
  size_ = old.size_;
  columns_ = columns;
  dense_ = dense;
  copied_rows_ = old.copied_rows_ + size_.rows;
  reserve();
  const std::size_t chunk = 1 + kChunkBytes * size_.rows / (1 + old.bytes());
  for (std::size_t row = 0; row < size_.rows; row += chunk) {
    const std::size_t count = std::min(chunk, size_.rows - row);
    fill({row, start_of(row)}, count, old, shift, row);
    const std::size_t copied = sizeof(double) * old.start_of(row + count);
    old.values_.release(copied);
    old.indices_.release(old.dense_ ? 0 : copied);
  }
}

Matrix MatrixBuilder::finish() {
  if (const bool dense = dense_is_smaller(size_.rows, columns_, size_.nonzeros); dense != dense_) {
    rebuild(dense, columns_);
  }
  reserve();
  const auto owner = std::make_shared<const MatrixBuilder>(std::exchange(*this, {}));
  const auto [rows, nonzeros] = owner->size_;
  const std::span<const double> values(owner->values_.as<double>(), owner->start_of(rows));
  if (owner->dense_) {
    return {rows, owner->columns_, values, owner};
  }
  return {rows, owner->columns_,
          Matrix::Sparse{{owner->offsets_.as<std::int64_t>(), rows + 1},
                         {owner->indices_.as<std::int64_t>(), nonzeros},
                         values},
          owner};
}

Matrix stack(std::vector<Matrix> parts) {
  if (parts.size() == 1) {
    return parts.front();
  }
  MatrixBuilder builder;
  for (Matrix& part : parts) {
    const std::array runs{MatrixBuilder::Run{part.rows(), count_nonzeros(part)}};
    builder.append<Matrix>({&part, 1}, runs, part.columns());
    part = {};
  }
  return builder.finish();
}

}  // namespace softmargin
