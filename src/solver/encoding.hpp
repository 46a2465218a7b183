#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include <softmargin/kernel.hpp>
#include <softmargin/matrix.hpp>

#include "data/buffer.hpp"
#include "data/peers.hpp"
#include "solver/remote_rows.hpp"
#include "solver/variable.hpp"

namespace softmargin::solver {

struct SparseRows {
  Buffer<std::int64_t> offsets;  ///< rows + 1
  Buffer<Index> features;        ///< rising within a row
  Buffer<double> values;
  std::size_t longest = 1;  ///< no row has more values
};

/// Rows whose values are whole multiples of one step. The kernel of the rows `step * bytes` is the
/// kernel of the data, to within kernel_error(). No sum of products of two rows overflows 31 bits.
struct GridRows {
  double step = 1;
  double residual = 0;         ///< the farthest that a value lies from its grid point
  std::size_t stride = 0;      ///< features, rounded up to a multiple of 16
  Buffer<std::uint8_t> bytes;  ///< [rows][stride], padded with zeros
  std::vector<double> origin;  ///< the encoded value of each feature's byte 0
};

/// The values of one feature, implicit zeros included.
struct ColumnRange {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  double sum = 0;
  std::int64_t nonzeros = 0;
};

/// A row that another process holds, on a visit.
struct GuestName {
  Index row = 0;        ///< in the whole matrix
  bool recurs = false;  ///< its variable is free, and so likely to move again
};

constexpr Index kMostLocalFeatures = 128;  ///< above this a bounding box says nothing

enum class Use { fitting, predicting };

/// A matrix as every device sees it: without the columns that cannot matter, centred in double where that
/// leaves the answer unchanged, and in the form that is cheapest for its kernel.
class Encoding {
 public:
  /// `centre_linear` allows a linear kernel to be centred, which suits problems whose multipliers sum to 0.
  /// A precomputed kernel becomes a dense, symmetric source().
  /// Throws InvalidArgument if kernel values overflow.
  /// Given peers, `source` is a share, and every choice and measure is that of the whole matrix.
  Encoding(Matrix source, const Kernel& kernel, bool centre_linear, const Peers& peers = {},
           Use use = Use::fitting);

  const Matrix& source() const { return source_; }
  const Kernel& kernel() const { return kernel_; }
  Index rows() const { return static_cast<Index>(source_.rows()); }
  /// At least 1.
  Index features() const { return static_cast<Index>(source_columns_.size()); }

  /// The source column of each feature, rising, and what is subtracted from it.
  std::span<const std::size_t> source_columns() const { return source_columns_; }
  std::span<const double> centre() const { return centre_; }

  /// Writes an encoded row's features() values.
  void read(Index row, double* values) const;
  /// The same for a row of another matrix with the source's columns.
  void read(const Matrix& from, std::size_t row, double* values) const;
  /// A hint that the row will soon be read.
  void prefetch(Index row) const;
  /// The mean number of values that an encoded row holds, rounded up.
  std::size_t row_length() const { return sparse_ ? sparse_length_ : source_columns_.size(); }
  /// The encoded rows, if they are best kept sparse.
  const std::optional<SparseRows>& sparse() const { return sparse_; }
  /// The rows as bytes, if they are dense, wide and on a grid.
  const std::optional<GridRows>& grid() const { return grid_; }

  /// Whether the kernel is an RBF on dense rows, so narrow that most of its values are negligible.
  /// Variables then reach a back end in spatial order, and bounding boxes pay.
  bool is_local() const { return is_local_; }

  /// Whether it pays to keep near rows together.
  bool wants_order() const;
  /// Each row's place along a curve that does so; empty where that does not pay, and for a share.
  std::span<const Index> spatial_rank() const { return spatial_rank_; }
  /// The root mean square of K(x, .) / largest_kernel_value(), at a crowded x. Rounding errors scale with it.
  double overlap() const { return overlap_; }

  /// Roughly, the share of kernel values that are not negligible; 1 unless is_local().
  double near_share() const { return near_share_; }
  /// The distance between each feature's least and greatest value.
  std::span<const double> extents() const { return extents_; }

  /// The largest squared norm of an encoded row.
  double radius_squared() const { return radius_squared_; }
  /// A bound on |K| over the encoded rows.
  double largest_kernel_value() const;

  // Guest k has the row number rows() + k in read(), prefetch(), sparse() and grid(). Back ends take guests
  // in moves and in tiles, so whatever keeps something of a row between calls must keep it by key().

  /// Call it once, before a device loads this.
  void make_room_for_guests(Index count, const Peers& peers);
  Index guest_room() const { return guest_room_; }
  /// Replaces the guests. A back end sees them after its load_guests().
  void host(Matrix guests);
  /// Every guest that a Move names must have its name.
  void name_guests(std::vector<GuestName> names) { guest_names_ = std::move(names); }
  Index guest_count() const { return static_cast<Index>(guests_.rows()); }
  /// A number that stays with a row, wherever it is hosted.
  Index key(Index row) const { return row < rows() ? row : rows() + guest_names_[row - rows()].row; }
  bool is_recurring_guest(Index row) const { return row >= rows() && guest_names_[row - rows()].recurs; }
  /// Source rows, of which all or none are guests.
  Matrix take(std::span<const Index> listed) const;

  /// The whole matrix of which this is a share, for the driver. It has the shape of `blank`, and no values.
  Encoding outline(Matrix blank, std::vector<Index> spatial_rank, RemoteRows& remote) const;
  /// Set for an outline alone, whose rows cannot be read.
  RemoteRows* remote() const { return remote_; }

 private:
  void take_gram();
  void find_features(const Peers& peers);
  Index feature_of(std::size_t column) const;
  std::vector<ColumnRange> measure_features(const Peers& peers) const;
  void measure_overlap(const Peers& peers);
  void make_sparse(const Peers& peers);
  /// These set the offsets of rows that go from `first_row` on, and then their values.
  void count_sparse(const Matrix& from, std::size_t first_row);
  void fill_sparse(const Matrix& from, std::size_t first_row);
  void measure_radius();

  Matrix source_;
  Kernel kernel_;
  Index all_rows_;  ///< of all shares
  std::vector<std::size_t> source_columns_;
  std::vector<Index> feature_table_;  ///< by source column, unless they far outnumber the stored values
  std::vector<double> centre_;
  std::vector<double> extents_;
  std::vector<Index> spatial_rank_;
  std::optional<SparseRows> sparse_;
  std::optional<GridRows> grid_;
  std::size_t sparse_length_ = 0;
  bool is_local_ = false;
  double near_share_ = 1;
  double overlap_ = 1;
  double radius_squared_ = 0;
  Matrix guests_;
  std::vector<GuestName> guest_names_;
  Index guest_room_ = 0;
  RemoteRows* remote_ = nullptr;
};

/// The first `count` of a fixed, scattered sequence of the whole matrix's rows, encoded: [count][features].
std::vector<double> sample_rows(const Encoding& encoding, std::size_t count, const Peers& peers);

}  // namespace softmargin::solver
