#include "solver/row_measures.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/row_measures.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/doubles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace softmargin::solver::HWY_NAMESPACE {
namespace {

template <Measure How, class Vector>
HWY_INLINE Vector add_term(Vector sum, Vector x, Vector z) {
  if constexpr (How == Measure::product) {
    return hn::MulAdd(x, z, sum);
  } else if constexpr (How == Measure::magnitude) {
    return hn::MulAdd(hn::Abs(x), hn::Abs(z), sum);
  } else {
    return hn::MulAdd(hn::Sub(x, z), hn::Sub(x, z), sum);
  }
}

/// Rows shorter than a vector.
template <Measure How, class Real>
HWY_INLINE double measure_short(const Real* x, const double* z, std::size_t length) {
  const hn::CappedTag<double, 1> d;
  auto sum = hn::Zero(d);
  for (std::size_t f = 0; f < length; ++f) {
    sum = add_term<How>(sum, hn::Set(d, x[f]), hn::Set(d, z[f]));
  }
  return hn::GetLane(sum);
}

/// Four rows at a time share each load of another, and stay in the cache while all others pass.
template <Measure How, class Real>
HWY_NOINLINE void measure_all(const Real* rows, std::size_t size, const double* others, std::size_t count,
                              std::size_t length, double* out) {
  if (length < kDoubleLanes) {
    for (std::size_t row = 0; row < size; ++row) {
      for (std::size_t k = 0; k < count; ++k) {
        *out++ = measure_short<How>(rows + row * length, others + k * length, length);
      }
    }
    return;
  }
  constexpr std::size_t kRows = 4;
  const Doubles d;
  // The first vector counts only so far that whole ones finish the row.
  const std::size_t head = (length - 1) % kDoubleLanes + 1;
  const auto in_head = hn::FirstN(d, head);
  for (std::size_t row = 0; row < size; row += kRows) {
    std::size_t own[kRows];
    for (std::size_t r = 0; r < kRows; ++r) {
      own[r] = std::min(row + r, size - 1);
    }
    // Short rows pass faster than the processor fetches them by itself.
    constexpr std::size_t kLine = 64 / sizeof(Real);
    for (std::size_t at = 32 * kLine; at < 32 * kLine + std::min(kRows * length, 32 * kLine); at += kLine) {
      __builtin_prefetch(rows + std::min(row * length + at, size * length));
    }
    for (std::size_t k = 0; k < count; ++k) {
      const double* z = others + k * length;
      hn::Vec<Doubles> sums[kRows];
      for (std::size_t r = 0; r < kRows; ++r) {
        sums[r] = hn::IfThenElseZero(
            in_head, add_term<How>(hn::Zero(d), load_doubles(rows + own[r] * length), load_doubles(z)));
      }
      for (std::size_t f = head; f < length; f += kDoubleLanes) {
        for (std::size_t r = 0; r < kRows; ++r) {
          sums[r] = add_term<How>(sums[r], load_doubles(rows + own[r] * length + f), load_doubles(z + f));
        }
      }
      for (std::size_t r = 0; r < kRows; ++r) {
        out[own[r] * count + k] = hn::GetLane(hn::SumOfLanes(d, sums[r]));
      }
    }
  }
}

template <class Real>
HWY_INLINE void measure_as(Measure how, const Real* rows, std::size_t size, const double* others,
                           std::size_t count, std::size_t length, double* out) {
  (how == Measure::product ? measure_all<Measure::product, Real>
   : how == Measure::magnitude
       ? measure_all<Measure::magnitude, Real>
       : measure_all<Measure::distance, Real>)(rows, size, others, count, length, out);
}

}  // namespace

void measure_matrix(Measure how, const Matrix& rows, std::size_t first, std::size_t last,
                    const double* others, std::size_t count, double* out) {
  const std::size_t length = rows.columns();
  if (const auto* floats = std::get_if<std::span<const float>>(&rows.storage())) {
    measure_as(how, floats->data() + first * length, last - first, others, count, length, out);
  } else {
    const double* doubles = std::get<std::span<const double>>(rows.storage()).data();
    measure_as(how, doubles + first * length, last - first, others, count, length, out);
  }
}

}  // namespace softmargin::solver::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace softmargin::solver {

HWY_EXPORT(measure_matrix);

void measure_rows(Measure measure, const Matrix& rows, std::size_t first, std::size_t last,
                  const double* others, std::size_t count, double* out) {
  HWY_DYNAMIC_DISPATCH(measure_matrix)(measure, rows, first, last, others, count, out);
}

}  // namespace softmargin::solver
#endif
