#include "cuda/backend.hpp"

#include <algorithm>
#include <utility>

#include "cuda/update.hpp"
#include "cuda/variables.hpp"

namespace softmargin::cuda {
namespace {

using solver::Arithmetic;
using solver::Move;
using solver::Variable;

/// A round waits twice, in select() and in gram_tile(). apply() only queues its work.
class DeviceBackend final : public solver::Backend {
 public:
  DeviceBackend(Loaded& engine, std::shared_ptr<Workspace> workspace, std::span<const Variable> variables,
                int groups, Arithmetic arithmetic)
      : engine_(engine),
        workspace_(std::move(workspace)),
        groups_(std::max(groups, 1)),
        largest_tile_(std::min<std::size_t>(variables.size(), solver::kMaxWorkingSet)),
        method_(choose_method(engine.encoding(), workspace_->device.tuning, arithmetic)),
        rows_(&engine.rows(method_.element, *workspace_)),
        variables_(*workspace_, variables) {
    workspace_->wait();
    workspace_->take_count();  // what the workspace's last user left
  }

  DeviceBackend(const DeviceBackend& parent, const solver::Filter& filter)
      : engine_(parent.engine_),
        workspace_(parent.workspace_),
        groups_(parent.groups_),
        largest_tile_(parent.largest_tile_),
        method_(parent.method_),
        rows_(parent.rows_),
        variables_(parent.variables_, filter) {}

  Index size() const override { return variables_.arrays().size; }

  solver::Survey select(Index width) override { return survey(enter(), variables_.arrays(), groups_, width); }

  solver::Tile gram_tile(std::span<const Index> positions) override {
    Workspace& workspace = enter();
    const Products source = products();
    // Room for the largest tile that there can be, so that only the first round allocates.
    const auto most = std::max(positions.size(), largest_tile_);
    auto* variables = workspace.tile_variables.reserve<Variable>(most);
    auto* gram = workspace.tile_gram.reserve<std::byte>(most * solver::tile_stride(most) *
                                                        product_bytes(method_.element));

    const auto count = static_cast<Index>(positions.size());
    Scratch scratch = workspace.scratch();
    auto* gathered = scratch.take<Variable>(positions.size());
    auto* rows = scratch.take<Index>(positions.size());
    variables_.gather(workspace.upload(scratch, positions), count, gathered, rows);
    workspace.stream.download(variables, gathered, positions.size());
    queue_tile(source, {rows, count}, {rows, count}, scratch, gram);
    return {{variables, positions.size()}, await(gram)};
  }

  solver::KernelValues kernel_tile(std::span<const Index> rows) override {
    Workspace& workspace = enter();
    const Products source = products();
    auto* values = workspace.tile_gram.reserve<std::byte>(rows.size() * solver::tile_stride(size()) *
                                                          product_bytes(method_.element));
    Scratch scratch = workspace.scratch();
    const RowList others{workspace.upload(scratch, rows), static_cast<Index>(rows.size())};
    queue_tile(source, variables_.arrays().rows(), others, scratch, values);
    return await(values);
  }

  std::int64_t apply(std::span<const Move> moves, double negligible) override {
    // Past a few steps the host waits, so that its progress reports and interruptions stay prompt.
    constexpr std::size_t kLongestBacklog = 4 * kMaxStepMoves * sizeof(Move);
    Workspace& workspace = enter();
    std::int64_t computed = 0;
    for (std::size_t first = 0; first < moves.size() && size() > 0; first += kMaxStepMoves) {
      if (workspace.stream.backlog() > kLongestBacklog) {
        workspace.wait();
      }
      const auto part = moves.subspan(first, std::min(kMaxStepMoves, moves.size() - first));
      Scratch scratch = workspace.scratch();
      auto* on_device = scratch.take<Move>(kMaxStepMoves);
      workspace.stream.upload(on_device, part);
      const Step step{part, on_device, negligible, moves};
      variables_.move(step.on_device, static_cast<Index>(part.size()));
      computed += update().apply(step, scratch);
    }
    return computed + workspace.take_count();
  }

  bool sums_moves_first() const override {
    enter();
    return update().sums_moves_first();
  }

  void load_guests() override {
    rows_->upload(engine_.encoding().rows(), engine_.encoding().guest_count(), enter().stream);
  }

  std::unique_ptr<Backend> narrow(const solver::Filter& filter) override {
    enter();
    return std::make_unique<DeviceBackend>(*this, filter);
  }

  std::vector<Move> changes() override {
    enter();
    return variables_.changes();
  }

  void merge(Backend& narrowed) override {
    enter();
    variables_.merge(dynamic_cast<DeviceBackend&>(narrowed).variables_);
  }

  void reset(Arithmetic arithmetic) override {
    Workspace& workspace = enter();
    update_.reset();  // the next rows may need the cache's memory
    const Method method = choose_method(engine_.encoding(), workspace.device.tuning, arithmetic);
    rows_ = &engine_.rows(method.element, workspace);
    method_ = method;
    variables_.reset_residuals();
  }

  std::vector<Variable> fetch(std::span<const Index> positions) override {
    enter();
    return variables_.fetch(positions);
  }

 private:
  Workspace& enter() const {
    workspace_->device.enter();
    return *workspace_;
  }

  solver::KernelValues await(const std::byte* values) {
    workspace_->wait();
    if (method_.element == Element::float64) {
      return reinterpret_cast<const double*>(values);
    }
    return reinterpret_cast<const float*>(values);
  }

  Products products() const { return {*workspace_, *rows_, method_.distances}; }

  Update& update() const {
    if (!update_) {
      const VariableArrays& arrays = variables_.arrays();
      update_ = method_.path == Path::linear ? linear_update(products(), arrays)
                : method_.path == Path::tiled
                    ? tiled_update(products(), arrays)
                    : with_lattice(engine_.encoding(), products(), arrays,
                                   fused_update(products(), arrays, method_.path == Path::fused_local));
    }
    return *update_;
  }

  Loaded& engine_;
  std::shared_ptr<Workspace> workspace_;
  int groups_;
  std::size_t largest_tile_;  ///< of the back end that was started
  Method method_;
  const DeviceRows* rows_;
  Variables variables_;
  mutable std::unique_ptr<Update> update_;  ///< made when first needed
};

}  // namespace

std::unique_ptr<solver::Backend> start_backend(Loaded& engine, std::shared_ptr<Workspace> workspace,
                                               std::span<const Variable> variables, int groups,
                                               Arithmetic arithmetic) {
  return std::make_unique<DeviceBackend>(engine, std::move(workspace), variables, groups, arithmetic);
}

}  // namespace softmargin::cuda
