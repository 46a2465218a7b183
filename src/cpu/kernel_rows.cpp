#include "cpu/kernel_rows.hpp"

namespace softmargin::cpu {
namespace {

using solver::Arithmetic;

// Copying a value across the diagonal costs about as much as this many float features.
constexpr double kMirroredCost = 64;

/// out[k][i] = out[i][k], for each i in an earlier panel than k.
template <class Real>
void mirror(Real* out, std::size_t count, std::size_t stride) {
  constexpr std::size_t kBand = 16;  // one cache line of what is read
  for_each_block(count, kPanelRows * block_for(kPanelRows * count), [&](std::size_t first, std::size_t last) {
    for (std::size_t band = first; band < last; band += kBand) {
      for (std::size_t start = 0; start < band / kPanelRows * kPanelRows; start += kBand) {
        for (std::size_t k = band; k < std::min(last, band + kBand); ++k) {
          for (std::size_t i = start; i < start + kBand; ++i) {
            out[k * stride + i] = out[i * stride + k];
          }
        }
      }
    }
  });
}

}  // namespace

template <class Real>
std::unique_ptr<KernelRows<Real>> make_rows(const Context& context, std::span<const Index> rows,
                                            Arithmetic arithmetic) {
  if (context.looks_up(arithmetic)) {
    return make_stored_rows<Real>(context, rows);
  }
  if constexpr (std::is_same_v<Real, float>) {
    if (arithmetic == Arithmetic::bytes) {
      return make_byte_rows(context, rows);
    }
  }
  if (context.encoding.sparse()) {
    return make_sparse_rows<Real>(context, rows);
  }
  if (context.encoding.is_local()) {
    return make_boxed_rows<Real>(context, rows);
  }
  const bool rbf = context.encoding.kernel().type == KernelType::rbf;
  return make_dense_rows<Real>(context, rows, rbf && arithmetic != Arithmetic::expansion);
}

double value_cost(const Encoding& encoding, Arithmetic arithmetic) {
  const auto length = static_cast<double>(encoding.row_length());
  if (encoding.sparse()) {
    return 3 * length + (encoding.features() > kFewSparseFeatures ? 128 : 0);
  }
  return arithmetic == Arithmetic::bytes ? length / 4 : length;
}

template <class Real>
void store_values(const Context& context, Arithmetic arithmetic, std::span<const Index> rows,
                  std::span<const Index> columns, Real* out) {
  const std::size_t stride = solver::tile_stride(rows.size());
  std::vector<Move> moves(columns.size());
  std::vector<Real*> places(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    moves[k].row = columns[k];
    places[k] = &out[k * stride];
    std::fill(places[k] + rows.size(), places[k] + stride, 0);
  }
  const auto laid_out = make_rows<Real>(context, rows, arithmetic);
  if (rows.data() == columns.data() && rows.size() == columns.size() && !context.looks_up(arithmetic) &&
      !context.encoding.is_local() && value_cost(context.encoding, arithmetic) > kMirroredCost) {
    laid_out->store_half(moves, places);
    mirror(out, rows.size(), stride);
  } else {
    laid_out->store(moves, places);
  }
}

template std::unique_ptr<KernelRows<float>> make_rows(const Context&, std::span<const Index>, Arithmetic);
template std::unique_ptr<KernelRows<double>> make_rows(const Context&, std::span<const Index>, Arithmetic);
template void store_values(const Context&, Arithmetic, std::span<const Index>, std::span<const Index>,
                           float*);
template void store_values(const Context&, Arithmetic, std::span<const Index>, std::span<const Index>,
                           double*);

}  // namespace softmargin::cpu
