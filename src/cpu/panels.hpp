#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <softmargin/kernel.hpp>

// The vector code's whole interface. Each function takes one panel of rows and many columns, and keeps every
// kernel value in registers from the first product to the weighted sum.
namespace softmargin::cpu {

constexpr std::size_t kPanelRows = 64;
constexpr std::size_t kSparsePanelRows = 128;  // wider, to spread the cost of walking a column's indices
/// Column arrays can be read this far past their end, and hold finite numbers there.
constexpr std::size_t kColumnPadding = 16;

/// Turns an argument t into a kernel value: 2^t, t^degree or tanh(t). Then either subtracts the weighted
/// values from the panel's residuals or, if `stored` is set, writes them to stored[column] + first_row.
template <class Real>
struct Output {
  KernelType type = KernelType::rbf;
  int degree = 1;
  const Real* weights = nullptr;
  double* residuals = nullptr;
  Real* const* stored = nullptr;
  std::size_t first_row = 0;
  std::size_t most_columns = SIZE_MAX;  ///< any after these may be left out
};

/// t = row_term + column_term + <x, z> or, without row terms, t = column_term - |x - z|^2.
template <class Real>
struct DensePanel {
  std::size_t features = 0;
  const Real* rows = nullptr;  ///< [features][kPanelRows]
  const Real* row_terms = nullptr;
  std::size_t count = 0;
  const Real* columns = nullptr;  ///< value f of column k is at k * column_stride + f * feature_stride
  std::size_t column_stride = 0;
  std::size_t feature_stride = 0;
  const Real* column_terms = nullptr;
};

/// t = offset + scale * (row_term + column_term + (<x, z> << shift)), with the bracket exact.
struct BytePanel {
  std::size_t quads = 0;
  const std::int32_t* rows = nullptr;  ///< [quads][kPanelRows], four unsigned bytes each
  const std::int32_t* row_terms = nullptr;
  std::size_t count = 0;
  const std::int32_t* columns = nullptr;  ///< [count][quads], four signed bytes each
  const std::int32_t* column_terms = nullptr;
  int shift = 0;
  float scale = 1;
  float offset = 0;
};

/// t = start + row_term + column_term + <x, z>, where the columns are sparse and the rows are a dense table.
template <class Real>
struct SparsePanel {
  const Real* table = nullptr;  ///< [slots][kSparsePanelRows]
  const Real* row_terms = nullptr;
  std::size_t count = 0;
  const std::int64_t* offsets = nullptr;  ///< the columns, compressed
  const std::int32_t* slots = nullptr;
  const Real* values = nullptr;
  const Real* column_terms = nullptr;
  Real* start = nullptr;  ///< [count][start_stride], or null for zeros; what is read is set to 0
  std::size_t start_stride = 0;
};

constexpr std::size_t kGroupColumns = 16;
constexpr std::size_t kMostBoxedFeatures = 128;
using FeatureSet = std::array<std::uint64_t, kMostBoxedFeatures / 64>;

/// Columns of an RBF, in groups with a bounding box each.
template <class Real>
struct BoxedColumns {
  std::size_t features = 0;
  std::size_t count = 0;
  std::size_t stride = 0;
  const Real* values = nullptr;  ///< [features][stride]
  const Real* reach = nullptr;   ///< the squared distance past which a column is negligible; padding is -1
  std::size_t group_stride = 0;
  const Real* group_low = nullptr;  ///< [features][group_stride]
  const Real* group_high = nullptr;
  const Real* group_reach = nullptr;
  const FeatureSet* group_varying = nullptr;
};

/// t = -|x - z|^2 for the columns that reach the panel's box. A feature that is constant in the panel costs
/// one operation per column, not one per value.
template <class Real>
struct BoxedPanel {
  const Real* low = nullptr;  ///< [features]
  const Real* high = nullptr;
  FeatureSet varying = {};
  const Real* rows = nullptr;  ///< [varying features][kPanelRows]
};

template <class Real>
struct RealProducts {
  void (*dense)(const DensePanel<Real>&, const Output<Real>&);
  void (*sparse)(const SparsePanel<Real>&, const Output<Real>&);
  /// Returns the number of columns that it computed. To be stored, all must reach the panel.
  std::size_t (*boxed)(const BoxedPanel<Real>&, const BoxedColumns<Real>&, const Output<Real>&);
};

struct Products {
  RealProducts<float> floats;
  RealProducts<double> doubles;
  void (*bytes)(const BytePanel&, const Output<float>&);
  const char* instruction_set;

  template <class Real>
  const RealProducts<Real>& of() const {
    if constexpr (sizeof(Real) == sizeof(float)) {
      return floats;
    } else {
      return doubles;
    }
  }
};

/// The functions for the best instruction set that this processor has.
Products best_products();

}  // namespace softmargin::cpu
