#pragma once

#include <algorithm>
#include <bit>
#include <numeric>

#include "solver/backend.hpp"

// How work of size n is cut into calls on a back end.
namespace softmargin::solver {

inline bool has_cheap_moves(const Encoding& encoding, const Backend& backend) {
  return encoding.kernel().type == KernelType::linear || backend.sums_moves_first();
}

/// How many moves to apply in one call: a fraction of a second's worth, whose columns stay in the cache.
inline std::size_t slice_moves(const Encoding& encoding, const Backend& backend) {
  if (has_cheap_moves(encoding, backend)) {
    return std::numeric_limits<Index>::max();
  }
  constexpr double kOperations = 3e10;
  const double value_cost = encoding.near_share() * (12 + static_cast<double>(encoding.row_length()));
  return std::bit_floor(
      static_cast<std::size_t>(std::clamp(kOperations / (value_cost * backend.size()), 256.0, 8192.0)));
}

/// Calls visit(the first position, a run of variables that it may change) on all of them, in order.
template <class Visit>
void for_each_batch(Backend& backend, const Visit& visit) {
  constexpr Index kBatch = 65536;
  std::vector<Index> positions;
  for (Index first = 0; first < backend.size(); first += kBatch) {
    positions.resize(std::min(kBatch, backend.size() - first));
    std::ranges::iota(positions, first);
    std::vector<Variable> batch = backend.fetch(positions);
    visit(first, std::span(batch));
  }
}

template <class Visit>
void for_each_variable(Backend& backend, const Visit& visit) {
  for_each_batch(backend,
                 [&](Index /*first*/, std::span<Variable> batch) { std::ranges::for_each(batch, visit); });
}

}  // namespace softmargin::solver
