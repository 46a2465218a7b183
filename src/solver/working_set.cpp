#include "solver/working_set.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "data/parallel.hpp"

namespace softmargin::solver {
namespace {

// A larger working set takes fewer rounds, but its Gram tile costs the square. One short of the limit leaves
// room for a penalised bias.
constexpr Index kUsualCapacity = 1024;
constexpr Index kLargestCapacity = kMaxWorkingSet - 1;
constexpr std::size_t kBuckets = 2048;
// Rounds between trials of a way of choosing that has lost. They double while it keeps losing.
constexpr int kLeastBackoff = 4;
constexpr int kMostBackoff = 32;

struct Violator {
  double excess;  ///< how far its residual lies past the bias
  Index position;

  bool operator<(const Violator& other) const {
    return excess != other.excess ? excess > other.excess : position < other.position;
  }
};

std::vector<Violator> list_side(std::span<const Bucket> buckets, Candidate Bucket::* side, double bias) {
  std::vector<Violator> listed;
  listed.reserve(buckets.size());
  const double sign = side == &Bucket::rise ? 1 : -1;
  for (const Bucket& bucket : buckets) {
    if (const Candidate& candidate = bucket.*side; candidate.position != kNone) {
      listed.push_back({sign * (candidate.residual - bias), candidate.position});
    }
  }
  return listed;
}

void add_worst(std::vector<Violator>& listed, std::size_t count, std::vector<Index>& chosen) {
  const auto end = listed.begin() + static_cast<std::ptrdiff_t>(std::min(count, listed.size()));
  std::nth_element(listed.begin(), end, listed.end());
  std::transform(listed.begin(), end, std::back_inserter(chosen),
                 [](const Violator& v) { return v.position; });
}

/// The worst violators are often near-duplicates, and fixing one fixes them all: take the worst of each run.
void add_spread(std::vector<Violator>& listed, std::size_t count, std::vector<Index>& chosen) {
  const auto complies = [](const Violator& v) { return v.excess <= 0; };
  if (listed.size() - std::ranges::count_if(listed, complies) <= count) {
    add_worst(listed, count, chosen);
    return;
  }
  std::erase_if(listed, complies);
  for (std::size_t run = 0; run < count; ++run) {
    chosen.push_back(std::min_element(listed.data() + run * listed.size() / count,
                                      listed.data() + (run + 1) * listed.size() / count)
                         ->position);
  }
}

}  // namespace

WorkingSets::WorkingSets(Index size, int groups, const Encoding& encoding)
    : size_(size),
      groups_(groups),
      capacity_(kUsualCapacity),
      width_(bucket_width(size)),
      modes_(encoding.is_local() ? kModes : kWindow),
      // Boxed panels drop the features that they do not vary in.
      value_cost_(12 + static_cast<double>(encoding.row_length()) *
                           (encoding.is_local() || encoding.grid() ? 0.25 : 1)) {}

Index WorkingSets::bucket_width(Index size) {
  return static_cast<Index>(std::bit_ceil(blocks_of(size, kBuckets)));
}

bool WorkingSets::holds_all() const {
  return size_ <= kLargestCapacity;
}

WorkingSets::Mode WorkingSets::next_mode() const {
  for (int mode = 0; mode < modes_; ++mode) {
    if (waits_[mode] <= 0) {
      return static_cast<Mode>(mode);
    }
  }
  return static_cast<Mode>(std::max_element(rates_.begin(), rates_.begin() + modes_) - rates_.begin());
}

void WorkingSets::add_window(const Survey& survey, const Biases& biases, std::vector<Index>& chosen) const {
  const std::size_t count = survey.buckets.size() / groups_;
  const Index length = capacity_ - static_cast<Index>(chosen.size());
  const std::size_t span = std::max(1, length / width_);
  std::vector<double> total(count + 1);
  for (std::size_t k = 0; k < count; ++k) {
    double excess = 0;
    for (int group = 0; group < groups_; ++group) {
      const Bucket& bucket = survey.buckets[group * count + k];
      excess = std::max(excess, bucket.rise.position == kNone ? 0 : bucket.rise.residual - biases[group]);
      excess = std::max(excess, bucket.fall.position == kNone ? 0 : biases[group] - bucket.fall.residual);
    }
    total[k + 1] = total[k] + excess * excess;
  }
  std::size_t best = 0;
  for (std::size_t k = 1; k + span <= count; ++k) {
    best = total[k + span] - total[k] > total[best + span] - total[best] ? k : best;
  }
  const auto middle = static_cast<Index>((2 * best + span) * width_ / 2);
  const Index first = std::clamp(middle - length / 2, 0, size_ - length);
  for (Index position = first; position < first + length; ++position) {
    chosen.push_back(position);
  }
}

std::vector<Index> WorkingSets::choose(const Survey& survey, const Biases& biases) {
  std::vector<Index> chosen;
  if (holds_all()) {
    chosen.resize(size_);
    std::ranges::iota(chosen, 0);
    return chosen;
  }
  mode_ = next_mode();
  if (mode_ != kWindow) {
    std::ranges::transform(kept_, std::back_inserter(chosen), &Member::position);
  }
  const std::size_t share = mode_ == kWindow ? 1 : (capacity_ - chosen.size()) / groups_ / 2;
  const std::size_t count = survey.buckets.size() / groups_;
  for (int group = 0; group < groups_; ++group) {
    for (const auto side : {&Bucket::rise, &Bucket::fall}) {
      std::vector<Violator> listed =
          list_side(survey.buckets.subspan(group * count, count), side, biases[group]);
      mode_ == kSpread ? add_spread(listed, share, chosen) : add_worst(listed, share, chosen);
    }
  }
  if (mode_ == kWindow) {
    add_window(survey, biases, chosen);
  }
  std::sort(chosen.begin(), chosen.end());
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

void WorkingSets::learn(const Step& step, std::int64_t kernel_values) {
  const double step_cost = 40.0 * (capacity_ + 200);  // in the unit of value_cost_
  const double rate = step.gain / (static_cast<double>(kernel_values) * value_cost_ +
                                   static_cast<double>(step.smo_steps) * step_cost);
  rates_[mode_] = backoffs_[mode_] == 0 || waits_[mode_] <= 0 ? rate : (rates_[mode_] + rate) / 2;
  const bool best = rates_[mode_] >= *std::max_element(rates_.begin(), rates_.end());
  backoffs_[mode_] = best ? kLeastBackoff : std::clamp(2 * backoffs_[mode_], kLeastBackoff, kMostBackoff);
  for (int& wait : waits_) {
    --wait;
  }
  waits_[mode_] = backoffs_[mode_];

  // Under a wide kernel free variables all depend on each other, and it pays to hold as many as possible.
  if (modes_ == kWindow && 3 * static_cast<Index>(step.free.size()) > 2 * capacity_) {
    capacity_ = kLargestCapacity;
  }

  // Free variables move again as others do; the newest are the least settled.
  std::vector<Member> free;
  auto earlier = kept_.begin();
  for (const Index position : step.free) {
    earlier = std::find_if(earlier, kept_.end(), [&](const Member& m) { return m.position >= position; });
    free.push_back(
        {position, earlier != kept_.end() && earlier->position == position ? earlier->rounds + 1 : 0});
  }
  const auto most = mode_ == kWindow ? 0 : static_cast<std::size_t>(capacity_ / 2);
  if (free.size() > most) {
    std::ranges::stable_sort(free, {}, &Member::rounds);
    free.resize(most);
    std::ranges::sort(free, {}, &Member::position);
  }
  kept_ = std::move(free);
}

}  // namespace softmargin::solver
