#include "cpu/backend.hpp"

#include <bit>
#include <numeric>
#include <tuple>

#include "cpu/selection.hpp"

namespace softmargin::cpu {
namespace {

using solver::Arithmetic;
using solver::Variable;

// Variables that one task copies or scans: a whole number of panels.
constexpr std::size_t kTaskVariables = 8192;
// A column is cached if a value costs at least this many float features. Below it, memory is the slower way.
constexpr double kCachedCost = 224;

template <class Real>
std::unique_ptr<KernelRows<Real>> make_rows(const Context& context, std::span<const Index> rows,
                                            Arithmetic arithmetic) {
  if (context.looks_up(arithmetic)) {
    return make_stored_rows<Real>(context, rows);
  }
  if constexpr (std::is_same_v<Real, float>) {
    if (arithmetic == Arithmetic::bytes) {
      return make_byte_rows(context, rows);
    }
  }
  if (context.encoding.sparse()) {
    return make_sparse_rows<Real>(context, rows);
  }
  if (context.encoding.is_local()) {
    return make_boxed_rows<Real>(context, rows);
  }
  const bool rbf = context.encoding.kernel().type == KernelType::rbf;
  return make_dense_rows<Real>(context, rows, rbf && arithmetic != Arithmetic::expansion);
}

std::vector<Index> rows_of(std::span<const Variable> variables) {
  auto rows = large_vector<Index>(variables.size());
  std::ranges::transform(variables, rows.begin(), &Variable::row);
  return rows;
}

/// What a back end shares with those narrowed from it.
struct Family {
  const Context& context;
  int groups;
  std::size_t spare_cache_bytes;
  std::vector<solver::Bucket> buckets = {};
  std::vector<Variable> sample = {};
  std::vector<Variable> tile_variables = {};
  std::tuple<Buffer<float>, Buffer<double>> tile = {};
  LatticeNodes nodes = {};
};

/// The items at the positions for which keep(position) holds, in order.
template <class Item, class Keep, class Make>
std::vector<Item> compact(std::size_t size, const Keep& keep, const Make& make) {
  Buffer<Index> kept(size);
  std::vector<std::size_t> starts(blocks_of(size, kTaskVariables) + 1);
  for_each_block(size, kTaskVariables, [&](std::size_t first, std::size_t last) {
    std::size_t end = first;
    for (std::size_t at = first; at < last; ++at) {
      kept[end] = static_cast<Index>(at);
      end += keep(at) ? 1 : 0;
    }
    starts[first / kTaskVariables + 1] = end - first;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  auto items = large_vector<Item>(starts.back());
  run_tasks(starts.size() - 1, [&](std::size_t task) {
    for (std::size_t k = 0; k < starts[task + 1] - starts[task]; ++k) {
      items[starts[task] + k] = make(kept[task * kTaskVariables + k]);
    }
  });
  return items;
}

class CpuBackend final : public solver::Backend {
 public:
  CpuBackend(std::shared_ptr<Family> family, std::vector<Variable> variables, Arithmetic arithmetic,
             bool narrowed)
      : family_(std::move(family)),
        arithmetic_(arithmetic),
        variables_(std::move(variables)),
        first_beta_(variables_.size()),
        selection_(variables_.size(), family_->groups) {
    for_each_variable([&](std::size_t at, const Variable& variable) {
      first_beta_[at] = narrowed ? variable.beta : 0;
      selection_.set(at, variable, variable.residual);
    });
  }

  Index size() const override { return static_cast<Index>(variables_.size()); }

  solver::Survey select(Index width) override {
    selection_.find_buckets(width, family_->buckets);
    family_->sample.clear();
    for (Index k = 0; k < std::min(size(), solver::kSurveySample); ++k) {
      family_->sample.push_back(current(solver::sample_position(k, size())));
    }
    return {family_->buckets, family_->sample};
  }

  solver::Tile gram_tile(std::span<const Index> positions) override {
    family_->tile_variables = fetch(positions);
    const std::vector<Index> rows = rows_of(family_->tile_variables);
    return {family_->tile_variables, fill_tile(rows, rows)};
  }

  solver::KernelValues kernel_tile(std::span<const Index> rows) override {
    return fill_tile(rows_of(variables_), rows);
  }

  std::int64_t apply(std::span<const Move> moves, double negligible) override {
    for (const Move& move : moves) {
      if (move.position != solver::kNone) {
        variables_[move.position].beta = move.beta;
        selection_.set(move.position, variables_[move.position], selection_.residual(move.position));
      }
    }
    if (moves.empty() || variables_.empty()) {
      return 0;
    }
    if (!rows_) {
      rows_ = arithmetic_ == Arithmetic::full ? lay_out<double>() : lay_out<float>();
    }
    return rows_->subtract(moves, negligible, selection_.residuals());
  }

  bool sums_moves_first() const override { return uses_lattice(); }

  std::unique_ptr<Backend> narrow(const solver::Filter& filter) override {
    auto kept = compact<Variable>(
        variables_.size(), [&](std::size_t at) { return filter.keeps(current(at)); },
        [&](Index at) {
          Variable variable = current(at);
          variable.origin = at;
          return variable;
        });
    return std::make_unique<CpuBackend>(family_, std::move(kept), arithmetic_, true);
  }

  std::vector<Move> changes() override {
    return compact<Move>(
        variables_.size(), [&](std::size_t at) { return variables_[at].beta != first_beta_[at]; },
        [&](Index at) {
          const Variable& variable = variables_[at];
          return Move{variable.beta, variable.beta - first_beta_[at], variable.row, variable.origin};
        });
  }

  void merge(Backend& narrowed) override {
    auto& child = dynamic_cast<CpuBackend&>(narrowed);
    // Each task takes whole panels of this back end.
    for_each_block(variables_.size(), kTaskVariables, [&](std::size_t first, std::size_t last) {
      const auto from = [&](std::size_t position) {
        return std::ranges::lower_bound(child.variables_, static_cast<Index>(position), {},
                                        &Variable::origin) -
               child.variables_.begin();
      };
      for (auto k = from(first), end = from(last); k < end; ++k) {
        const Index at = child.variables_[k].origin;
        variables_[at].beta = child.variables_[k].beta;
        selection_.set(at, variables_[at], child.selection_.residual(k));
      }
    });
  }

  void reset(Arithmetic arithmetic) override {
    if (arithmetic != arithmetic_) {
      rows_.reset();
      arithmetic_ = arithmetic;
    }
    for_each_variable(
        [&](std::size_t at, const Variable& variable) { selection_.set(at, variable, variable.target); });
  }

  std::vector<Variable> fetch(std::span<const Index> positions) override {
    std::vector<Variable> fetched(positions.size());
    std::transform(positions.begin(), positions.end(), fetched.begin(),
                   [&](Index at) { return current(at); });
    return fetched;
  }

 private:
  bool uses_lattice() const {
    return arithmetic_ != Arithmetic::full && !family_->context.gram &&
           fits_lattice(family_->context.encoding);
  }

  Variable current(std::size_t position) const {
    Variable variable = variables_[position];
    variable.residual = selection_.residual(position);
    return variable;
  }

  template <class Visit>
  void for_each_variable(const Visit& visit) {
    for_each_block(variables_.size(), kTaskVariables, [&](std::size_t first, std::size_t last) {
      for (std::size_t at = first; at < last; ++at) {
        visit(at, variables_[at]);
      }
    });
  }

  template <class Real>
  std::unique_ptr<RowProduct> lay_out() {
    const Context& context = family_->context;
    const std::vector<Index> rows = rows_of(variables_);
    if (context.looks_up(arithmetic_)) {
      return make_stored_rows<Real>(context, rows);
    }
    if (context.encoding.kernel().type == KernelType::linear) {
      return make_linear_rows(context, rows);
    }
    if (uses_lattice()) {
      return make_lattice_rows(context.encoding, rows, family_->nodes,
                               [this, &context](std::span<const Index> own) {
                                 return make_rows<Real>(context, own, arithmetic_);
                               });
    }
    auto laid_out = make_rows<Real>(context, rows, arithmetic_);
    const double per_value = arithmetic_ == Arithmetic::bytes ? 0.25 : context.encoding.sparse() ? 3 : 1;
    if (context.encoding.is_local() ||
        per_value * static_cast<double>(context.encoding.row_length()) < kCachedCost) {
      return laid_out;
    }
    const auto recurs = [this](const Move& move) {
      return move.position != solver::kNone ? variables_[move.position].is_free()
                                            : family_->context.encoding.is_recurring_guest(move.row);
    };
    return make_cached_rows<Real>(context.encoding, std::move(laid_out), rows.size(), recurs,
                                  family_->spare_cache_bytes);
  }

  solver::KernelValues fill_tile(std::span<const Index> rows, std::span<const Index> columns) {
    if (arithmetic_ == Arithmetic::full) {
      return fill_tile_as<double>(rows, columns);
    }
    return fill_tile_as<float>(rows, columns);
  }

  template <class Real>
  const Real* fill_tile_as(std::span<const Index> rows, std::span<const Index> columns) {
    const std::size_t stride = solver::tile_stride(rows.size());
    auto& tile = std::get<Buffer<Real>>(family_->tile);
    if (tile.size() < columns.size() * stride) {
      tile = Buffer<Real>(std::bit_ceil(columns.size() * stride));
    }
    std::vector<Move> moves(columns.size());
    std::vector<Real*> places(columns.size());
    for (std::size_t k = 0; k < columns.size(); ++k) {
      moves[k].row = columns[k];
      places[k] = &tile[k * stride];
      std::fill(places[k] + rows.size(), places[k] + stride, 0);
    }
    make_rows<Real>(family_->context, rows, arithmetic_)->store(moves, places);
    return tile.data();
  }

  std::shared_ptr<Family> family_;
  Arithmetic arithmetic_;
  std::vector<Variable> variables_;  // their residuals are in selection_
  Buffer<double> first_beta_;
  Selection selection_;
  std::unique_ptr<RowProduct> rows_;  // laid out by the first update
};

}  // namespace

std::unique_ptr<solver::Backend> make_backend(const Context& context, std::vector<Variable> variables,
                                              int groups, Arithmetic arithmetic, std::size_t cache_bytes) {
  return std::make_unique<CpuBackend>(std::make_shared<Family>(Family{context, groups, cache_bytes}),
                                      std::move(variables), arithmetic, false);
}

}  // namespace softmargin::cpu
