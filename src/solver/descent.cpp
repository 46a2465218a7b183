#include "solver/descent.hpp"

#include <cmath>
#include <utility>

namespace softmargin::solver {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Rounds without a fall in the objective or a new least violation, after which a descent has stalled.
constexpr int kPatience = 16;
// The Gram matrix of so few variables costs less than another level does.
constexpr Index kNeverNarrowed = 512;
// A larger level is narrowed when at most this share of it lies within the least margin of the bias.
constexpr double kMostKept = 0.5;
// Margins are shares of the violation. A wider one keeps more variables, and leaves fewer surprises outside.
constexpr double kLeastMargin = 0.05;
constexpr double kMostMargin = 1;
// Between those, the margin widens until it keeps this share of the level.
constexpr double kUsualKept = 0.3;
// From this margin on, surprises are so rare that the narrowed level is solved all the way.
constexpr double kSafeMargin = 0.25;
// Otherwise it, like a working set, is solved until its violation has fallen to this share.
constexpr double kStride = 0.1;
// A part aims this much below the whole's goal, so that rounding does not leave the whole just above it.
constexpr double kUndershoot = 0.9;

/// How far a variable's residual is from making it a violator. Negative if it is one.
double clearance(const Variable& variable, double bias) {
  const double excess = variable.residual - bias;
  double least = kInfinity;
  least = variable.can_rise() ? -excess : least;
  return variable.can_fall() ? std::min(least, excess) : least;
}

}  // namespace

Descent::Descent(Levels& levels, const Encoding& encoding, int groups, double sum)
    : levels_(levels),
      encoding_(encoding),
      penalised_(groups == 0),
      groups_(std::max(groups, 1)),
      sum_(sum) {}

GroupExtremes Descent::extremes(const Survey& survey) const {
  GroupExtremes found;
  const std::size_t count = survey.buckets.size() / groups_;
  for (int group = 0; group < groups_; ++group) {
    Extremes& own = found[group];
    for (const auto& [rise, fall] : survey.buckets.subspan(group * count, count)) {
      own.highest = std::max(own.highest, rise.position == kNone ? own.highest : rise.residual);
      own.lowest = std::min(own.lowest, fall.position == kNone ? own.lowest : fall.residual);
    }
  }
  if (penalised_) {
    found[0] = {std::max(found[0].highest, sum_), std::min(found[0].lowest, sum_)};
  }
  return found;
}

GroupExtremes Descent::extremes(const Level& level) const {
  if (level.size() == 0) {
    return {};
  }
  return extremes(level.backend->select(WorkingSets::bucket_width(level.size())));
}

void Descent::grow(Level& level, int tier, int last_tier, double goal) {
  if (tier < last_tier) {
    Level sample = Levels::narrow(
        level, {{-kInfinity, -kInfinity}, {kInfinity, kInfinity}, static_cast<std::uint8_t>(tier + 1)});
    grow(sample, tier + 1, last_tier, goal);
    descend(sample, {goal});
    levels_.absorb(sample, goal);
  }
}

Outcome Descent::descend(Level& level, const Goal& goal) {
  if (level.size() == 0) {
    return Outcome::reached;
  }
  WorkingSets sets(level.size(), groups_, encoding_);
  Work& work = levels_.work();
  last_round_.reset();
  double least = kInfinity;
  for (int idle = 0; !levels_.stop().interrupted();) {
    levels_.offer_snapshot(level);
    const Survey survey = level.backend->select(WorkingSets::bucket_width(level.size()));
    work.kernel_values += level.backend->apply({}, 0);
    if (const auto last = std::exchange(last_round_, std::nullopt)) {
      sets.learn(last->step, work.kernel_values - last->values_before);
    }
    const GroupExtremes found = extremes(survey);
    const double current = violation(found);
    for (int group = 0; group < groups_; ++group) {
      const auto& [highest, lowest] = found[group];
      biases_[group] = bias_known_ && highest > lowest ? std::clamp(biases_[group], lowest, highest)
                                                       : found[group].middle();
    }
    if (current <= goal.violation) {
      return Outcome::reached;
    }
    if (!levels_.stop().allows_round({"solving", level.size(), current, work},
                                     levels_.closing_values(level))) {
      break;
    }
    idle = current < least ? 0 : idle;
    least = std::min(least, current);
    if (idle >= kPatience || levels_.is_lost_in_rounding(level, current) || work.rounds >= goal.last_round) {
      return Outcome::stalled;
    }

    if (const auto plan =
            level.size() <= kNeverNarrowed ? std::nullopt : plan_shrinking(survey, current, goal.violation)) {
      Level child = Levels::narrow(level, plan->filter);
      const std::int64_t before = work.rounds;
      const Outcome outcome = descend(child, {plan->goal, goal.last_round});
      idle += outcome == Outcome::stalled || work.rounds == before ? kPatience / 2 : 0;
      levels_.absorb(child, goal.violation);
    } else {
      idle = run_round(level, sets, survey, goal.violation) ? 0 : idle + 1;
    }
  }
  return Outcome::stopped;
}

std::optional<Descent::Shrinking> Descent::plan_shrinking(const Survey& survey, double current,
                                                          double goal) const {
  const Biases centres = biases();
  std::vector<double> clearances;
  for (const Variable& variable : survey.sample) {
    clearances.push_back(clearance(variable, centres[variable.group]));
  }
  const auto quantile = [&](double share) {
    const auto place =
        clearances.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(clearances.size()));
    std::nth_element(clearances.begin(), place, clearances.end());
    return *place;
  };
  const double least_margin = kLeastMargin * current;
  if (!(quantile(kMostKept) > least_margin)) {
    return std::nullopt;
  }
  // Just short of the quantile, where many variables may tie.
  const double margin = std::clamp(0.999 * quantile(kUsualKept), least_margin, kMostMargin * current);
  Shrinking plan;
  for (int group = 0; group < groups_; ++group) {
    plan.filter.rise_above[group] = centres[group] - margin;
    plan.filter.fall_below[group] = centres[group] + margin;
  }
  const double nearer = margin >= kSafeMargin * current ? 0 : current * kStride;
  plan.goal = nearer < 2 * goal ? goal * kUndershoot : nearer;
  return plan;
}

bool Descent::run_round(Level& level, WorkingSets& sets, const Survey& survey, double goal) {
  const std::vector<Index> positions = sets.choose(survey, biases());
  const Step step = solve_subproblem(level.backend->gram_tile(positions), positions,
                                     {.violation = goal * kUndershoot,
                                      .share_of_entry = sets.holds_all() ? 0 : kStride,
                                      .penalised_bias = penalised_ ? std::optional(sum_) : std::nullopt});
  Work& work = levels_.work();
  const std::int64_t before = work.kernel_values;
  const auto count = static_cast<std::int64_t>(positions.size());
  work += {count * count, 1, step.smo_steps};
  levels_.apply(level, step.moves, goal);
  last_round_ = {step, before};

  for (const Move& move : step.moves) {
    sum_ += move.delta;
  }
  if (!sets.was_window()) {
    bias_known_ = true;
    for (int group = 0; group < groups_; ++group) {
      biases_[group] = step.bias[group].value_or(biases_[group]);
    }
  }
  gained_ += step.gain;
  constexpr double kLeastShareGained = 1e-13;
  return step.gain > kLeastShareGained * gained_ + level.precision.kernel_error * sum_of_squares(step.moves);
}

}  // namespace softmargin::solver
