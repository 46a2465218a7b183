#include "backend/checked.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <tuple>

namespace softmargin::backend_test {
namespace {

using solver::Arithmetic;
using solver::Bucket;
using solver::Candidate;
using solver::kNone;
using solver::Move;
using solver::Variable;

// Precision::kernel_error is a typical error. The worst of millions may be this many times as large.
constexpr double kWorstOverTypical = 8;
constexpr double kDoubleRounding = 0x1p-53;

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!holds) {
    throw std::logic_error(fmt::format(message, std::forward<Arguments>(arguments)...));
  }
}

std::vector<Index> all_positions(Index size) {
  std::vector<Index> positions(size);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

std::vector<Bucket> expected_buckets(std::span<const Variable> variables, int groups, std::size_t width) {
  const std::size_t count = (variables.size() + width - 1) / width;
  std::vector<Bucket> buckets(groups * count);
  for (std::size_t k = 0; k < variables.size(); ++k) {
    const Variable& v = variables[k];
    auto& [rise, fall] = buckets[v.group * count + k / width];
    if (v.beta < v.upper && (rise.position == kNone || v.residual > rise.residual)) {
      rise = {v.residual, static_cast<Index>(k)};
    }
    if (v.beta > v.lower && (fall.position == kNone || v.residual < fall.residual)) {
      fall = {v.residual, static_cast<Index>(k)};
    }
  }
  return buckets;
}

void check_candidate(Candidate found, Candidate expected, std::size_t bucket, const char* side) {
  require(
      found.position == expected.position && (found.position == kNone || found.residual == expected.residual),
      "select: bucket {} has {} at position {} to {}, not {} at {}", bucket, found.residual, found.position,
      side, expected.residual, expected.position);
}

}  // namespace

Checked::Checked(const Case& problem, solver::Engine& engine, std::vector<Variable> variables, int groups,
                 solver::Precision precision)
    : problem_(&problem),
      backend_(engine.start(variables, groups, precision.arithmetic)),
      groups_(groups),
      precision_(precision),
      first_(variables.size()),
      model_(std::move(variables)),
      slack_(model_.size()) {}

Checked::Checked(const Checked& parent, std::unique_ptr<solver::Backend> backend, std::vector<Variable> kept)
    : problem_(parent.problem_),
      backend_(std::move(backend)),
      groups_(parent.groups_),
      precision_(parent.precision_),
      first_(kept),
      model_(std::move(kept)),
      slack_(model_.size()) {}

// The reference rounds too, as a device does in full precision.
double Checked::typical_error() const {
  return precision_.kernel_error + solver::kernel_error(*problem_->encoding, Arithmetic::full);
}

void Checked::check_variable(const Variable& found, Index position) const {
  const auto exact_fields = [](const Variable& v) {
    return std::tie(v.lower, v.upper, v.target, v.beta, v.row, v.origin, v.group, v.tier);
  };
  const Variable& expected = model_[position];
  require(exact_fields(found) == exact_fields(expected),
          "variable {} of {} differs: beta {}, row {}, origin {} should be {}, {}, {}", position, size(),
          found.beta, found.row, found.origin, expected.beta, expected.row, expected.origin);
  require(std::abs(found.residual - expected.residual) <= slack_[position],
          "residual {} of {} is {}, not within {:.3g} of {}", position, size(), found.residual,
          slack_[position], expected.residual);
}

const std::vector<Variable>& Checked::settle() {
  require(backend_->size() == size(), "size is {}, not {}", backend_->size(), size());
  const std::vector<Variable> found = backend_->fetch(all_positions(size()));
  require(found.size() == model_.size(), "fetch: {} variables, not {}", found.size(), size());
  for (Index k = 0; k < size(); ++k) {
    check_variable(found[k], k);
  }
  std::fill(slack_.begin(), slack_.end(), 0);
  return model_ = found;
}

void Checked::fetch(std::span<const Index> positions) {
  const std::vector<Variable> found = backend_->fetch(positions);
  require(found.size() == positions.size(), "fetch: {} variables, not {}", found.size(), positions.size());
  for (std::size_t k = 0; k < found.size(); ++k) {
    check_variable(found[k], positions[k]);
  }
}

// A survey is checked twice over: at once, and after other steps, which it must outlast.
void Checked::select(Index width) {
  const solver::Survey survey = backend_->select(width);
  const std::vector<Bucket> at_once(survey.buckets.begin(), survey.buckets.end());
  const std::vector<Bucket> expected = expected_buckets(settle(), groups_, width);
  if (size() > 0) {
    backend_->gram_tile(some_positions(2));
  }
  require(at_once.size() == expected.size(), "select: {} buckets, not {}", at_once.size(), expected.size());
  for (const std::span<const Bucket> buckets : {std::span(at_once), survey.buckets}) {
    for (std::size_t k = 0; k < expected.size(); ++k) {
      check_candidate(buckets[k].rise, expected[k].rise, k, "rise");
      check_candidate(buckets[k].fall, expected[k].fall, k, "fall");
    }
  }
  const Index sampled = std::min(size(), solver::kSurveySample);
  require(std::ssize(survey.sample) == sampled, "select: a sample of {}, not {}", survey.sample.size(),
          sampled);
  for (Index k = 0; k < sampled; ++k) {
    check_variable(survey.sample[k], solver::sample_position(k, size()));
  }
}

template <class Real>
void Checked::check_gram(const Real* gram, std::span<const Index> positions,
                         std::span<const Index> rows) const {
  require(std::is_same_v<Real, double> == (precision_.arithmetic == Arithmetic::full),
          "gram_tile: the type does not match the arithmetic");
  const std::size_t count = positions.size();
  const std::size_t stride = solver::tile_stride(count);
  const double typical = typical_error();
  double squares = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double* expected_row = problem_->kernel_row(rows[i]);
    for (std::size_t j = 0; j < count; ++j) {
      const double found = gram[i * stride + j];
      const double expected = expected_row[problem_->slot[model_[positions[j]].row]];
      require(std::abs(found - expected) <= kWorstOverTypical * typical,
              "gram_tile: value ({}, {}) of {} is {}, not {}; the stated error is {:.3g}", i, j, count, found,
              expected, precision_.kernel_error);
      squares += (found - expected) * (found - expected);
    }
    require(std::all_of(gram + i * stride + count, gram + (i + 1) * stride,
                        [](Real x) { return std::isfinite(x); }),
            "gram_tile: the padding of row {} of {} is not finite", i, count);
  }
  const double measured = std::sqrt(squares / static_cast<double>(count * rows.size()));
  require(std::min(count, rows.size()) < 16 || measured <= typical,
          "gram_tile: the typical error is {:.3g}, not the stated {:.3g}", measured, precision_.kernel_error);
}

// A tile must outlast other steps.
void Checked::gram_tile(std::span<const Index> positions) {
  const solver::Tile tile = backend_->gram_tile(positions);
  require(tile.variables.size() == positions.size(), "gram_tile: {} variables, not {}", tile.variables.size(),
          positions.size());
  std::vector<Index> rows(positions.size());
  std::ranges::transform(positions, rows.begin(), [&](Index position) { return model_[position].row; });
  for (const bool again : {false, true}) {
    if (again) {
      backend_->select(static_cast<Index>(std::bit_ceil(model_.size())));
      settle();
    }
    for (std::size_t k = 0; k < positions.size(); ++k) {
      check_variable(tile.variables[k], positions[k]);
    }
    std::visit([&](const auto* gram) { check_gram(gram, positions, rows); }, tile.gram);
  }
}

void Checked::kernel_tile(Index count) {
  std::vector<Index> rows(count);
  std::ranges::generate(rows, [&] { return problem_->rows[random_() % problem_->rows.size()]; });
  std::visit([&](const auto* values) { check_gram(values, some_positions(size()), rows); },
             backend_->kernel_tile(rows));
}

// Errors of kernel values add up as a random walk. Exactly the terms below `negligible` may be missing.
std::int64_t Checked::apply(std::span<const Move> moves, double negligible) {
  std::vector<Move> lent(moves.begin(), moves.end());
  const std::int64_t work = backend_->apply(lent, negligible);
  std::fill(lent.begin(), lent.end(), Move{.beta = NAN, .delta = NAN});
  require(work >= 0, "apply: {} kernel values", work);

  double squares = 0;
  for (const Move& move : moves) {
    squares += move.delta * move.delta;
    if (move.position != kNone) {
      model_[move.position].beta = move.beta;
    }
  }
  for (Index i = 0; i < size() && !moves.empty(); ++i) {
    const double* kernel = problem_->kernel_row(model_[i].row);
    double sum = 0;
    double magnitude = std::abs(model_[i].residual);
    for (const Move& move : moves) {
      const double term = kernel[problem_->slot[move.row]] * move.delta;
      sum += term;
      magnitude += std::abs(term);
      slack_[i] += std::abs(term) < negligible ? std::abs(term) : 0;
    }
    model_[i].residual -= sum;
    slack_[i] += kWorstOverTypical * (typical_error() * std::sqrt(squares) + kDoubleRounding * magnitude);
  }
  return work;
}

Checked Checked::narrow(const solver::Filter& filter) {
  std::unique_ptr<solver::Backend> narrowed = backend_->narrow(filter);
  settle();
  std::vector<Variable> kept;
  for (Index k = 0; k < size(); ++k) {
    const Variable& v = model_[k];
    const bool rises = v.beta < v.upper && v.residual >= filter.rise_above[v.group];
    const bool falls = v.beta > v.lower && v.residual <= filter.fall_below[v.group];
    if ((v.tier >= filter.least_tier && (rises || falls)) != filter.inverted) {
      kept.emplace_back(v).origin = k;
    }
  }
  require(narrowed->size() == std::ssize(kept), "narrow: keeps {}, not {}", narrowed->size(), kept.size());
  return {*this, std::move(narrowed), std::move(kept)};
}

std::vector<Move> Checked::changes() {
  std::vector<Move> found = backend_->changes();
  std::size_t next = 0;
  for (Index k = 0; k < size(); ++k) {
    const Variable& v = model_[k];
    if (v.beta != first_[k].beta) {
      require(next < found.size(), "changes: variable {} is missing", k);
      const Move& move = found[next++];
      require(move.beta == v.beta && move.delta == v.beta - first_[k].beta && move.row == v.row &&
                  move.position == v.origin,
              "changes: move {} does not describe variable {}", next - 1, k);
    }
  }
  require(next == found.size(), "changes: {} moves, not {}", found.size(), next);
  return found;
}

void Checked::merge(Checked& narrowed) {
  backend_->merge(*narrowed.backend_);
  for (Index k = 0; k < narrowed.size(); ++k) {
    const Variable& v = narrowed.model_[k];
    model_[v.origin].beta = v.beta;
    model_[v.origin].residual = v.residual;
    slack_[v.origin] = narrowed.slack_[k];
  }
}

void Checked::reset(solver::Precision precision) {
  backend_->reset(precision.arithmetic);
  precision_ = precision;
  for (Variable& variable : model_) {
    variable.residual = variable.target;
  }
  std::fill(slack_.begin(), slack_.end(), 0);
}

std::vector<Index> Checked::some_positions(Index count) {
  const std::vector<Index> all = all_positions(size());
  std::vector<Index> chosen;
  std::sample(all.begin(), all.end(), std::back_inserter(chosen), count, random_);
  return chosen;
}

std::vector<Move> Checked::moves_of(std::span<const Index> positions, int foreign) {
  std::uniform_real_distribution<double> unit;
  std::vector<Move> moves;
  for (const Index position : positions) {
    const Variable& v = model_[position];
    const double choices[] = {v.lower, v.upper, first_[position].beta, (v.lower + v.upper) * unit(random_)};
    const double beta = choices[random_() % 4];
    moves.push_back({.beta = beta, .delta = beta - v.beta, .row = v.row, .position = position});
  }
  for (int k = 0; k < foreign; ++k) {
    moves.push_back({.delta = unit(random_) - 0.5, .row = problem_->rows[random_() % problem_->rows.size()]});
  }
  if (foreign > 0) {
    std::shuffle(moves.begin(), moves.end(), random_);
  }
  return moves;
}

}  // namespace softmargin::backend_test
