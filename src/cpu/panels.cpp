#include "cpu/panels.hpp"

#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/panels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/sweep-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace softmargin::cpu::HWY_NAMESPACE {
namespace {

template <class Real, bool Differences>
HWY_NOINLINE void dense_tiles(const DensePanel<Real> panel, const Output<Real>& out) {
  constexpr std::size_t kColumns = 4;
  const Tag<Real> d;
  const auto produce = [&](std::size_t row, std::size_t column, Vector<Real>* tile) SOFTMARGIN_INLINE_LAMBDA {
    SOFTMARGIN_UNROLL
    for (std::size_t t = 0; t < kColumns * kRowVectors; ++t) {
      tile[t] = hn::Set(d, panel.column_terms[column + t / kRowVectors]);
      if constexpr (!Differences) {
        tile[t] = hn::Add(tile[t], hn::Load(d, panel.row_terms + row + t % kRowVectors * kLanes<Real>));
      }
    }
    const Real* rows = panel.rows + row;
    const Real* columns = panel.columns + column * panel.column_stride;
    for (std::size_t f = 0; f < panel.features; ++f, rows += kPanelRows, columns += panel.feature_stride) {
      SOFTMARGIN_UNROLL
      for (std::size_t t = 0; t < kColumns * kRowVectors; ++t) {
        const auto x = hn::Load(d, rows + t % kRowVectors * kLanes<Real>);
        const auto z = hn::Set(d, columns[t / kRowVectors * panel.column_stride]);
        if constexpr (Differences) {
          const auto difference = hn::Sub(x, z);
          tile[t] = hn::NegMulAdd(difference, difference, tile[t]);
        } else {
          tile[t] = hn::MulAdd(x, z, tile[t]);
        }
      }
    }
  };
  sweep<Real, kPanelRows, kColumns, kRowVectors>(panel.count, out, produce);
}

template <class Real>
void dense(const DensePanel<Real>& panel, const Output<Real>& out) {
  panel.row_terms == nullptr ? dense_tiles<Real, true>(panel, out) : dense_tiles<Real, false>(panel, out);
}

template <class Real, bool Started>
HWY_NOINLINE void sparse_tiles(const SparsePanel<Real>& given, const Output<Real>& out) {
  constexpr std::size_t kVectors = 8;
  const SparsePanel<Real> panel = given;
  const Tag<Real> d;
  const auto produce = [&](std::size_t row, std::size_t column, Vector<Real>* tile) SOFTMARGIN_INLINE_LAMBDA {
    SOFTMARGIN_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      tile[v] = hn::Add(hn::Set(d, panel.column_terms[column]),
                        hn::Load(d, panel.row_terms + row + v * kLanes<Real>));
      if constexpr (Started) {
        Real* start = panel.start + column * panel.start_stride + row + v * kLanes<Real>;
        tile[v] = hn::Add(tile[v], hn::Load(d, start));
        hn::Store(hn::Zero(d), d, start);
      }
    }
    for (std::int64_t at = panel.offsets[column]; at < panel.offsets[column + 1]; ++at) {
      const Real* rows = panel.table + row + panel.slots[at] * kSparsePanelRows;
      const auto z = hn::Set(d, panel.values[at]);
      SOFTMARGIN_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        tile[v] = hn::MulAdd(hn::Load(d, rows + v * kLanes<Real>), z, tile[v]);
      }
    }
  };
  sweep<Real, kSparsePanelRows, 1, kVectors>(panel.count, out, produce);
}

template <class Real>
void sparse(const SparsePanel<Real>& panel, const Output<Real>& out) {
  panel.start == nullptr ? sparse_tiles<Real, false>(panel, out) : sparse_tiles<Real, true>(panel, out);
}

/// sum + the four products, in each lane, of x's unsigned bytes and z's signed bytes.
HWY_INLINE Vector<std::int32_t> add_byte_products(Vector<std::int32_t> sum, Vector<std::int32_t> x,
                                                  Vector<std::int32_t> z) {
#if HWY_TARGET == HWY_AVX3_DL
  // As an intrinsic, GCC 12 copies the sum to another register before each of these.
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(z.raw));
  return sum;
#elif HWY_TARGET == HWY_SCALAR
  for (int shift = 0; shift < 32; shift += 8) {
    sum.raw += static_cast<std::uint8_t>(x.raw >> shift) * static_cast<std::int8_t>(z.raw >> shift);
  }
  return sum;
#else
  const Tag<std::int32_t> d;
  const Tag<std::int16_t> halves;
  const auto x_low = hn::And(hn::BitCast(halves, x), hn::Set(halves, 0xFF));
  const auto x_high = hn::BitCast(halves, hn::ShiftRight<8>(hn::BitCast(Tag<std::uint16_t>(), x)));
  const auto z_low = hn::ShiftRight<8>(hn::ShiftLeft<8>(hn::BitCast(halves, z)));
  const auto z_high = hn::ShiftRight<8>(hn::BitCast(halves, z));
  auto second = hn::Zero(d);
  auto first = hn::ReorderWidenMulAccumulate(d, x_low, z_low, hn::Zero(d), second);
  first = hn::ReorderWidenMulAccumulate(d, x_high, z_high, first, second);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(first, second));
#endif
}

void bytes(const BytePanel& given, const Output<float>& out) {
  constexpr std::size_t kColumns = HWY_TARGET == HWY_AVX3_DL ? 6 : 4;
  const BytePanel panel = given;
  const Tag<float> d;
  const Tag<std::int32_t> whole;
  const auto produce = [&](std::size_t row, std::size_t column,
                           Vector<float>* tile) SOFTMARGIN_INLINE_LAMBDA {
    Vector<std::int32_t> dots[kColumns * kRowVectors];
    SOFTMARGIN_UNROLL
    for (auto& dot : dots) {
      dot = hn::Zero(whole);
    }
    const std::int32_t* rows = panel.rows + row;
    const std::int32_t* columns = panel.columns + column * panel.quads;
    for (std::size_t quad = 0; quad < panel.quads; ++quad, rows += kPanelRows, ++columns) {
      SOFTMARGIN_UNROLL
      for (std::size_t t = 0; t < kColumns * kRowVectors; ++t) {
        dots[t] = add_byte_products(dots[t], hn::Load(whole, rows + t % kRowVectors * kLanes<float>),
                                    hn::Set(whole, columns[t / kRowVectors * panel.quads]));
      }
    }
    SOFTMARGIN_UNROLL
    for (std::size_t t = 0; t < kColumns * kRowVectors; ++t) {
      const auto terms = hn::Add(hn::Load(whole, panel.row_terms + row + t % kRowVectors * kLanes<float>),
                                 hn::Set(whole, panel.column_terms[column + t / kRowVectors]));
      const auto exact = hn::Add(terms, hn::ShiftLeftSame(dots[t], panel.shift));
      tile[t] = hn::MulAdd(hn::ConvertTo(d, exact), hn::Set(d, panel.scale), hn::Set(d, panel.offset));
    }
  };
  sweep<float, kPanelRows, kColumns, kRowVectors>(panel.count, out, produce);
}

/// Calls visit(f) for each feature that is in `set` and not in `excluded`, in rising order.
template <class Visit>
HWY_INLINE void for_each_feature(const FeatureSet& set, const FeatureSet& excluded, const Visit& visit) {
  for (std::size_t word = 0; word < set.size(); ++word) {
    for (std::uint64_t bits = set[word] & ~excluded[word]; bits != 0; bits &= bits - 1) {
      visit(word * 64 + std::countr_zero(bits));
    }
  }
}

/// The columns that reach one panel, gathered until there are enough for a sweep.
template <class Real>
class NearColumns {
 public:
  HWY_INLINE NearColumns(const BoxedPanel<Real>& panel, const BoxedColumns<Real>& columns,
                         const Output<Real>& out)
      : panel_(panel), columns_(columns), out_(out) {}

  /// `fixed` is the squared distance along the features that vary in neither the panel nor the group.
  HWY_INLINE void add_group(std::size_t group, Real fixed) {
    const Tag<Real> d;
    for (std::size_t first = group * kGroupColumns; first < (group + 1) * kGroupColumns;
         first += kLanes<Real>) {
      const auto values = [&](std::size_t f) SOFTMARGIN_INLINE_LAMBDA {
        return hn::Load(d, columns_.values + f * columns_.stride + first);
      };
      auto shared = hn::Set(d, fixed);  // the part of the distance that is the same for every row
      for_each_feature(columns_.group_varying[group], panel_.varying,
                       [&](std::size_t f) SOFTMARGIN_INLINE_LAMBDA {
                         const auto gap = hn::Sub(values(f), hn::Set(d, panel_.low[f]));
                         shared = hn::MulAdd(gap, gap, shared);
                       });
      auto nearest = shared;
      for_each_feature(panel_.varying, {}, [&](std::size_t f) SOFTMARGIN_INLINE_LAMBDA {
        const auto z = values(f);
        const auto gap = hn::Sub(z, hn::Clamp(z, hn::Set(d, panel_.low[f]), hn::Set(d, panel_.high[f])));
        nearest = hn::MulAdd(gap, gap, nearest);
      });
      const auto near = hn::Le(nearest, hn::Load(d, columns_.reach + first));
      if (hn::AllFalse(d, near)) {
        continue;
      }
      Real* place = values_ + count_;
      for_each_feature(panel_.varying, {}, [&](std::size_t f) SOFTMARGIN_INLINE_LAMBDA {
        hn::StoreU(hn::Compress(values(f), near), d, place);
        place += kCapacity;
      });
      hn::StoreU(hn::Compress(hn::Neg(shared), near), d, terms_ + count_);
      if (out_.stored == nullptr) {
        hn::StoreU(hn::Compress(hn::Load(d, out_.weights + first), near), d, weights_ + count_);
      }
      count_ += hn::CountTrue(d, near);
    }
    if (count_ >= kBatch) {
      flush();
    }
  }

  /// Returns the number of columns computed so far.
  HWY_INLINE std::size_t flush() {
    if (count_ == 0) {
      return done_;
    }
    std::size_t varying = 0;
    for_each_feature(panel_.varying, {}, [&](std::size_t /*f*/) SOFTMARGIN_INLINE_LAMBDA {
      std::fill_n(values_ + varying++ * kCapacity + count_, kColumnPadding, 0);
    });
    std::fill_n(terms_ + count_, kColumnPadding, 0);
    std::fill_n(weights_ + count_, kColumnPadding, 0);
    Output<Real> out = out_;
    out.weights = weights_;
    out.stored = out_.stored == nullptr ? nullptr : out_.stored + done_;
    dense_tiles<Real, true>({varying, panel_.rows, nullptr, count_, values_, 1, kCapacity, terms_}, out);
    done_ += std::exchange(count_, 0);
    return done_;
  }

 private:
  static constexpr std::size_t kBatch = 112;
  static constexpr std::size_t kCapacity = kBatch + kGroupColumns + kColumnPadding;

  const BoxedPanel<Real>& panel_;
  const BoxedColumns<Real>& columns_;
  const Output<Real>& out_;
  std::size_t count_ = 0;
  std::size_t done_ = 0;
  Real terms_[kCapacity];
  Real weights_[kCapacity];
  Real values_[kMostBoxedFeatures * kCapacity];  // [varying features][kCapacity]
};

template <class Real>
std::size_t boxed(const BoxedPanel<Real>& panel, const BoxedColumns<Real>& columns, const Output<Real>& out) {
  const Tag<Real> d;
  NearColumns<Real> near(panel, columns, out);
  for (std::size_t first = 0; first * kGroupColumns < columns.count; first += kLanes<Real>) {
    auto nearest = hn::Zero(d);
    auto fixed = hn::Zero(d);
    for (std::size_t f = 0; f < columns.features; ++f) {
      const auto low = hn::Load(d, columns.group_low + f * columns.group_stride + first);
      const auto high = hn::Load(d, columns.group_high + f * columns.group_stride + first);
      const auto gap = hn::ZeroIfNegative(
          hn::Max(hn::Sub(low, hn::Set(d, panel.high[f])), hn::Sub(hn::Set(d, panel.low[f]), high)));
      const auto square = hn::Mul(gap, gap);
      nearest = hn::Add(nearest, square);
      if (panel.low[f] == panel.high[f]) {
        fixed = hn::Add(fixed, hn::IfThenElseZero(hn::Eq(low, high), square));
      }
    }
    std::uint8_t reached[8] = {};
    hn::StoreMaskBits(d, hn::Le(nearest, hn::Load(d, columns.group_reach + first)), reached);
    HWY_ALIGN Real fixed_lanes[kLanes<Real>];
    hn::Store(fixed, d, fixed_lanes);
    for (unsigned bits = reached[0] + 256U * reached[1]; bits != 0; bits &= bits - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(bits));
      near.add_group(first + lane, fixed_lanes[lane]);
    }
  }
  return near.flush();
}

}  // namespace

void list_products(Products* products) {
  *products = {{dense<float>, sparse<float>, boxed<float>},
               {dense<double>, sparse<double>, boxed<double>},
               bytes,
               hwy::TargetName(HWY_TARGET)};
}

}  // namespace softmargin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace softmargin::cpu {

HWY_EXPORT(list_products);

Products best_products() {
  Products products{};
  HWY_DYNAMIC_DISPATCH(list_products)(&products);
  return products;
}

}  // namespace softmargin::cpu
#endif
