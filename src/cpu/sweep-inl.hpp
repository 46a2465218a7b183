// The part that every product shares: from arguments in registers to sums. Compiled once per instruction set.
#if defined(SOFTMARGIN_CPU_SWEEP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOFTMARGIN_CPU_SWEEP_INL
#undef SOFTMARGIN_CPU_SWEEP_INL
#else
#define SOFTMARGIN_CPU_SWEEP_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <numbers>

#include "cpu/panels.hpp"

// Register tiles need their loops unrolled. Instrumented, that code takes minutes to compile.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SOFTMARGIN_UNROLL
#else
#define SOFTMARGIN_UNROLL _Pragma("GCC unroll 32")
#endif
#define SOFTMARGIN_INLINE_LAMBDA __attribute__((always_inline)) HWY_ATTR

HWY_BEFORE_NAMESPACE();
namespace softmargin::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
using Tag = hn::ScalableTag<Real>;
template <class Real>
using Vector = hn::Vec<Tag<Real>>;
template <class Real>
constexpr std::size_t kLanes = hn::MaxLanes(Tag<Real>());

/// Row vectors in a register tile: as many as leave room for the columns.
constexpr std::size_t kRowVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

/// Coefficients of 2^f on [-1/2, 1/2]: minimax to 9e-8 for float, and Taylor's to 2e-16 for double.
template <class Real>
constexpr auto kExp2Series = [] {
  if constexpr (sizeof(Real) == sizeof(float)) {
    return std::array{1.0F, 0.6931469776F, 0.2402224209F, 0.05550733744F, 0.009671512649F, 0.001326472707F};
  } else {
    std::array<double, 13> series{1};
    for (std::size_t k = 1; k < series.size(); ++k) {
      series[k] = series[k - 1] * std::numbers::ln2 / static_cast<double>(k);
    }
    return series;
  }
}();

/// 2^t for t up to about 100. The floor keeps products clear of denormal numbers, which are slow.
template <class Real>
HWY_INLINE Vector<Real> exp2(Vector<Real> t) {
  constexpr bool kFloat = sizeof(Real) == sizeof(float);
  constexpr int kMantissaBits = kFloat ? 23 : 52;
  const Tag<Real> d;
  const hn::RebindToSigned<Tag<Real>> bits;
  const auto rounder = hn::Set(d, kFloat ? 0x1.8p23 : 0x1.8p52);
  t = hn::Max(t, hn::Set(d, kFloat ? -64 : -200));
  const auto whole = hn::Add(t, rounder);  // the nearest whole number, in the low bits
  const auto fraction = hn::Sub(t, hn::Sub(whole, rounder));
  constexpr auto& kSeries = kExp2Series<Real>;
  auto value = hn::Set(d, kSeries.back());
  SOFTMARGIN_UNROLL
  for (std::size_t k = 2; k <= kSeries.size(); ++k) {
    value = hn::MulAdd(value, fraction, hn::Set(d, kSeries[kSeries.size() - k]));
  }
  return hn::BitCast(
      d, hn::Add(hn::BitCast(bits, value), hn::ShiftLeft<kMantissaBits>(hn::BitCast(bits, whole))));
}

/// The kernels other than RBF, kept out of line so that they do not crowd its registers.
template <class Real>
HWY_NOINLINE void apply_dot_kernel(const Output<Real>& out, Real* values, std::size_t count) {
  const Tag<Real> d;
  const auto one = hn::Set(d, 1);
  for (std::size_t at = 0; at < count; at += kLanes<Real>) {
    auto t = hn::Load(d, values + at);
    auto value = one;
    if (out.type == KernelType::sigmoid) {
      const auto decay = exp2<Real>(hn::Mul(hn::Abs(t), hn::Set(d, Real(-2 * std::numbers::log2e))));
      value = hn::CopySign(hn::Div(hn::Sub(one, decay), hn::Add(one, decay)), t);
    } else {
      for (int power = out.degree; power > 0; power /= 2, t = hn::Mul(t, t)) {
        value = power % 2 == 1 ? hn::Mul(value, t) : value;
      }
    }
    hn::Store(value, d, values + at);
  }
}

template <class Real>
HWY_INLINE void subtract_from(double* residuals, Vector<Real> sum) {
  const Tag<double> wide;
  if constexpr (sizeof(Real) == sizeof(double)) {
    hn::Store(hn::Sub(hn::Load(wide, residuals), sum), wide, residuals);
  } else {
    HWY_ALIGN float lanes[kLanes<float>];
    hn::Store(sum, Tag<float>(), lanes);
    for (std::size_t at = 0; at < kLanes<float>; at += kLanes<double>) {
      subtract_from<double>(residuals + at,
                            hn::PromoteTo(wide, hn::Load(hn::Rebind<float, Tag<double>>(), lanes + at)));
    }
  }
}

/// Each stored column is a short write to a new place, which no processor foresees.
template <class Real>
HWY_INLINE void prepare_store(const Real* place, std::size_t count) {
  for (std::size_t at = 0; at < count; at += 64 / sizeof(Real)) {
    __builtin_prefetch(place + at, 1);
  }
}

/// Walks a panel of Rows rows in register tiles of Columns x Vectors. produce(row, column, tile) fills a tile
/// with arguments. Each row's sum runs in column order, so results do not depend on the threads.
template <class Real, std::size_t Rows, std::size_t Columns, std::size_t Vectors, class Produce>
HWY_INLINE void sweep(std::size_t count, const Output<Real>& out, const Produce& produce) {
  constexpr std::size_t kRun = 24;  // columns summed in Real before the sum moves to double
  constexpr std::size_t kStoresAhead = 8;
  static_assert(kRun % Columns == 0 && Columns <= kColumnPadding && Rows % (Vectors * kLanes<Real>) == 0);
  constexpr std::size_t kWidth = kLanes<Real>;
  const Tag<Real> d;
  count = std::min(count, out.most_columns);
  const bool rbf = out.type == KernelType::rbf;
  const Real* weights = out.weights;
  Real* const* stored = out.stored;
  for (std::size_t row = 0; row < Rows; row += Vectors * kWidth) {
    for (std::size_t first = 0; first < count; first += kRun) {
      Vector<Real> sums[Vectors];
      SOFTMARGIN_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        sums[v] = hn::Zero(d);
      }
      for (std::size_t column = first; column < std::min(count, first + kRun); column += Columns) {
        Vector<Real> tile[Columns * Vectors];
        produce(row, column, tile);
        if (HWY_LIKELY(rbf && stored == nullptr)) {
          SOFTMARGIN_UNROLL
          for (std::size_t t = 0; t < Columns * Vectors; ++t) {
            sums[t % Vectors] =
                hn::MulAdd(exp2<Real>(tile[t]), hn::Set(d, weights[column + t / Vectors]), sums[t % Vectors]);
          }
          continue;
        }
        HWY_ALIGN Real values[Columns * Vectors * kWidth];
        SOFTMARGIN_UNROLL
        for (std::size_t t = 0; t < Columns * Vectors; ++t) {
          hn::Store(tile[t], d, values + t * kWidth);
        }
        if (!rbf) {
          apply_dot_kernel(out, values, Columns * Vectors * kWidth);
        }
        for (std::size_t c = 0; c < Columns && column + c < count; ++c) {
          if (stored != nullptr) {
            prepare_store(stored[std::min(column + c + kStoresAhead, count - 1)] + out.first_row + row,
                          Vectors * kWidth);
          }
          SOFTMARGIN_UNROLL
          for (std::size_t v = 0; v < Vectors; ++v) {
            const auto value = hn::Load(d, values + (c * Vectors + v) * kWidth);
            if (stored != nullptr) {
              hn::StoreU(rbf ? exp2<Real>(value) : value, d,
                         stored[column + c] + out.first_row + row + v * kWidth);
            } else {
              sums[v] = hn::MulAdd(value, hn::Set(d, weights[column + c]), sums[v]);
            }
          }
        }
      }
      if (stored == nullptr) {
        SOFTMARGIN_UNROLL
        for (std::size_t v = 0; v < Vectors; ++v) {
          subtract_from<Real>(out.residuals + row + v * kWidth, sums[v]);
        }
      }
    }
  }
}

}  // namespace softmargin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
