#pragma once

#include "cuda/launch.cuh"
#include "cuda/workspace.hpp"

namespace softmargin::cuda {

/// Columns in shared memory at once. Their terms are summed in their own type before they join a double,
/// which some cards add slowly.
constexpr int kChunk = 64;

/// Where a launch leaves its sums. Few rows cannot fill a GPU, so layers of blocks may split the columns
/// between them; their partial sums are then added in order, with no floating-point atomics.
struct RowSums {
  /// Plans for a launch with `threads` along x, whose columns come in `parts` that cannot be split.
  RowSums(const Workspace& workspace, Scratch scratch, double* residuals, Index rows, std::int64_t threads,
          int parts);

  /// Each layer calls this once for each row.
  __device__ __forceinline__ void subtract(std::int64_t i, double sum) const {
    if (layers == 1) {
      residual[i] -= sum;
    } else {
      partial[std::int64_t{blockIdx.y} * count + i] = sum;
    }
  }

  /// Follows the launch.
  void finish(const Stream& stream) const;

  double* residual;
  double* partial = nullptr;  ///< [layers][count]
  Index count;
  int layers;
};

}  // namespace softmargin::cuda
