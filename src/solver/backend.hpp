#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "solver/encoding.hpp"
#include "solver/variable.hpp"

namespace softmargin::solver {

/// How kernel values are computed. Multipliers and residuals are always double.
enum class Arithmetic {
  bytes,        ///< exact 8-bit products of rows on a grid, then float
  expansion,    ///< float products; an RBF distance is |x|^2 + |z|^2 - 2<x, z>
  differences,  ///< float; an RBF distance is the sum of (x - z)^2, or as accurate
  full,         ///< double
};

struct Precision {
  Arithmetic arithmetic = Arithmetic::full;
  double kernel_error = 0;  ///< the typical absolute error of one kernel value, at the worst row
};

constexpr Index kMaxWorkingSet = 2048;
constexpr Index kMaxBuckets = 4096;

struct Candidate {
  double residual = 0;
  Index position = kNone;  ///< kNone if the bucket has no such variable
};

/// What selection finds among one group's variables in a run of positions. Ties go to the first.
struct Bucket {
  Candidate rise;  ///< the largest residual of those that can rise
  Candidate fall;  ///< the smallest residual of those that can fall
};

struct Survey {
  std::span<const Bucket> buckets;   ///< [groups][ceil(size / width)]
  std::span<const Variable> sample;  ///< min(size, kSurveySample) variables, from sample_position()
};

constexpr Index kSurveySample = 256;

/// Spreads the sample evenly over `size` positions.
SOFTMARGIN_HOST_DEVICE inline Index sample_position(Index k, Index size) {
  return size <= kSurveySample ? k : static_cast<Index>(std::int64_t{k} * size / kSurveySample);
}

/// The distance between rows of a Gram tile: whole vectors, and never a power of two, which caches dislike.
constexpr std::size_t tile_stride(std::size_t count) {
  return (count + 127) / 128 * 128 + 16;
}

/// Kernel values: double for Arithmetic::full, and otherwise float. Padding is finite.
using KernelValues = std::variant<const float*, const double*>;

struct Tile {
  std::span<const Variable> variables;
  KernelValues gram;  ///< [variables][tile_stride(variables)]
};

/// A set of variables on one device: everything whose size grows with the data. A variable's position is
/// its index in this set. Results repeat bit for bit, whatever the number of threads.
///
/// A back end and those narrowed from it are used by one thread at a time and may share buffers: a Survey
/// is valid until the next select(), and a Tile until the next gram_tile(), on any of them.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual Index size() const = 0;

  /// Bucket k holds positions [k * width, (k + 1) * width). `width` is a power of two that leaves at most
  /// kMaxBuckets buckets.
  virtual Survey select(Index width) = 0;

  /// At most kMaxWorkingSet variables, at rising positions, with their Gram matrix.
  virtual Tile gram_tile(std::span<const Index> positions) = 0;

  /// K(row[i], rows[k]) as [rows][tile_stride(size())], where both number at most kMaxWorkingSet.
  /// It takes the place of the last Gram tile.
  virtual KernelValues kernel_tile(std::span<const Index> rows) = 0;

  /// Sets the moved variables, and residual[i] -= sum_k K(row[i], moves[k].row) * moves[k].delta for all i.
  /// There may be any number of moves, none included. Terms of magnitude below `negligible` may be left out.
  /// Returns the number of kernel values that it computes; a device that learns this number only later
  /// may report it with a later call.
  virtual std::int64_t apply(std::span<const Move> moves, double negligible) = 0;

  /// Whether apply() takes time in proportion to variables plus moves, not their product, as it must for the
  /// linear kernel.
  virtual bool sums_moves_first() const { return false; }

  /// Takes up the encoding's present guests, in this back end's arithmetic. The engine's other back ends must
  /// have no work under way, unless they are of this one's family.
  virtual void load_guests() {}

  /// A copy of the variables that pass, in order, each with `origin` set to its position here.
  /// It may be empty. It must be destroyed before this back end is.
  virtual std::unique_ptr<Backend> narrow(const Filter& filter) = 0;

  /// Each variable that differs from its value when this back end was narrowed, or from 0 if it was started,
  /// in order, as a move whose position is the variable's `origin`.
  virtual std::vector<Move> changes() = 0;

  /// Copies the multipliers and residuals of a back end that was narrowed from this one.
  virtual void merge(Backend& narrowed) = 0;

  /// Sets every residual to its target, and computes in `arithmetic` from now on. Multipliers stay.
  virtual void reset(Arithmetic arithmetic) = 0;

  /// The variables at any positions.
  virtual std::vector<Variable> fetch(std::span<const Index> positions) = 0;
};

/// One matrix loaded on one device. Class pairs, folds and values of C all share it.
/// Several threads may each start and run their own back ends at once.
class Engine {
 public:
  explicit Engine(std::shared_ptr<const Encoding> encoding) : encoding_(std::move(encoding)) {}
  virtual ~Engine() = default;

  const Encoding& encoding() const { return *encoding_; }

  /// What this device offers for this matrix, each slower and more exact than the one before.
  /// The last is Arithmetic::full, which is the only one for linear and precomputed kernels.
  virtual std::vector<Precision> precisions() const = 0;

  /// Takes the variables as they are, in order. The back end must be destroyed before the engine is.
  virtual std::unique_ptr<Backend> start(std::vector<Variable> variables, int groups,
                                         Arithmetic arithmetic) = 0;

 private:
  std::shared_ptr<const Encoding> encoding_;
};

/// The estimate behind Precision::kernel_error, for devices that compute as Arithmetic describes.
/// Infinite where the arithmetic does not apply or its range is too small.
double kernel_error(const Encoding& encoding, Arithmetic arithmetic);

/// A bound on the rounding in a sum of kernel values whose weights' squares add up to `squares`.
double rounding_bound(const Encoding& encoding, const Precision& precision, double squares);

}  // namespace softmargin::solver
