#pragma once

#include <memory>

#include "cluster/holders.hpp"
#include "cluster/position_set.hpp"
#include "solver/backend.hpp"

namespace softmargin::cluster {

using solver::Move;
using solver::Variable;

/// A variable, and its place in a list that the leader has sent.
struct Listed {
  Variable variable;
  Index place = 0;
};

/// One rank's share of a back end's variables, on that rank's device. Positions and origins are those of the
/// whole, and so are the rows that it gives. At the root, a variable's origin is its position.
class LevelShare {
 public:
  /// Each variable has its place in the rank's share as its row, and its position as its origin.
  LevelShare(const Holders& holders, solver::Engine& engine, std::vector<Variable> variables, Index size,
             int groups, solver::Arithmetic arithmetic);
  /// All ranks narrow together.
  LevelShare(LevelShare& parent, const solver::Filter& filter);

  /// Of the whole.
  Index size() const { return size_; }
  solver::Arithmetic arithmetic() const { return arithmetic_; }
  /// Null if this rank has none of the variables.
  solver::Backend* local() const { return local_.get(); }
  /// kNone if another rank has it.
  Index local_position(Index position) const {
    return position == solver::kNone ? position : own_.number_of(position);
  }

  /// Puts its own buckets of that width, and its part of the survey's sample.
  void put_survey(Message& message, Index width);
  /// Those of the variables that it has.
  std::vector<Listed> fetch(std::span<const Index> positions);
  std::vector<Move> changes();
  void merge(LevelShare& narrowed);
  void reset(solver::Arithmetic arithmetic);

 private:
  void settle(std::unique_ptr<solver::Backend> local);
  Index whole_row(Index place) const;
  Index whole_origin(Index origin) const { return (parent_ != nullptr ? parent_ : this)->positions_[origin]; }
  Variable in_whole(Variable variable) const;

  const Holders& holders_;
  const LevelShare* parent_ = nullptr;
  Index size_ = 0;
  solver::Arithmetic arithmetic_;
  std::vector<Index> positions_;  ///< of the local variables, rising
  PositionSet own_{{}};           ///< the same
  std::size_t sampled_ = 0;       ///< its part of a survey's sample
  std::unique_ptr<solver::Backend> local_;
};

}  // namespace softmargin::cluster
