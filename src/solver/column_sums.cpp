#include "solver/column_sums.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/column_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/doubles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace softmargin::solver::HWY_NAMESPACE {
namespace {

template <class Real>
HWY_INLINE void add_any(std::span<const WeightedColumn<Real>> columns, std::size_t first, std::size_t last,
                        double* out) {
  constexpr std::size_t kStreams = 8;  // columns for each store of the sums
  const Doubles d;
  for (std::size_t k = 0; k < columns.size(); k += kStreams) {
    std::array<WeightedColumn<Real>, kStreams> own;
    for (std::size_t s = 0; s < kStreams; ++s) {
      own[s] = k + s < columns.size() ? columns[k + s] : WeightedColumn<Real>{columns[k].values, 0};
    }
    std::size_t at = first;
    for (; at + kDoubleLanes <= last; at += kDoubleLanes) {
      auto sum = hn::LoadU(d, out + at);
      for (const auto& [values, weight] : own) {
        sum = hn::MulAdd(load_doubles(values + at), hn::Set(d, weight), sum);
      }
      hn::StoreU(sum, d, out + at);
    }
    for (; at < last; ++at) {
      double sum = out[at];
      for (const auto& [values, weight] : own) {
        sum += values[at] * weight;
      }
      out[at] = sum;
    }
  }
}

}  // namespace

void add_floats(std::span<const WeightedColumn<float>> columns, std::size_t first, std::size_t last,
                double* out) {
  add_any(columns, first, last, out);
}

void add_doubles(std::span<const WeightedColumn<double>> columns, std::size_t first, std::size_t last,
                 double* out) {
  add_any(columns, first, last, out);
}

}  // namespace softmargin::solver::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace softmargin::solver {

HWY_EXPORT(add_floats);
HWY_EXPORT(add_doubles);

void add_columns(std::span<const WeightedColumn<float>> columns, std::size_t first, std::size_t last,
                 double* out) {
  HWY_DYNAMIC_DISPATCH(add_floats)(columns, first, last, out);
}

void add_columns(std::span<const WeightedColumn<double>> columns, std::size_t first, std::size_t last,
                 double* out) {
  HWY_DYNAMIC_DISPATCH(add_doubles)(columns, first, last, out);
}

}  // namespace softmargin::solver
#endif
