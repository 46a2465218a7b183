#include "cluster/member.hpp"

#include <numeric>

#include "cluster/row_messages.hpp"
#include "solver/audit.hpp"
#include "solver/row_algebra.hpp"

namespace softmargin::cluster {

using solver::Arithmetic;
using solver::kNone;

Member::Member(const Holders& holders, std::shared_ptr<solver::Encoding> encoding,
               std::unique_ptr<solver::Engine> engine)
    : holders_(holders), encoding_(std::move(encoding)), engine_(std::move(engine)) {}

Member::~Member() {
  while (!levels_.empty()) {  // each before the one that it was narrowed from
    levels_.erase(std::prev(levels_.end()));
  }
}

std::optional<Member::Result> Member::obey(Reader message, const Parcel& parcel) {
  for (const LevelId dropped : message.list<LevelId>()) {
    levels_.erase(dropped);
  }
  const auto order = message.get<Order>();
  const auto id = message.get<LevelId>();
  Result result;
  switch (order) {
    case Order::start: {
      const auto size = message.get<Index>();
      const auto groups = message.get<int>();
      const auto arithmetic = message.get<Arithmetic>();
      levels_.try_emplace(id, holders_, *engine_, holders_.scatter_by_row(parcel.variables), size, groups,
                          arithmetic);
      break;
    }
    case Order::select:
      return reply(level(id), [&](Message& out) { level(id).put_survey(out, message.get<Index>()); });
    case Order::show: {
      auto positions = message.list<Index>();
      visit(level(id).fetch(positions), positions.size());
      shown_level_ = id;
      shown_positions_ = std::move(positions);
      break;
    }
    case Order::apply: {
      const auto negligible = message.get<double>();
      apply(id, message.list<Move>(), negligible);
      break;
    }
    case Order::narrow: {
      const auto narrowed = message.get<LevelId>();
      levels_.try_emplace(narrowed, level(id), message.get<solver::Filter>());
      break;
    }
    case Order::changes:
      return reply(level(id), [&](Message& out) { out.put(level(id).changes()); });
    case Order::merge:
      level(id).merge(level(message.get<LevelId>()));
      break;
    case Order::reset:
      level(id).reset(message.get<Arithmetic>());
      break;
    case Order::fetch:
      return reply(level(id), [&](Message& out) { out.put(level(id).fetch(message.list<Index>())); });
    case Order::negated_sums:
      result.sums = negated_sums(message.list<std::size_t>(), parcel.moves);
      break;
    case Order::combine_rows:
      result.sums = solver::combine_rows(*encoding_, holders_.scatter_by_row(parcel.moves));
      holders_.sum(result.sums);
      break;
    case Order::take:
      result.rows = holders_.take_to_leader(encoding_->source(), message.list<std::size_t>());
      break;
    case Order::finish:
      return std::nullopt;
  }
  return result;
}

Member::Result Member::reply(LevelShare& share, const std::function<void(Message&)>& fill) {
  Message message(std::int64_t{0});
  fill(message);
  // A device knows its count only once it has been waited for.
  const std::int64_t values =
      std::exchange(unreported_values_, 0) + (share.local() != nullptr ? share.local()->apply({}, 0) : 0);
  std::memcpy(message.bytes().data(), &values, sizeof(values));
  return {.replies = holders_.ranks.gather(std::move(message))};
}

void Member::visit(std::span<const Listed> own, std::size_t count) {
  const Dealing& dealing = holders_.dealing;
  const RowForm form = RowForm::of(encoding_->source());
  Message message(own);
  form.reserve(message, encoding_->source(), own.size());
  constexpr std::size_t kLookAhead = 8;
  for (std::size_t k = 0; k < own.size(); ++k) {
    const Index coming = own[std::min(k + kLookAhead, own.size() - 1)].variable.row;
    encoding_->prefetch(static_cast<Index>(dealing.place(coming)));
    form.put(message, encoding_->source(), dealing.place(own[k].variable.row));
  }
  std::vector<Reader> parts = holders_.ranks.all_gather(std::move(message));
  visitors_.resize(count);
  std::vector<Reader*> sources(count);
  for (Reader& part : parts) {
    for (const auto& [variable, place] : part.list<Listed>()) {
      visitors_[place] = variable;
      sources[place] = &part;
    }
  }
  encoding_->host(form.get(count, [&](std::size_t k) -> Reader& { return *sources[k]; }));
  shown_level_ = 0;
  loaded_.clear();
}

void Member::load_guests(solver::Backend& backend, Arithmetic arithmetic) {
  if (!std::ranges::contains(loaded_, arithmetic)) {
    backend.load_guests();
    loaded_.push_back(arithmetic);
  }
}

solver::Tile Member::gram_tile(Arithmetic arithmetic) {
  if (!tiles_) {
    std::vector<Variable> variables(solver::kMaxWorkingSet);
    for (Index k = 0; k < solver::kMaxWorkingSet; ++k) {
      variables[k].row = encoding_->rows() + k;
    }
    tiles_ = engine_->start(std::move(variables), 1, arithmetic);
  } else if (arithmetic != tile_arithmetic_) {
    tiles_->reset(arithmetic);
  }
  tile_arithmetic_ = arithmetic;
  load_guests(*tiles_, arithmetic);
  std::vector<Index> all(visitors_.size());
  std::ranges::iota(all, 0);
  return {visitors_, tiles_->gram_tile(all).gram};
}

/// Returns the guest of each move. A round's step needs no exchange, since its rows came with the tile.
std::vector<Index> Member::bring_rows(LevelId id, std::span<const Move> moves) {
  std::vector<Index> guests;
  guests.reserve(moves.size());
  for (auto shown = shown_positions_.begin(); id == shown_level_ && guests.size() < moves.size();) {
    const Index position = moves[guests.size()].position;
    shown = std::find(shown, shown_positions_.end(), position);
    if (shown == shown_positions_.end()) {
      break;
    }
    guests.push_back(static_cast<Index>(shown - shown_positions_.begin()));
  }
  if (guests.size() == moves.size()) {
    return guests;
  }

  guests.resize(moves.size());
  std::ranges::transform(moves, guests.begin(), &Move::position);
  std::vector<Listed> own = level(id).fetch(guests);
  const auto with_variables = std::ssize(own);
  std::ranges::iota(guests, 0);
  for (const Index k : guests) {
    if (moves[k].position == kNone && holders_.holds(moves[k].row)) {
      own.push_back({{.row = moves[k].row}, k});
    }
  }
  std::ranges::inplace_merge(own, own.begin() + with_variables, {}, &Listed::place);
  visit(own, moves.size());
  return guests;
}

void Member::apply(LevelId id, std::vector<Move> moves, double negligible) {
  const std::vector<Index> guests = bring_rows(id, moves);
  LevelShare& share = level(id);
  if (share.local() == nullptr) {
    return;
  }
  std::vector<solver::GuestName> names(visitors_.size());
  for (std::size_t k = 0; k < moves.size(); ++k) {
    Move& move = moves[k];
    const Variable& variable = visitors_[guests[k]];
    names[guests[k]] = {move.row, variable.lower < move.beta && move.beta < variable.upper};
    move.row = holders_.holds(move.row) ? static_cast<Index>(holders_.dealing.place(move.row))
                                        : encoding_->rows() + guests[k];
    move.position = share.local_position(move.position);
  }
  encoding_->name_guests(std::move(names));
  load_guests(*share.local(), share.arithmetic());
  unreported_values_ += share.local()->apply(moves, negligible);
}

// The few rows go to the support, and each rank adds the terms that it holds.
std::vector<double> Member::negated_sums(std::span<const std::size_t> rows, std::span<const Move> support) {
  const std::vector<Move> own = holders_.scatter_by_row(support);
  encoding_->host(holders_.take(encoding_->source(), rows));
  shown_level_ = 0;
  std::vector<Index> guests(rows.size());
  std::ranges::iota(guests, encoding_->rows());
  std::vector<double> sums = solver::negated_sums(*encoding_, guests, own);
  holders_.sum(sums);
  return sums;
}

}  // namespace softmargin::cluster
