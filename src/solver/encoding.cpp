#include "solver/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <softmargin/errors.hpp>

#include "data/parallel.hpp"
#include "solver/grid.hpp"
#include "solver/spatial_order.hpp"
#include "solver/symmetric.hpp"

namespace softmargin::solver {
namespace {

// Costs, in units of one dense float feature.
constexpr double kSparseValueCost = 1.5;
constexpr double kByteCost = 0.25;

constexpr Index kLeastGridFeatures = 32;    // below this the exponential dominates, and bytes gain nothing
constexpr Index kLeastOrderedRows = 4096;   // fewer rows fill too few panels to skip any
constexpr Index kMostOrderedFeatures = 32;  // for a wide kernel, order only buys diverse working sets
constexpr double kNegligibleExponent = 12;  // of an RBF, for judging whether it is narrow
// Sparse rows get RBF distances from norms, which cancel badly past this gamma * value^2.
constexpr double kLargestSparseExponent = 1e4;
constexpr Index kMostDensifiedFeatures = 2048;
constexpr double kLargestKernelValue = 1e150;  // its square, which the solver forms, must stay finite

Index checked_rows(std::size_t rows) {
  constexpr std::size_t kMostRows = std::numeric_limits<Index>::max() / 2;
  if (rows > kMostRows) {
    throw InvalidArgument(fmt::format("at most {} rows are supported, got {}", kMostRows, rows));
  }
  return static_cast<Index>(rows);
}

std::size_t rows_per_task(const Matrix& matrix) {
  return block_for(matrix.stored_values() / std::max<std::size_t>(1, matrix.rows()));
}

}  // namespace

Encoding::Encoding(Matrix source, const Kernel& kernel, bool centre_linear, const Peers& peers, Use use)
    : source_(std::move(source)), kernel_(kernel), all_rows_(checked_rows(peers.total(source_.rows()))) {
  if (kernel_.type == KernelType::precomputed) {
    take_gram();
    return;
  }
  find_features(peers);
  const std::vector<ColumnRange> ranges = measure_features(peers);
  const bool rbf = kernel_.type == KernelType::rbf;
  const bool linear = kernel_.type == KernelType::linear;

  centre_.assign(ranges.size(), 0);
  double nonzeros = 0;
  double widest = 0;
  for (std::size_t f = 0; f < ranges.size() && all_rows_ > 0; ++f) {
    if (rbf || (linear && centre_linear)) {
      centre_[f] = std::clamp(ranges[f].sum / all_rows_, ranges[f].low, ranges[f].high);
    }
    nonzeros += static_cast<double>(ranges[f].nonzeros) / all_rows_;
    extents_.push_back(ranges[f].high - ranges[f].low);
    widest = std::max(widest, extents_.back());
  }
  if (rbf && all_rows_ >= kLeastOrderedRows && features() <= kMostLocalFeatures) {
    measure_overlap(peers);
  }

  const bool cancels =
      rbf && kernel_.gamma * widest * widest > kLargestSparseExponent && features() <= kMostDensifiedFeatures;
  const double sparse_cost = is_local_ || cancels ? features() : kSparseValueCost * nonzeros + 2;
  if (!linear && !is_local_ && features() >= kLeastGridFeatures && kByteCost * features() < sparse_cost) {
    grid_ = find_grid(*this, ranges, peers);
  }
  if (!grid_ && sparse_cost < features()) {
    for (std::size_t f = 0; f < ranges.size(); ++f) {
      centre_[f] = ranges[f].nonzeros == all_rows_ ? centre_[f] : 0;  // zeros must stay zeros
    }
    make_sparse(peers);
  }

  measure_radius();
  radius_squared_ = peers.largest(radius_squared_);
  if (!(radius_squared_ < kLargestKernelValue && largest_kernel_value() < kLargestKernelValue &&
        kernel_.gamma * radius_squared_ < kLargestKernelValue)) {
    throw InvalidArgument(fmt::format(
        "kernel values overflow: the rows reach a length of {:.3g}; scale the features, or lower gamma{}",
        std::sqrt(radius_squared_), kernel_.type == KernelType::poly ? " or the degree" : ""));
  }
  if ((use == Use::fitting ? wants_order() : is_local_) && peers.is_alone()) {
    spatial_rank_ = rank_along_tree(*this);
  }
}

bool Encoding::wants_order() const {
  return is_local_ || (kernel_.type == KernelType::rbf && !sparse_ && all_rows_ >= kLeastOrderedRows &&
                       features() <= kMostOrderedFeatures);
}

void Encoding::take_gram() {
  SymmetricMatrix gram = symmetric_dense(source_);
  source_ = std::move(gram.values);
  radius_squared_ = gram.largest;
  find_features({});
  centre_.assign(source_columns_.size(), 0);
  if (!(radius_squared_ < kLargestKernelValue)) {
    throw InvalidArgument(fmt::format("kernel values of {:.3g} overflow; scale them down", radius_squared_));
  }
}

void Encoding::find_features(const Peers& peers) {
  if (!source_.is_sparse()) {
    source_columns_.resize(source_.columns());
    std::ranges::iota(source_columns_, 0);
  } else if (const auto indices = std::get<Matrix::Sparse>(source_.storage()).indices;
             source_.columns() / 4 <= indices.size()) {
    feature_table_.assign(source_.columns(), kNone);
    for (const std::int64_t column : indices) {
      feature_table_[column] = 0;
    }
    for (std::size_t column = 0; column < feature_table_.size(); ++column) {
      if (feature_table_[column] != kNone) {
        source_columns_.push_back(column);
      }
    }
  } else {
    source_columns_.assign(indices.begin(), indices.end());
    std::sort(source_columns_.begin(), source_columns_.end());
    source_columns_.erase(std::unique(source_columns_.begin(), source_columns_.end()), source_columns_.end());
    source_columns_.shrink_to_fit();
  }
  peers.unite(source_columns_);
  if (source_columns_.size() > static_cast<std::size_t>(std::numeric_limits<Index>::max())) {
    throw InvalidArgument(fmt::format("at most {} columns may hold values, got {}",
                                      std::numeric_limits<Index>::max(), source_columns_.size()));
  }
  for (Index f = 0; f < features() && !feature_table_.empty(); ++f) {
    feature_table_[source_columns_[f]] = f;
  }
  if (source_columns_.empty()) {
    source_columns_.push_back(0);
  }
}

inline Index Encoding::feature_of(std::size_t column) const {
  if (!feature_table_.empty()) {
    return feature_table_[column];
  }
  if (!source_.is_sparse()) {
    return static_cast<Index>(column);
  }
  return static_cast<Index>(std::lower_bound(source_columns_.begin(), source_columns_.end(), column) -
                            source_columns_.begin());
}

std::vector<ColumnRange> Encoding::measure_features(const Peers& peers) const {
  const std::size_t count = source_columns_.size();
  constexpr std::size_t kMostParts = 64;
  const std::size_t parts =
      std::clamp<std::size_t>(source_.stored_values() / std::max(count * 64, block_for(1)), 1, kMostParts);
  const std::size_t block = std::max<std::size_t>(1, blocks_of(source_.rows(), parts));
  // [part][low, high, sum, nonzeros][feature]: separate arrays let dense rows be vectorised.
  std::vector<std::vector<double>> partial(blocks_of(source_.rows(), block));
  for_each_block(source_.rows(), block, [&](std::size_t first, std::size_t last) {
    std::vector<double>& own = partial[first / block];
    own.assign(4 * count, 0);
    double* __restrict low = own.data();
    double* __restrict high = low + count;
    double* __restrict sum = high + count;
    double* __restrict nonzeros = sum + count;
    std::fill_n(low, count, ColumnRange().low);
    std::fill_n(high, count, ColumnRange().high);
    const auto add = [=](std::size_t f, double value) {
      low[f] = value < low[f] ? value : low[f];
      high[f] = value > high[f] ? value : high[f];
      sum[f] += value;
      nonzeros[f] += value != 0 ? 1.0 : 0.0;
    };
    for (std::size_t row = first; row < last; ++row) {
      if (source_.is_sparse()) {
        source_.for_each_value(row,
                               [&](std::size_t column, double value) { add(feature_of(column), value); });
      } else {
        source_.for_each_value(row, add);
      }
    }
  });

  std::vector<ColumnRange> ranges(count);
  for (std::size_t f = 0; f < count; ++f) {
    ColumnRange& range = ranges[f];
    for (const std::vector<double>& own : partial) {
      range.low = std::min(range.low, own[f]);
      range.high = std::max(range.high, own[count + f]);
      range.sum += own[2 * count + f];
      range.nonzeros += static_cast<std::int64_t>(own[3 * count + f]);
    }
  }
  peers.join_ranges(ranges);
  peers.sum_member(ranges, &ColumnRange::sum);
  for (ColumnRange& range : ranges) {
    if (range.nonzeros < all_rows_) {
      range.low = std::min(range.low, 0.0);
      range.high = std::max(range.high, 0.0);
    }
  }
  return ranges;
}

void Encoding::measure_overlap(const Peers& peers) {
  constexpr std::size_t kProbes = 16;
  constexpr std::size_t kSample = 256;
  const std::size_t count = source_columns_.size();
  const std::vector<double> sample = sample_rows(*this, kProbes + kSample, peers);
  std::size_t negligible = 0;
  double crowded = 0;
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    double squares = 1;  // one unseen neighbour: the sample cannot show a smaller share
    for (std::size_t k = kProbes; k < kProbes + kSample; ++k) {
      double exponent = 0;
      for (std::size_t f = 0; f < count; ++f) {
        const double difference = sample[probe * count + f] - sample[k * count + f];
        exponent += kernel_.gamma * difference * difference;
      }
      negligible += exponent > kNegligibleExponent ? 1 : 0;
      squares += std::exp(-2 * exponent);
    }
    crowded = std::max(crowded, squares);
  }
  overlap_ = std::min(1.0, std::sqrt(crowded / kSample));
  is_local_ = 3 * negligible > kProbes * kSample;
  if (is_local_) {
    // Boxes are coarse, so about twice as many are computed as matter.
    near_share_ = std::clamp(2 - 2 * static_cast<double>(negligible) / (kProbes * kSample), 0.02, 1.0);
  }
}

void Encoding::make_sparse(const Peers& peers) {
  SparseRows& out = sparse_.emplace();
  out.offsets.resize(source_.rows() + 1);
  out.offsets[0] = 0;
  count_sparse(source_, 0);
  out.features.resize(out.offsets.back());
  out.values.resize(out.offsets.back());
  fill_sparse(source_, 0);
  std::int64_t longest = 1;
  for (std::size_t row = 0; row < source_.rows(); ++row) {
    longest = std::max(longest, out.offsets[row + 1] - out.offsets[row]);
  }
  out.longest = static_cast<std::size_t>(peers.largest(static_cast<double>(longest)));
  sparse_length_ = peers.total(out.values.size()) / (all_rows_ + 1) + 1;
}

void Encoding::count_sparse(const Matrix& from, std::size_t first_row) {
  std::int64_t* offsets = &sparse_->offsets[first_row];
  for_each_block(from.rows(), rows_per_task(from), [&](std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      std::int64_t count = 0;
      from.for_each_value(row, [&](std::size_t /*column*/, double value) { count += value != 0 ? 1 : 0; });
      offsets[row + 1] = count;
    }
  });
  std::partial_sum(offsets, offsets + from.rows() + 1, offsets);
}

void Encoding::fill_sparse(const Matrix& from, std::size_t first_row) {
  SparseRows& out = *sparse_;
  for_each_block(from.rows(), rows_per_task(from), [&](std::size_t first, std::size_t last) {
    std::int64_t at = out.offsets[first_row + first];
    for (std::size_t row = first; row < last; ++row) {
      from.for_each_value(row, [&](std::size_t column, double value) {
        if (value != 0) {
          const Index f = feature_of(column);
          out.features[at] = f;
          out.values[at++] = value - centre_[f];
        }
      });
    }
  });
}

void Encoding::measure_radius() {
  const std::size_t block = block_for(row_length());
  std::vector<double> largest(blocks_of(source_.rows(), block) + 1);
  for_each_block(source_.rows(), block, [&](std::size_t first, std::size_t last) {
    std::vector<double> dense(sparse_ ? 0 : features());
    double own = 0;
    for (std::size_t row = first; row < last; ++row) {
      std::span<const double> values = dense;
      if (sparse_) {
        values = {sparse_->values.data() + sparse_->offsets[row],
                  sparse_->values.data() + sparse_->offsets[row + 1]};
      } else {
        read(static_cast<Index>(row), dense.data());
      }
      own = std::max(own, std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0));
    }
    largest[first / block] = own;
  });
  radius_squared_ = *std::max_element(largest.begin(), largest.end());
}

void Encoding::read(Index row, double* values) const {
  row < rows() ? read(source_, row, values) : read(guests_, row - rows(), values);
}

void Encoding::read(const Matrix& from, std::size_t row, double* __restrict values) const {
  const double* centre = centre_.data();
  if (!from.is_sparse() && from.columns() > 0) {
    from.for_each_value(row, [=](std::size_t f, double value) { values[f] = value - centre[f]; });
    return;
  }
  std::transform(centre_.begin(), centre_.end(), values, [](double value) { return 0 - value; });
  from.for_each_value(row, [&](std::size_t column, double value) { values[feature_of(column)] += value; });
}

void Encoding::prefetch(Index row) const {
  if (row >= rows()) {  // guests have just arrived
    return;
  }
  const auto fetch = [](const auto* values, std::size_t count) {
    constexpr std::size_t kLine = 64 / sizeof(*values);
    constexpr std::size_t kMostLines = 8;  // past these, the processor follows by itself
    for (std::size_t at = 0; at < std::min(count, kMostLines * kLine); at += kLine) {
      __builtin_prefetch(values + at);
    }
    __builtin_prefetch(values + count);
  };
  if (const auto* sparse = std::get_if<Matrix::Sparse>(&source_.storage())) {
    const std::int64_t first = sparse->offsets[row];
    fetch(sparse->indices.data() + first, sparse->offsets[row + 1] - first);
    fetch(sparse->values.data() + first, sparse->offsets[row + 1] - first);
  } else if (const auto* doubles = std::get_if<std::span<const double>>(&source_.storage())) {
    fetch(doubles->data() + row * source_.columns(), source_.columns());
  } else {
    fetch(std::get<std::span<const float>>(source_.storage()).data() + row * source_.columns(),
          source_.columns());
  }
}

double Encoding::largest_kernel_value() const {
  switch (kernel_.type) {
    case KernelType::linear:
    case KernelType::precomputed:
      return radius_squared_;
    case KernelType::poly:
      return std::pow(kernel_.gamma * radius_squared_ + std::abs(kernel_.coef0), kernel_.degree);
    default:
      return 1;
  }
}

}  // namespace softmargin::solver
