// Vectors of doubles, from arrays of either precision. Compiled once per instruction set.
#if defined(SOFTMARGIN_SOLVER_DOUBLES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOFTMARGIN_SOLVER_DOUBLES_INL
#undef SOFTMARGIN_SOLVER_DOUBLES_INL
#else
#define SOFTMARGIN_SOLVER_DOUBLES_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace softmargin::solver::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
constexpr std::size_t kDoubleLanes = hn::MaxLanes(Doubles());

HWY_INLINE hn::Vec<Doubles> load_doubles(const double* values) {
  return hn::LoadU(Doubles(), values);
}

HWY_INLINE hn::Vec<Doubles> load_doubles(const float* values) {
  return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), values));
}

}  // namespace softmargin::solver::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
