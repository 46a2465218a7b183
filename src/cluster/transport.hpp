#pragma once

#include <cstddef>

namespace softmargin::cluster {

/// The collectives of MPI that the ranks use. They live in a module of their own, which alone links MPI.
/// A fault within MPI ends every rank.
class Transport {
 public:
  /// Counts are in units of so many bytes, which lets MPI's int reach 128 GiB.
  static constexpr std::size_t kUnitBytes = 64;

  /// Each rank's part of a buffer, in units.
  struct Layout {
    const int* counts;
    const int* starts;
  };

  enum class Reduction {
    sum,      ///< of doubles
    maximum,  ///< of doubles
    any_bit,  ///< of 64-bit words
  };

  /// Leaves the job.
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// The first rank on this one's machine.
  virtual int machine() const = 0;

  virtual void all_gather_bytes(const void* own, int bytes, void* all) = 0;
  /// From rank 0.
  virtual void broadcast(void* buffer, int units) = 0;
  /// To rank 0.
  virtual void gather(const void* own, void* all, Layout layout) = 0;
  virtual void all_gather(const void* own, void* all, Layout layout) = 0;
  virtual void all_to_all(const void* out, Layout sent, void* in, Layout received) = 0;
  /// In place, and for every rank.
  virtual void reduce(void* values, int count, Reduction reduction) = 0;
};

}  // namespace softmargin::cluster

/// The module's one symbol. It joins the job that the launcher has started, and the caller owns the result.
extern "C" [[gnu::visibility("default")]] softmargin::cluster::Transport* softmargin_join_mpi();
