#include "cluster/level_share.hpp"

#include "solver/batches.hpp"

namespace softmargin::cluster {

using solver::kNone;

LevelShare::LevelShare(const Holders& holders, solver::Engine& engine, std::vector<Variable> variables,
                       Index size, int groups, solver::Arithmetic arithmetic)
    : holders_(holders), size_(size), arithmetic_(arithmetic) {
  positions_.reserve(variables.size());
  for (Variable& variable : variables) {
    positions_.push_back(std::exchange(variable.origin, static_cast<Index>(positions_.size())));
  }
  settle(variables.empty() ? nullptr : engine.start(std::move(variables), groups, arithmetic));
}

// The ranks unite the positions that they keep, which numbers them as one back end would.
LevelShare::LevelShare(LevelShare& parent, const solver::Filter& filter)
    : holders_(parent.holders_), parent_(&parent), arithmetic_(parent.arithmetic_) {
  std::unique_ptr<solver::Backend> local = parent.local_ ? parent.local_->narrow(filter) : nullptr;
  if (local) {
    positions_.reserve(local->size());
    for_each_variable(*local,
                      [&](const Variable& variable) { positions_.push_back(whole_origin(variable.origin)); });
  }
  PositionSet::Words words = PositionSet::words_of(positions_, parent.size_);
  holders_.ranks.reduce(std::span(words), Transport::Reduction::any_bit);
  const PositionSet kept(std::move(words));
  for (Index& position : positions_) {
    position = kept.number_of(position);
  }
  size_ = kept.count();
  settle(positions_.empty() ? nullptr : std::move(local));
}

void LevelShare::settle(std::unique_ptr<solver::Backend> local) {
  local_ = std::move(local);
  own_ = PositionSet(PositionSet::words_of(positions_, size_));
  for (Index k = 0; k < std::min(size_, solver::kSurveySample); ++k) {
    sampled_ += own_.number_of(solver::sample_position(k, size_)) != kNone ? 1 : 0;
  }
}

Index LevelShare::whole_row(Index place) const {
  return static_cast<Index>(holders_.dealing.row(holders_.ranks.rank(), place));
}

Variable LevelShare::in_whole(Variable variable) const {
  variable.row = whole_row(variable.row);
  variable.origin = whole_origin(variable.origin);
  return variable;
}

// The ranks together offer as many buckets as the whole has, however many they are.
void LevelShare::put_survey(Message& message, Index width) {
  std::vector<solver::Bucket> buckets;
  std::vector<Variable> sample;
  if (local_) {
    const solver::Survey survey = local_->select(width);
    buckets.assign(survey.buckets.begin(), survey.buckets.end());
    for (solver::Bucket& bucket : buckets) {
      for (Index* position : {&bucket.rise.position, &bucket.fall.position}) {
        *position = *position == kNone ? kNone : positions_[*position];
      }
    }
    for (std::size_t k = 0; k < sampled_; ++k) {
      sample.push_back(in_whole(survey.sample[k * survey.sample.size() / sampled_]));
    }
  }
  message.put(buckets);
  message.put(sample);
}

std::vector<Listed> LevelShare::fetch(std::span<const Index> positions) {
  std::vector<Listed> listed;
  std::vector<Index> own;
  for (std::size_t k = 0; k < positions.size(); ++k) {
    if (const Index at = local_position(positions[k]); at != kNone) {
      own.push_back(at);
      listed.push_back({.place = static_cast<Index>(k)});
    }
  }
  if (!own.empty()) {
    const std::vector<Variable> variables = local_->fetch(own);
    for (std::size_t k = 0; k < listed.size(); ++k) {
      listed[k].variable = in_whole(variables[k]);
    }
  }
  return listed;
}

std::vector<Move> LevelShare::changes() {
  std::vector<Move> moves = local_ ? local_->changes() : std::vector<Move>();
  for (Move& move : moves) {
    move.row = whole_row(move.row);
    move.position = whole_origin(move.position);
  }
  return moves;
}

void LevelShare::merge(LevelShare& narrowed) {
  if (narrowed.local_) {
    local_->merge(*narrowed.local_);
  }
}

void LevelShare::reset(solver::Arithmetic arithmetic) {
  arithmetic_ = arithmetic;
  if (local_) {
    local_->reset(arithmetic);
  }
}

}  // namespace softmargin::cluster
