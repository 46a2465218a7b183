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
// A fit stores the whole Gram matrix once it has computed this share of it: half is all that it takes, and
// most fits that come so far go on to several times as much. The limits keep that step under about a second.
constexpr double kShareBeforeStoring = 1.0 / 6;
constexpr std::size_t kMostStoredRows = 8192;
constexpr double kMostStoringOperations = 2e11;

std::vector<Index> rows_of(std::span<const Variable> variables) {
  auto rows = large_vector<Index>(variables.size());
  std::ranges::transform(variables, rows.begin(), &Variable::row);
  return rows;
}

/// What a back end shares with those narrowed from it.
struct Family {
  Context context;
  int groups;
  std::size_t spare_cache_bytes;
  std::vector<solver::Bucket> buckets = {};
  std::vector<Variable> sample = {};
  std::vector<Variable> tile_variables = {};
  std::tuple<Buffer<float>, Buffer<double>> tile = {};
  const solver::Backend* tile_owner = nullptr;  ///< set if the tile is that back end's whole Gram matrix
  LatticeNodes nodes = {};
  double computed_values = 0;
  Buffer<float> gram = {};  ///< which the context may look up
  Arithmetic gram_arithmetic = Arithmetic::full;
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

  CpuBackend(const CpuBackend&) = delete;
  CpuBackend& operator=(const CpuBackend&) = delete;
  ~CpuBackend() override { disown_tile(); }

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
    const bool is_whole = rows.size() == variables_.size();
    if (!is_whole || family_->tile_owner != this) {
      fill_tile(rows, rows);
      family_->tile_owner = is_whole ? this : nullptr;
    }
    return {family_->tile_variables, tile()};
  }

  solver::KernelValues kernel_tile(std::span<const Index> rows) override {
    fill_tile(rows_of(variables_), rows);
    return tile();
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
    const bool are_own =
        std::ranges::none_of(moves, [](const Move& move) { return move.position == solver::kNone; });
    if (are_own && family_->tile_owner == this && !is_linear()) {
      std::visit([&](const auto* values) { subtract_tile(values, moves); }, tile());
      return 0;
    }
    const std::int64_t stored = are_own ? store_gram_if_due(moves.size()) : 0;
    if (!rows_) {
      rows_ = arithmetic_ == Arithmetic::full ? lay_out<double>() : lay_out<float>();
    }
    const std::int64_t values = rows_->subtract(moves, negligible, selection_.residuals());
    family_->computed_values += static_cast<double>(values);
    return stored + values;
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
      disown_tile();
      arithmetic_ = arithmetic;
    }
    if (!family_->gram.empty() && arithmetic != Arithmetic::full && arithmetic != family_->gram_arithmetic) {
      family_->context.gram.reset();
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
  bool is_linear() const { return family_->context.encoding.kernel().type == KernelType::linear; }

  bool is_worth_caching() const {
    const Encoding& encoding = family_->context.encoding;
    return !encoding.is_local() && value_cost(encoding, arithmetic_) >= kCachedCost;
  }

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
    if (is_linear()) {
      return make_linear_rows(context, rows);
    }
    if (uses_lattice()) {
      return make_lattice_rows(context.encoding, rows, family_->nodes,
                               [this, &context](std::span<const Index> own) {
                                 return make_rows<Real>(context, own, arithmetic_);
                               });
    }
    auto laid_out = make_rows<Real>(context, rows, arithmetic_);
    if (!is_worth_caching()) {
      return laid_out;
    }
    const auto recurs = [this](const Move& move) {
      return move.position != solver::kNone ? variables_[move.position].is_free()
                                            : family_->context.encoding.is_recurring_guest(move.row);
    };
    return make_cached_rows<Real>(context.encoding, std::move(laid_out), rows.size(), recurs,
                                  family_->spare_cache_bytes);
  }

  /// Before an update by so many moves. Returns the number of kernel values that it computes.
  std::int64_t store_gram_if_due(std::size_t moves) {
    Context& context = family_->context;
    const auto count = static_cast<std::size_t>(context.encoding.rows());
    const std::size_t stride = solver::tile_stride(count);
    const double values = static_cast<double>(count) * static_cast<double>(count);
    if (context.gram || !family_->gram.empty() || arithmetic_ == Arithmetic::full || !is_worth_caching() ||
        context.encoding.guest_room() > 0 || count > kMostStoredRows ||
        values * value_cost(context.encoding, arithmetic_) > kMostStoringOperations ||
        family_->computed_values + static_cast<double>(moves * variables_.size()) <
            kShareBeforeStoring * values ||
        count * stride * sizeof(float) > family_->spare_cache_bytes) {
      return 0;
    }
    rows_.reset();
    std::vector<Index> rows(count);
    std::ranges::iota(rows, 0);
    family_->gram = Buffer<float>(count * stride);
    store_values(context, arithmetic_, rows, rows, family_->gram.data());
    family_->spare_cache_bytes -= count * stride * sizeof(float);
    family_->gram_arithmetic = arithmetic_;
    context.gram = family_->gram.data();
    context.gram_stride = stride;
    return static_cast<std::int64_t>(values / 2);
  }

  template <class Real>
  void subtract_tile(const Real* values, std::span<const Move> moves) {
    std::vector<solver::WeightedColumn<Real>> columns(moves.size());
    std::ranges::transform(moves, columns.begin(), [&](const Move& move) {
      return solver::WeightedColumn<Real>{values + move.position * solver::tile_stride(variables_.size()),
                                          -move.delta};
    });
    add_stored(columns, variables_.size(), selection_.residuals().values);
    selection_.residuals().mark(0, variables_.size());
  }

  void disown_tile() { family_->tile_owner = family_->tile_owner == this ? nullptr : family_->tile_owner; }

  solver::KernelValues tile() const {
    const auto& [floats, doubles] = family_->tile;
    return arithmetic_ == Arithmetic::full ? solver::KernelValues(doubles.data()) : floats.data();
  }

  void fill_tile(std::span<const Index> rows, std::span<const Index> columns) {
    const auto fill = [&]<class Real>(Buffer<Real>& values) {
      if (const std::size_t size = columns.size() * solver::tile_stride(rows.size()); values.size() < size) {
        values = Buffer<Real>(std::bit_ceil(size));
      }
      store_values(family_->context, arithmetic_, rows, columns, values.data());
    };
    family_->tile_owner = nullptr;
    family_->computed_values += static_cast<double>(rows.size() * columns.size()) / 2;
    auto& [floats, doubles] = family_->tile;
    arithmetic_ == Arithmetic::full ? fill(doubles) : fill(floats);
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
