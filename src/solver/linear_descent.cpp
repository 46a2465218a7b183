// Dual coordinate descent with shrinking. A group's equality becomes an augmented Lagrangian: each step
// moves its bias by `stiffness` times the change in the sum, and each epoch by as much again for all that the
// sum is still off. A penalised bias is the same with a stiffness of 1 and no such correction.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "solver/linear_methods.hpp"

namespace softmargin::solver::linear {
namespace {

constexpr double kStiffness = 0.02;     // as a share of |x|^2: shorter steps against sums that lag
constexpr double kRecheckShare = 0.03;  // of the violation, at which dropped variables return
constexpr double kWorstShare = 0.15;    // of the violation, above which a variable gets extra visits
constexpr std::int64_t kVisitsPerCheck = 1 << 14;  // of the limits
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// However tight the bounds, a sum that is off by a few percent must move the bias as far as a target.
double choose_stiffness(const Encoding& encoding, const DualProblem& problem) {
  const Scales scales(encoding, problem.variables);
  return std::max(kStiffness * scales.squared_norm,
                  30 * scales.target / scales.width / static_cast<double>(problem.variables.size()));
}

class Descent {
 public:
  Descent(const Encoding& encoding, DualProblem& problem, Budget& budget)
      : encoding_(encoding),
        variables_(problem.variables),
        groups_(problem.groups),
        budget_(budget),
        stiffness_(groups_ == 0 ? 1 : choose_stiffness(encoding, problem)),
        random_(budget.seed()) {
    plane_ = sum_rows(encoding, variables_.size(), [&](RowReader& read, std::size_t i, Vector& sum) {
      if (variables_[i].beta != 0) {
        read(variables_[i]).add_to(sum.data(), variables_[i].beta, groups_ == 0 ? 1 : 0);
      }
    });
  }

  bool solve(std::size_t epochs) {
    double checked = kInfinity;  // the violation when all variables were last visited
    double violation = kInfinity;
    const auto most_visits =
        budget_.work.kernel_values + static_cast<std::int64_t>(epochs * variables_.size());
    std::vector<Index> active;
    while (budget_.work.kernel_values < most_visits && budget_.allows(active.size())) {
      if (active.empty() || violation <= std::max(budget_.goal(), kRecheckShare * checked)) {
        active.resize(variables_.size());
        std::ranges::iota(active, 0);
      }
      const bool is_whole = active.size() == variables_.size();
      violation = sweep(active, violation);
      for (int group = 0; group < groups_; ++group) {
        plane_[encoding_.features() + group] += stiffness_ * excess_[group];
        violation += stiffness_ * std::abs(excess_[group]);
      }
      ++budget_.work.rounds;
      budget_.violation = violation;
      checked = is_whole ? violation : checked;
      if (checked <= budget_.goal()) {
        return !budget_.is_spent();
      }
      settle_worst(active, violation);
    }
    return false;
  }

 private:
  // Nearly equal rows pull against each other for many epochs, while all others wait. They are few, so they
  // get many sweeps of their own.
  void settle_worst(const std::vector<Index>& active, double violation) {
    std::vector<Index> worst;
    std::copy_if(active.begin(), active.end(), std::back_inserter(worst),
                 [&](Index i) { return std::abs(variables_[i].residual) > kWorstShare * violation; });
    const std::size_t sweeps = active.size() / 2 / (worst.size() + 1);
    for (std::size_t k = 0; k < sweeps && sweep(worst, kInfinity) > kWorstShare * violation; ++k) {
    }
  }

  // Visits each variable once, drops those held on a bound by more than half of `last`, and returns the
  // violation that it met. Each one's residual becomes its own share of that.
  double sweep(std::vector<Index>& order, double last) {
    std::shuffle(order.begin(), order.end(), random_);
    Violation violation;
    std::size_t kept = 0;
    for (std::size_t k = 0; k < order.size(); ++k) {
      if (++budget_.work.kernel_values % kVisitsPerCheck == 0 && !budget_.allows(order.size())) {
        break;
      }
      const Variable& coming = variables_[order[std::min(k + 3 * RowReader::kLookAhead, order.size() - 1)]];
      __builtin_prefetch(&coming.lower);
      __builtin_prefetch(&coming.group);
      read_.look_ahead(k, order.size(), [&](std::size_t at) { return variables_[order[at]].row; });
      Variable& v = variables_[order[k]];
      const Row row = read_(v);
      const double residual = v.target - row.times(plane_);
      const bool can_move = residual > 0 ? v.can_rise() : v.can_fall();
      v.residual = can_move ? residual : 0;
      if (can_move) {
        violation.include(v, residual);
        const double beta =
            std::clamp(v.beta + residual / (row.squared_norm() + stiffness_), v.lower, v.upper);
        row.add_to(plane_.data(), beta - v.beta, stiffness_);
        excess_[v.group] += beta - v.beta;
        v.beta = beta;
      }
      if (can_move || std::abs(residual) <= last / 2) {
        order[kept++] = order[k];
      }
    }
    order.resize(kept);
    return violation.size();
  }

  const Encoding& encoding_;
  std::vector<Variable>& variables_;
  int groups_;
  Budget& budget_;
  Vector plane_;
  double stiffness_;
  std::mt19937_64 random_;
  std::array<double, kMaxGroups> excess_{};  // of each group's sum over what it must be
  RowReader read_{encoding_};
};

}  // namespace

bool run_descent(const Encoding& encoding, DualProblem& problem, std::size_t epochs, Budget& budget) {
  return Descent(encoding, problem, budget).solve(epochs);
}

}  // namespace softmargin::solver::linear
