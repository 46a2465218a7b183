// What an Encoding needs when it is one process's share of a matrix.

#include <algorithm>
#include <functional>
#include <numeric>

#include "solver/encoding.hpp"
#include "solver/grid.hpp"
#include "solver/hash.hpp"

namespace softmargin::solver {
namespace {

template <class T>
void lengthen(Buffer<T>& values, std::size_t count) {
  values.reserve(values.size() + count);
  values.resize(values.size() + count);
}

/// The values in the `count` longest rows.
std::size_t most_values(const SparseRows& sparse, std::size_t count) {
  std::vector<std::int64_t> lengths(sparse.offsets.size());
  std::adjacent_difference(sparse.offsets.begin(), sparse.offsets.end(), lengths.begin());
  const auto end = lengths.begin() + static_cast<std::ptrdiff_t>(std::min(count, lengths.size()));
  std::nth_element(lengths.begin(), end, lengths.end(), std::greater<>());
  return static_cast<std::size_t>(std::reduce(lengths.begin(), end));
}

}  // namespace

std::vector<double> sample_rows(const Encoding& encoding, std::size_t count, const Peers& peers) {
  const std::size_t all_rows = peers.total(encoding.rows());
  std::vector<std::size_t> rows(count);
  for (std::size_t k = 0; k < count; ++k) {
    rows[k] = hash(k) % all_rows;
  }
  const Matrix taken = peers.take(encoding.source(), rows);
  std::vector<double> values(count * encoding.features());
  for (std::size_t k = 0; k < count; ++k) {
    encoding.read(taken, k, &values[k * encoding.features()]);
  }
  return values;
}

void Encoding::make_room_for_guests(Index count, const Peers& peers) {
  guest_room_ = count;
  if (sparse_) {
    // Each of the two variables that regression has on a row may bring it.
    const std::size_t values =
        std::min(count * sparse_->longest, 2 * peers.total(most_values(*sparse_, count)));
    lengthen(sparse_->offsets, count);
    lengthen(sparse_->features, values);
    lengthen(sparse_->values, values);
  }
  if (grid_) {
    lengthen(grid_->bytes, count * grid_->stride);
  }
}

void Encoding::host(Matrix guests) {
  guests_ = std::move(guests);
  if (sparse_) {
    count_sparse(guests_, rows());
    fill_sparse(guests_, rows());
  }
  if (grid_) {
    place_on_grid(*this, *grid_, rows(), rows() + guest_count());
  }
}

Matrix Encoding::take(std::span<const Index> listed) const {
  const bool are_guests = !listed.empty() && listed.front() >= rows();
  std::vector<std::size_t> places(listed.size());
  std::ranges::transform(listed, places.begin(), [&](Index row) { return are_guests ? row - rows() : row; });
  return (are_guests ? guests_ : source_).take(places);
}

Encoding Encoding::outline(Matrix blank, std::vector<Index> spatial_rank, RemoteRows& remote) const {
  Encoding whole = *this;
  whole.source_ = std::move(blank);
  whole.spatial_rank_ = std::move(spatial_rank);
  whole.remote_ = &remote;
  if (sparse_) {
    whole.sparse_ = SparseRows{.longest = sparse_->longest};
  }
  if (grid_) {
    whole.grid_->bytes = Buffer<std::uint8_t>();
  }
  return whole;
}

}  // namespace softmargin::solver
