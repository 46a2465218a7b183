#include "cluster/leader.hpp"

#include <stdexcept>

#include "data/parallel.hpp"

namespace softmargin::cluster {
namespace {

using solver::Arithmetic;
using solver::Bucket;
using solver::Candidate;
using solver::kNone;

/// Keeps each offer that is the best of the bucket in which its position lies. Ties go to the first.
/// The other ranks wait meanwhile, and branches here could not be predicted.
template <Candidate Bucket::* Side>
void keep_best(std::span<const Bucket> offers, Index width, Bucket* buckets) {
  const int shift = std::countr_zero(static_cast<unsigned>(width));
  for (const Bucket& offer : offers) {
    const Candidate& offered = offer.*Side;
    Candidate& held = buckets[std::max(offered.position, 0) >> shift].*Side;
    const double lead =
        Side == &Bucket::rise ? offered.residual - held.residual : held.residual - offered.residual;
    const int reasons =
        int{held.position == kNone} + int{lead > 0} + int{lead >= 0} * int{offered.position < held.position};
    const Candidate* choices[2] = {&held, &offered};
    held = *choices[static_cast<int>(reasons > 0) & static_cast<int>(offered.position != kNone)];
  }
}

/// Lists that each rise by position, as one.
std::vector<Move> merged(std::span<Reader> lists) {
  if (lists.size() == 1) {
    return lists.front().list<Move>();
  }
  const std::vector<Move> first = merged(lists.first(lists.size() / 2));
  const std::vector<Move> second = merged(lists.subspan(lists.size() / 2));
  std::vector<Move> both(first.size() + second.size());
  std::ranges::merge(first, second, both.begin(), {}, &Move::position, &Move::position);
  return both;
}

}  // namespace

template <class... Arguments>
Member::Result Leader::give(Traffic& account, Order order, LevelId level, const Member::Parcel& parcel,
                            const Arguments&... arguments) {
  const Traffic before = ranks_.traffic();
  Message message(dropped_, order, level, arguments...);
  dropped_.clear();
  Member::Result result =
      member_.obey(ranks_.broadcast(std::move(message)), parcel).value_or(Member::Result());
  for (std::size_t rank = 0; rank < result.replies.size(); ++rank) {
    const auto values = result.replies[rank].get<std::int64_t>();
    values_[rank] += values;
    unreported_values_ += values;
  }
  account.messages += ranks_.traffic().messages - before.messages;
  account.bytes += ranks_.traffic().bytes - before.bytes;
  return result;
}

/// Variables keep the positions that they would have in one process, so that a run of them is still a
/// neighbourhood. A bucket has the best of the candidates that the ranks offered for it, and may so lack its
/// own best; the best of each group is never missed.
class Leader::SpreadBackend final : public solver::Backend {
 public:
  /// `origins` is empty except for the root.
  SpreadBackend(Leader& leader, LevelId id, int groups, std::vector<Index> origins)
      : leader_(leader),
        share_(leader.member_.level(id)),
        id_(id),
        groups_(groups),
        origins_(std::move(origins)) {}
  SpreadBackend(const SpreadBackend&) = delete;
  SpreadBackend& operator=(const SpreadBackend&) = delete;
  ~SpreadBackend() override { leader_.dropped_.push_back(id_); }

  Index size() const override { return share_.size(); }

  solver::Survey select(Index width) override {
    const std::size_t count = blocks_of(size(), width);
    leader_.buckets_.assign(groups_ * count, {});
    leader_.sample_.clear();
    for (Reader& reply : give(traffic().rounds, Order::select, width).replies) {
      const std::vector<Bucket> offers = reply.list<Bucket>();
      const std::size_t each = offers.size() / groups_;
      for (int group = 0; group < groups_; ++group) {
        const auto of_group = std::span(offers).subspan(group * each, each);
        keep_best<&Bucket::rise>(of_group, width, leader_.buckets_.data() + group * count);
        keep_best<&Bucket::fall>(of_group, width, leader_.buckets_.data() + group * count);
      }
      for (const Variable& variable : reply.list<Variable>()) {
        leader_.sample_.push_back(with_origin(variable));
      }
    }
    return {leader_.buckets_, leader_.sample_};
  }

  solver::Tile gram_tile(std::span<const Index> positions) override {
    give(traffic().rounds, Order::show, positions);
    is_in_round_ = true;
    return leader_.member_.gram_tile(share_.arithmetic());
  }

  solver::KernelValues kernel_tile(std::span<const Index> /*rows*/) override {
    throw std::logic_error("a kernel tile serves to keep a whole Gram matrix, which ranks never do");
  }

  std::int64_t apply(std::span<const Move> moves, double negligible) override {
    const std::size_t room = leader_.member_.encoding().guest_room();
    for (std::size_t first = 0; first < moves.size(); first += room) {
      give(is_in_round_ ? traffic().rounds : traffic().levels, Order::apply, negligible,
           moves.subspan(first, std::min(room, moves.size() - first)));
    }
    is_in_round_ = is_in_round_ && !moves.empty();
    return std::exchange(leader_.unreported_values_, 0);
  }

  bool sums_moves_first() const override {
    return share_.local() != nullptr && share_.local()->sums_moves_first();
  }

  std::unique_ptr<Backend> narrow(const solver::Filter& filter) override {
    const LevelId narrowed = ++leader_.last_level_;
    give(traffic().levels, Order::narrow, narrowed, filter);
    return std::make_unique<SpreadBackend>(leader_, narrowed, groups_, std::vector<Index>());
  }

  std::vector<Move> changes() override {
    std::vector<Reader> replies =
        give(origins_.empty() ? traffic().levels : traffic().problems, Order::changes).replies;
    std::vector<Move> moves = merged(replies);
    for (Move& move : moves) {
      move.position = origin(move.position);
    }
    return moves;
  }

  void merge(Backend& narrowed) override {
    give(traffic().levels, Order::merge, dynamic_cast<SpreadBackend&>(narrowed).id_);
  }

  void reset(Arithmetic arithmetic) override {
    is_in_round_ = false;
    give(traffic().levels, Order::reset, arithmetic);
  }

  std::vector<Variable> fetch(std::span<const Index> positions) override {
    std::vector<Variable> variables(positions.size());
    for (Reader& reply : give(traffic().problems, Order::fetch, positions).replies) {
      for (const auto& [variable, place] : reply.list<Listed>()) {
        variables[place] = with_origin(variable);
      }
    }
    return variables;
  }

 private:
  TrafficByCause& traffic() { return leader_.traffic_; }

  template <class... Arguments>
  Member::Result give(Traffic& account, Order order, const Arguments&... arguments) {
    return leader_.give(account, order, id_, {}, arguments...);
  }

  Index origin(Index given) const { return origins_.empty() ? given : origins_[given]; }
  Variable with_origin(Variable variable) const {
    variable.origin = origin(variable.origin);
    return variable;
  }

  Leader& leader_;
  const LevelShare& share_;
  LevelId id_;
  int groups_;
  std::vector<Index> origins_;
  bool is_in_round_ = false;  ///< from a tile to the empty update that follows the next survey
};

class Leader::SpreadEngine final : public solver::Engine {
 public:
  SpreadEngine(Leader& leader, std::shared_ptr<const solver::Encoding> outline,
               std::vector<solver::Precision> precisions)
      : Engine(std::move(outline)), leader_(leader), precisions_(std::move(precisions)) {}

  std::vector<solver::Precision> precisions() const override { return precisions_; }

  std::unique_ptr<solver::Backend> start(std::vector<Variable> variables, int groups,
                                         Arithmetic arithmetic) override {
    const auto size = static_cast<Index>(variables.size());
    std::vector<Index> origins(variables.size());
    for (Index position = 0; position < size; ++position) {
      origins[position] = std::exchange(variables[position].origin, position);
    }
    const LevelId id = ++leader_.last_level_;
    leader_.give(leader_.traffic_.problems, Order::start, id, {.variables = variables}, size, groups,
                 arithmetic);
    return std::make_unique<SpreadBackend>(leader_, id, groups, std::move(origins));
  }

 private:
  Leader& leader_;
  std::vector<solver::Precision> precisions_;
};

std::unique_ptr<solver::Engine> Leader::engine(std::shared_ptr<const solver::Encoding> outline,
                                               std::vector<solver::Precision> precisions) {
  return std::make_unique<SpreadEngine>(*this, std::move(outline), std::move(precisions));
}

std::vector<double> Leader::negated_sums(std::span<const Index> rows, std::span<const Move> support) {
  return give(traffic_.problems, Order::negated_sums, 0, {.moves = support},
              std::vector<std::size_t>(rows.begin(), rows.end()))
      .sums;
}

std::vector<double> Leader::combine_rows(std::span<const Move> moves) {
  return give(traffic_.problems, Order::combine_rows, 0, {.moves = moves}).sums;
}

Matrix Leader::take(std::span<const std::size_t> rows) {
  return give(traffic_.problems, Order::take, 0, {}, rows).rows;
}

void Leader::finish() {
  give(traffic_.problems, Order::finish, 0, {});
}

}  // namespace softmargin::cluster
