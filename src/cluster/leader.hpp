#pragma once

#include "cluster/member.hpp"

namespace softmargin::cluster {

/// The traffic that orders cause, by what it grows with.
struct TrafficByCause {
  Traffic rounds;    ///< surveys, working sets and their steps: the same for any number of rows
  Traffic levels;    ///< narrowing, and bringing other levels up to date
  Traffic problems;  ///< starting, auditing and reading out each problem
};

/// Gives all ranks their orders, on rank 0.
class Leader final : public solver::RemoteRows {
 public:
  Leader(Ranks& ranks, Member& member) : ranks_(ranks), member_(member), values_(ranks.size()) {}

  /// The whole matrix as one engine, whose back ends each wrap one on every rank. They and the leader must be
  /// used by one thread, and be gone before it is.
  std::unique_ptr<solver::Engine> engine(std::shared_ptr<const solver::Encoding> outline,
                                         std::vector<solver::Precision> precisions);

  std::vector<double> negated_sums(std::span<const Index> rows, std::span<const Move> support) override;
  std::vector<double> combine_rows(std::span<const Move> moves) override;
  /// Source rows of the encoding.
  Matrix take(std::span<const std::size_t> rows);
  /// Lets the other ranks go.
  void finish();

  const TrafficByCause& traffic() const { return traffic_; }
  /// The kernel values that each rank has computed in updates.
  std::span<const std::int64_t> values() const { return values_; }

 private:
  class SpreadBackend;
  class SpreadEngine;

  template <class... Arguments>
  Member::Result give(Traffic& account, Order order, LevelId level, const Member::Parcel& parcel,
                      const Arguments&... arguments);

  Ranks& ranks_;
  Member& member_;
  LevelId last_level_ = 0;
  std::vector<LevelId> dropped_;  ///< since the last order: a destructor must not exchange anything
  std::int64_t unreported_values_ = 0;
  std::vector<std::int64_t> values_;
  TrafficByCause traffic_;
  std::vector<solver::Bucket> buckets_;
  std::vector<Variable> sample_;
};

}  // namespace softmargin::cluster
