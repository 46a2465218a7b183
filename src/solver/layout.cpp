#include "solver/layout.hpp"

#include <algorithm>

#include "data/parallel.hpp"
#include "solver/backend.hpp"
#include "solver/hash.hpp"
#include "solver/spatial_order.hpp"

namespace softmargin::solver {
namespace {

constexpr std::size_t kLeastSample = 512;    // a smaller one teaches less than its round costs
constexpr std::size_t kLeastOfStratum = 32;  // in any sample, where the stratum has so many

/// Group and sign: for a classifier, the class.
std::uint8_t stratum(const Variable& variable) {
  return static_cast<std::uint8_t>(2 * variable.group + (variable.upper + variable.lower > 0 ? 1 : 0));
}

/// How many times `count` can be quartered and stay at or above `least`.
int quarterings(std::size_t count, std::size_t least) {
  int times = 0;
  for (; count / 4 >= least; count /= 4) {
    ++times;
  }
  return times;
}

int draw_samples(std::vector<Variable>& variables, std::span<const std::uint8_t> strata, std::uint64_t seed) {
  const int last_tier = quarterings(variables.size(), kLeastSample);
  run_tasks(last_tier == 0 ? 0 : 2 * kMaxGroups, [&](std::size_t own) {
    Buffer<Index> members(strata.size() + 1);
    std::size_t count = 0;
    for (std::size_t at = 0; at < strata.size(); ++at) {
      members[count] = static_cast<Index>(at);
      count += strata[at] == own ? 1 : 0;
    }
    for (int tier = 1, whole_tiers = last_tier - quarterings(count, kLeastOfStratum); tier <= last_tier;
         ++tier) {
      if (tier > whole_tiers) {  // one of each four neighbours goes on
        count /= 4;
        for (std::size_t k = 0; k < count; ++k) {
          members[k] = members[4 * k + hash(hash(seed) + k * last_tier + tier) % 4];
        }
      }
      for (std::size_t k = 0; k < count; ++k) {
        variables[members[k]].tier = static_cast<std::uint8_t>(tier);
      }
    }
  });
  return last_tier;
}

}  // namespace

RootLayout lay_out_root(const Encoding& encoding, std::vector<Variable> variables, std::uint64_t seed) {
  RootLayout root;
  std::vector<Index> order;
  // Order serves boxes, and the choice among more variables than one working set holds.
  if (!encoding.spatial_rank().empty() && (encoding.is_local() || variables.size() >= kMaxWorkingSet)) {
    Buffer<Index> rows(variables.size());
    std::ranges::transform(variables, rows.begin(), &Variable::row);
    order = arrange(encoding, rows);
    root.variables = large_vector<Variable>(variables.size());
  }
  // In place if the order stays.
  std::vector<Variable>& arranged = order.empty() ? variables : root.variables;
  const std::size_t block = block_for(8);
  root.is_cold = std::ranges::all_of(variables, [](const Variable& variable) { return variable.beta == 0; });
  Buffer<std::uint8_t> strata(variables.size());
  for_each_block(variables.size(), block, [&](std::size_t first, std::size_t last) {
    constexpr std::size_t kAhead = 16;
    for (std::size_t at = first; at < last; ++at) {
      const Index origin = order.empty() ? static_cast<Index>(at) : order[at];
      __builtin_prefetch(&variables[order.empty() ? at : order[std::min(at + kAhead, last - 1)]]);
      Variable variable = variables[origin];
      variable.residual = root.is_cold ? variable.target : variable.residual;
      variable.origin = origin;
      variable.tier = 0;
      arranged[at] = variable;
      strata[at] = stratum(variable);
    }
  });
  if (order.empty()) {
    root.variables = std::move(variables);
  }
  root.last_tier = root.is_cold ? draw_samples(root.variables, strata, seed) : 0;
  return root;
}

}  // namespace softmargin::solver
