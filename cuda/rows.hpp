#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/workspace.hpp"
#include "solver/encoding.hpp"

namespace softmargin::cuda {

/// How a value of the matrix is stored. Products of int8 rows are int32, and their kernel values float.
enum class Element { int8, float32, float64 };

constexpr std::size_t bytes_of(Element element) {
  return element == Element::int8 ? 1 : element == Element::float32 ? 4 : 8;
}
constexpr std::size_t product_bytes(Element element) {
  return element == Element::float64 ? 8 : 4;
}

/// The encoded matrix on the device, in one element type. With p = <stored x, stored z>,
///
///     RBF:     |x - z|^2 = unit^2 * (term[x] + term[z] - 2 p)
///     others:  <x, z>    = unit^2 * (term[x] + term[z] + p)
///
/// The terms have the type of a product. Integers wrap, and the total is right as an unsigned number.
struct DeviceRows {
  /// Converts on the host's threads while earlier pieces travel, and waits for the last.
  DeviceRows(const solver::Encoding& source, Element type, Workspace& workspace);

  /// Queues the upload of a run of rows, which may be guests.
  void upload(Index first, Index count, Stream& stream) const;

  bool is_sparse() const { return offsets != nullptr; }
  /// The rows are a precomputed kernel's values, and a "product" is a look-up.
  bool is_gram() const { return kernel.type == KernelType::precomputed; }

  const solver::Encoding& encoding;
  Element element;
  Kernel kernel;
  double unit = 1;
  Index features;
  std::size_t width;                  ///< dense: values to a row, with padding; sparse: of the longest row
  std::size_t mean_width;             ///< the mean of that
  DeviceArray<std::byte> values;      ///< dense: [rows][width], where the rows include room for guests
  DeviceArray<std::byte> terms;       ///< [rows]
  DeviceArray<std::int64_t> offsets;  ///< sparse: [rows + 1]
  DeviceArray<Index> indices;         ///< sparse: the feature of each value
};

/// DeviceRows::width.
std::size_t row_width(const solver::Encoding& encoding, Element element);

/// The device memory that DeviceRows takes.
std::size_t rows_bytes(const solver::Encoding& encoding, Element element);

/// Whether the encoding has a grid whose products fit in int32 even after a shift to signed bytes.
bool has_int8_form(const solver::Encoding& encoding);

/// Rows of the matrix, listed on the device.
struct RowList {
  const Index* rows = nullptr;
  Index count = 0;

  RowList part(Index first, Index most) const { return {rows + first, std::min(most, count - first)}; }
};

}  // namespace softmargin::cuda
