#pragma once

#include <map>

#include "cluster/level_share.hpp"

namespace softmargin::cluster {

/// What the leader asks of all ranks. Each order's arguments follow it in a message.
enum class Order : std::uint8_t {
  start,   ///< size, groups, arithmetic; the variables are scattered
  select,  ///< width
  show,    ///< positions: their rows visit every rank
  apply,   ///< negligible, moves
  narrow,  ///< the new level, filter
  changes,
  merge,         ///< the narrowed level
  reset,         ///< arithmetic
  fetch,         ///< positions
  negated_sums,  ///< rows; the support is scattered
  combine_rows,  ///< the moves are scattered
  take,          ///< rows
  finish,
};

/// Names a back end on every rank.
using LevelId = std::int64_t;

/// One rank at work on its share. The leader is a member too, and carries out its own orders.
class Member {
 public:
  /// What the leader scatters with an order.
  struct Parcel {
    std::span<const Variable> variables = {};
    std::span<const Move> moves = {};
  };

  /// What comes of an order, on the leader.
  struct Result {
    std::vector<Reader> replies = {};  ///< each starts with the kernel values that its rank has yet to report
    std::vector<double> sums = {};
    Matrix rows = {};
  };

  /// `engine` has loaded `encoding`, which has room for at least a working set of guests.
  Member(const Holders& holders, std::shared_ptr<solver::Encoding> encoding,
         std::unique_ptr<solver::Engine> engine);
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member();

  /// The message has the levels to drop, the order, its level and its arguments. Nothing once it is `finish`.
  std::optional<Result> obey(Reader message, const Parcel& parcel);

  LevelShare& level(LevelId id) { return levels_.at(id); }
  const solver::Encoding& encoding() const { return *encoding_; }
  /// Of the variables that were shown last.
  solver::Tile gram_tile(solver::Arithmetic arithmetic);

 private:
  Result reply(LevelShare& share, const std::function<void(Message&)>& fill);
  /// Makes guests of `count` rows, of which this rank sends `own`.
  void visit(std::span<const Listed> own, std::size_t count);
  void load_guests(solver::Backend& backend, solver::Arithmetic arithmetic);
  void apply(LevelId id, std::vector<Move> moves, double negligible);
  std::vector<Index> bring_rows(LevelId id, std::span<const Move> moves);
  std::vector<double> negated_sums(std::span<const std::size_t> rows, std::span<const Move> support);

  const Holders& holders_;
  std::shared_ptr<solver::Encoding> encoding_;
  std::unique_ptr<solver::Engine> engine_;
  std::map<LevelId, LevelShare> levels_;
  std::int64_t unreported_values_ = 0;

  std::vector<Variable> visitors_;  ///< the guests' variables
  /// While the guests are a working set.
  LevelId shown_level_ = 0;
  std::vector<Index> shown_positions_;
  std::vector<solver::Arithmetic> loaded_;  ///< those in which the device has the guests

  /// The leader's: a back end whose variables lie on the guests.
  std::unique_ptr<solver::Backend> tiles_;
  solver::Arithmetic tile_arithmetic_ = solver::Arithmetic::full;
};

}  // namespace softmargin::cluster
