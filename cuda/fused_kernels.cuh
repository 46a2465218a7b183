#pragma once

// The device side of the fused update. Only fused_update.cu includes it.

#include <cmath>

#include "cuda/kernel_function.cuh"
#include "cuda/row_sums.cuh"
#include "cuda/variables.hpp"

namespace softmargin::cuda {
namespace {

/// What the loop over features sums.
enum class Form {
  differences,  ///< RBF: (x - z)^2
  expansion,    ///< RBF: x * (-2 z), from the two squared norms
  product,      ///< the other kernels: x * z
};

constexpr int kFusedBlock = 128;

/// The bounds of each panel of kWarp consecutive points.
template <class T>
struct Boxes {
  Quad<T>* low;   ///< [quads][panels]
  Quad<T>* high;  ///< [quads][panels]
  std::int64_t panels;
};

template <class T>
struct FusedJob {
  KernelFunction<T> function;
  const Quad<T>* matrix;  ///< [rows][quads]
  const T* terms;         ///< [rows]
  int quads;
  RowList rows;

  // The moves, padded to `pitch` with copies of the last that weigh nothing.
  int count;
  std::int64_t pitch;
  Quad<T>* columns;  ///< [quads][pitch]
  T* weights;
  T* column_terms;

  // Only where far columns are skipped.
  Boxes<T> row_boxes;
  Boxes<T> column_boxes;
  T* reach;        ///< the squared distance beyond which a move's term is negligible
  T* panel_reach;  ///< the largest in each panel
};

template <class T>
__device__ __forceinline__ T warp_greatest(T value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = greater(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

/// Bounds the warp's points in the four features of this layer.
template <class T>
__device__ __forceinline__ void store_box(const Boxes<T>& boxes, const Quad<T>& point) {
  Quad<T> low;
  Quad<T> high;
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    low.at[c] = -warp_greatest(-point.at[c]);
    high.at[c] = warp_greatest(point.at[c]);
  }
  if (lane_index() == 0) {
    const std::int64_t at = blockIdx.y * boxes.panels + thread_index() / kWarp;
    boxes.low[at] = low;
    boxes.high[at] = high;
  }
}

template <class T>
__global__ void bound_rows(FusedJob<T> job) {
  if (thread_index() / kWarp < job.row_boxes.panels) {
    const std::int64_t row = job.rows.rows[lesser<std::int64_t>(thread_index(), job.rows.count - 1)];
    store_box(job.row_boxes, job.matrix[row * job.quads + blockIdx.y]);
  }
}

// A thread to a move, and a layer to four features.
template <class T>
__global__ void pack_moves(FusedJob<T> job, const solver::Move* moves, Form form, double negligible) {
  const std::int64_t k = thread_index();
  const solver::Move move = moves[lesser<std::int64_t>(k, job.count - 1)];
  const double weight = k < job.count ? move.delta : 0;
  Quad<T> point = job.matrix[std::int64_t{move.row} * job.quads + blockIdx.y];
#pragma unroll
  for (T& value : point.at) {
    value *= form == Form::expansion ? -2 : 1;
  }
  job.columns[blockIdx.y * job.pitch + k] = point;
  if (blockIdx.y == 0) {
    job.weights[k] = static_cast<T>(weight);
    job.column_terms[k] = job.terms[move.row];
  }
  if (job.reach == nullptr) {
    return;
  }
  store_box(job.column_boxes, point);
  if (blockIdx.y == 0) {
    constexpr double kMargin = 0.01;  // in halvings of the term: far more than rounding can take
    const T reach =
        static_cast<T>((std::log2(std::abs(weight) / negligible) + kMargin) / -job.function.scale);
    const T largest = warp_greatest(reach);
    job.reach[k] = reach;
    if (lane_index() == 0) {
      job.panel_reach[k / kWarp] = largest;
    }
  }
}

/// Registers hold kQuads of a row, of which the first job.quads are used.
template <class T, int kQuads>
__device__ __forceinline__ void load_row(const FusedJob<T>& job, std::int64_t row, Quad<T> (&x)[kQuads]) {
#pragma unroll
  for (int q = 0; q < kQuads; ++q) {
    x[q] = q < job.quads ? job.matrix[row * job.quads + q] : Quad<T>{};
  }
}

/// Adds to sums[r][j] the Form of row r and column k[j], whose quads lie `pitch` apart.
template <Form kForm, class T, int kRows, int kQuads, class Pitch>
__device__ __forceinline__ void accumulate(const Quad<T> (&x)[kRows][kQuads], int quads,
                                           const Quad<T>* columns, Pitch pitch, const int (&k)[4],
                                           T (&sums)[kRows][4]) {
#pragma unroll
  for (int q = 0; q < kQuads; ++q) {
    if (q > 0 && q >= quads) {
      break;
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const Quad<T> z = columns[q * pitch + k[j]];
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
#pragma unroll
        for (int c = 0; c < 4; ++c) {
          const T difference = x[r][q].at[c] - z.at[c];
          sums[r][j] += kForm == Form::differences ? difference * difference : x[r][q].at[c] * z.at[c];
        }
      }
    }
  }
}

/// More rows to a thread read shared memory less often. They may fill half of its 255 registers.
template <class T, int kQuads>
constexpr int kRowsPerThread = sizeof(T) * kQuads <= 16   ? 4
                               : sizeof(T) * kQuads <= 64 ? 2
                                                          : 1;

// Every row against every column. Rows stay in registers, and columns pass through shared memory.
template <class T, int kQuads, Form kForm>
__global__ void __launch_bounds__(kFusedBlock, 1) update_all(FusedJob<T> job, RowSums out) {
  constexpr int kRows = kRowsPerThread<T, kQuads>;
  __shared__ __align__(16) Quad<T> columns[kQuads * kChunk];
  __shared__ __align__(16) T weights[kChunk];
  __shared__ __align__(16) T column_terms[kChunk];
  const int thread = static_cast<int>(threadIdx.x);
  const std::int64_t first_row = std::int64_t{blockIdx.x} * kFusedBlock * kRows + thread;

  Quad<T> x[kRows][kQuads];
  T row_terms[kRows];
  double totals[kRows] = {};
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const Index row =
        job.rows.rows[lesser<std::int64_t>(first_row + std::int64_t{r} * kFusedBlock, job.rows.count - 1)];
    load_row(job, row, x[r]);
    row_terms[r] = job.terms[row];
  }

  for (int first = static_cast<int>(blockIdx.y) * kChunk; first < job.count; first += out.layers * kChunk) {
    for (int at = thread; at < job.quads * kChunk; at += kFusedBlock) {
      columns[at] = job.columns[at / kChunk * job.pitch + first + at % kChunk];
    }
    if (thread < kChunk) {
      weights[thread] = job.weights[first + thread];
      column_terms[thread] = job.column_terms[first + thread];
    }
    __syncthreads();
    T parts[kRows] = {};
    const int count = lesser(kChunk, job.count - first);
#pragma unroll 1
    for (int k = 0; k < count; k += 4) {
      T sums[kRows][4];
#pragma unroll
      for (int at = 0; at < 4 * kRows; ++at) {
        sums[at / 4][at % 4] = kForm == Form::expansion ? row_terms[at / 4] + column_terms[k + at % 4] : 0;
      }
      accumulate<kForm>(x, job.quads, columns, kChunk, {k, k + 1, k + 2, k + 3}, sums);
#pragma unroll
      for (int at = 0; at < 4 * kRows; ++at) {
        const T sum = sums[at / 4][at % 4];
        parts[at / 4] += weights[k + at % 4] * (kForm == Form::product ? job.function.of_product(sum)
                                                                       : job.function.of_distance(sum));
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      totals[r] += parts[r];
    }
    __syncthreads();
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    if (const std::int64_t i = first_row + std::int64_t{r} * kFusedBlock; i < job.rows.count) {
      out.subtract(i, totals[r]);
    }
  }
}

/// The squared distance from a panel of rows to box `k` of `other`.
template <class T>
__device__ __forceinline__ T gap(const FusedJob<T>& job, std::int64_t panel, const Boxes<T>& other, int k) {
  T sum = 0;
#pragma unroll 2
  for (int q = 0; q < job.quads; ++q) {
    const Quad<T> low = job.row_boxes.low[q * job.row_boxes.panels + panel];
    const Quad<T> high = job.row_boxes.high[q * job.row_boxes.panels + panel];
    const Quad<T> other_low = other.low[q * other.panels + k];
    const Quad<T> other_high = other.high[q * other.panels + k];
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      const T apart = std::fmax(std::fmax(low.at[c] - other_high.at[c], other_low.at[c] - high.at[c]), T{0});
      sum += apart * apart;
    }
  }
  return sum;
}

// A warp to a panel of rows, with no barrier. Its lanes test 32 panels of columns at once, then the 32
// columns of each panel that is near, and all lanes compute the columns that remain. A warp that is far
// from every move never reads its rows.
template <class T, int kQuads>
__global__ void __launch_bounds__(kFusedBlock, 1)
    update_near(FusedJob<T> job, RowSums out, unsigned long long* computed) {
  const std::int64_t i = thread_index();
  const std::int64_t panel = i / kWarp;
  if (panel >= job.row_boxes.panels) {
    return;
  }
  const int lane = lane_index();
  const int layer = static_cast<int>(blockIdx.y);
  const Boxes<T> points{job.columns, job.columns, job.pitch};
  Quad<T> x[1][kQuads] = {};
  double total = 0;
  int taken = 0;

  for (int first = layer; first < job.column_boxes.panels; first += kWarp * out.layers) {
    const int candidate = first + lane * out.layers;
    unsigned near_panels = __ballot_sync(
        kAllLanes, candidate < job.column_boxes.panels &&
                       gap(job, panel, job.column_boxes, candidate) <= job.panel_reach[candidate]);
    while (near_panels != 0) {
      const int base = (first + pop_lane(near_panels) * out.layers) * kWarp;
      unsigned near =
          __ballot_sync(kAllLanes, gap(job, panel, points, base + lane) <= job.reach[base + lane]);
      if (taken == 0 && near != 0) {
        load_row(job, job.rows.rows[lesser<std::int64_t>(i, job.rows.count - 1)], x[0]);
      }
      taken += __popc(near);
      T part = 0;
      while (near != 0) {
        int k[4];
        T weights[4];
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const bool spare = near == 0;
          k[j] = spare ? base : base + pop_lane(near);
          weights[j] = spare ? 0 : job.weights[k[j]];
        }
        T sums[1][4] = {};
        accumulate<Form::differences>(x, job.quads, job.columns, job.pitch, k, sums);
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          part += weights[j] * job.function.of_distance(sums[0][j]);
        }
      }
      total += part;
    }
  }
  if (i < job.rows.count && (taken > 0 || out.layers > 1)) {
    out.subtract(i, total);
  }
  if (lane == 0 && taken > 0) {
    const auto rows = static_cast<unsigned long long>(lesser<std::int64_t>(kWarp, job.rows.count - i));
    atomicAdd(computed, rows * static_cast<unsigned>(taken));
  }
}

}  // namespace
}  // namespace softmargin::cuda
