#include "cluster/training.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cluster/leader.hpp"
#include "cluster/machine.hpp"
#include "cluster/reading.hpp"
#include "cluster/row_messages.hpp"
#include "data/threads.hpp"
#include "io/describe.hpp"
#include "learn/memory.hpp"
#include "learn/scaled_rows.hpp"
#include "learn/spread_rows.hpp"
#include "learn/stopwatch.hpp"
#include "solver/spatial_order.hpp"

namespace softmargin::cluster {
namespace {

// The values that may be on a visit at once. Where an update takes time in proportion to rows plus moves,
// more room means fewer passes over the rows.
constexpr std::size_t kGuestValues = std::size_t{1} << 22U;

/// Scaling chooses a form for each share by its own density, and all must have the same.
Matrix in_common_form(Matrix rows, const Holders& holders) {
  const RowForm form{rows.columns(), holders.largest(rows.is_sparse() ? 1 : 0) > 0};
  if (form.is_sparse == rows.is_sparse()) {
    return rows;
  }
  Message message;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    form.put(message, rows, row);
  }
  Reader reader(message.bytes().data());
  return form.get(rows.rows(), [&](std::size_t) -> Reader& { return reader; });
}

/// The leader's share is a sample of the whole, so a tree that is grown on it orders every row.
std::vector<Index> spatial_rank(const solver::Encoding& encoding, const Holders& holders) {
  if (!encoding.wants_order()) {
    return {};
  }
  Ranks& ranks = holders.ranks;
  const auto tree =
      ranks.broadcast(ranks.leads() ? Message(grow_tree(encoding)) : Message()).list<solver::Branch>();
  return solver::rank_by_leaf(holders.gather_by_row(find_leaves(encoding, tree)));
}

/// The arithmetics that every rank's device offers, each with the largest of their errors.
std::vector<solver::Precision> common_precisions(const solver::Engine& engine, Ranks& ranks) {
  std::vector<solver::Precision> common = engine.precisions();
  for (const std::vector<solver::Precision>& offered : ranks.collect(common)) {
    for (solver::Precision& precision : common) {
      const auto same = std::ranges::find(offered, precision.arithmetic, &solver::Precision::arithmetic);
      precision.kernel_error =
          same == offered.end() ? HUGE_VAL : std::max(precision.kernel_error, same->kernel_error);
    }
  }
  common.erase(
      std::remove_if(common.begin(), common.end() - 1,
                     [](const solver::Precision& precision) { return std::isinf(precision.kernel_error); }),
      common.end() - 1);
  return common;
}

Json describe(const Traffic& traffic) {
  return Json::Object{{"messages", traffic.messages}, {"bytes", traffic.bytes}};
}

/// One rank's part in a job. All go through the same set-up: the leader as its Trainer asks for it.
class Training final : public learn::SpreadRows {
 public:
  Training(Ranks& ranks, DataShare data, const TrainOptions& options, const Seat& seat)
      : holders_(ranks, data.all_rows), data_(std::move(data)), options_(options), seat_(seat) {}

  Fit lead() {
    Fit fit = learn::train(*data_.outline, options_, this);
    leader_->finish();
    return fit;
  }

  void follow() {
    Ranks& ranks = holders_.ranks;
    const auto heed_caller = [&, &progress = options_.resources.progress] {
      if (progress && !progress({.phase = "following"})) {
        ranks.ask_to_stop();
      }
    };
    heed_caller();
    learn::Device device = start_devices();
    load({}, device);
    while (member_->obey(ranks.broadcast(Message()), {})) {
      heed_caller();
    }
  }

  Json::Object report() const {
    Json::Array ranks;
    for (std::size_t rank = 0; rank < devices_.size(); ++rank) {
      ranks.emplace_back(Json::Object{{"device", devices_[rank]},
                                      {"rows", holders_.dealing.held(rank, data_.all_rows)},
                                      {"kernel_values", leader_->values()[rank]}});
    }
    const auto& [rounds, levels, problems] = leader_->traffic();
    return {{"ranks", std::move(ranks)},
            {"traffic", Json::Object{{"setup", describe(setup_)},
                                     {"rounds", describe(rounds)},
                                     {"levels", describe(levels)},
                                     {"problems", describe(problems)}}}};
  }

  std::uint64_t fingerprint() const override { return data_.fingerprint; }

  learn::Device start_devices() override {
    Resources resources = options_.resources;
    if (resources.memory_bytes == 0) {
      resources.memory_bytes = learn::default_cache_bytes(data_.rows, seat_.neighbours);
    }
    const double operations = holders_.largest(learn::kernel_operations(data_.rows, data_.all_rows));
    learn::Device device(resources, options_.kernel, operations, seat_.turn);
    devices_ = holders_.ranks.collect(device.name());
    return device;
  }

  Loaded load(std::span<const std::size_t> basis, learn::Device& device) override {
    Ranks& ranks = holders_.ranks;
    learn::ScaledRows scaled(data_.rows, own_part_of(basis), options_, holders_);
    data_.rows = {};
    const auto encoding =
        std::make_shared<solver::Encoding>(in_common_form(std::exchange(scaled.rows, {}), holders_),
                                           scaled.kernel, scaled.centres_linear, holders_);
    std::vector<Index> order = spatial_rank(*encoding, holders_);
    const std::size_t room = std::min(kGuestValues / encoding->row_length(), data_.all_rows);
    encoding->make_room_for_guests(std::max(static_cast<Index>(room), solver::kMaxWorkingSet), holders_);

    std::unique_ptr<solver::Engine> engine = device.load(encoding);
    std::vector<solver::Precision> precisions = common_precisions(*engine, ranks);
    member_.emplace(holders_, encoding, std::move(engine));
    setup_ = ranks.traffic();
    if (!ranks.leads()) {
      return {};
    }
    leader_.emplace(ranks, *member_);
    auto outline = std::make_shared<const solver::Encoding>(
        encoding->outline(data_.outline->features(), std::move(order), *leader_));
    return {std::move(scaled.scaling), encoding->source(),
            leader_->engine(std::move(outline), std::move(precisions))};
  }

  Matrix take(std::span<const std::size_t> rows) override { return leader_->take(rows); }

 private:
  /// The places in this rank's share of the leader's rows.
  std::vector<std::size_t> own_part_of(std::span<const std::size_t> rows) const {
    const std::vector<Index> listed(rows.begin(), rows.end());
    Message message;
    if (holders_.ranks.leads()) {
      message.put(PositionSet::words_of(listed, static_cast<Index>(data_.all_rows)));
    }
    const PositionSet all(holders_.ranks.broadcast(std::move(message)).list<std::uint64_t>());
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < data_.rows.rows(); ++place) {
      const std::size_t row = holders_.dealing.row(holders_.ranks.rank(), place);
      if (all.number_of(static_cast<Index>(row)) != solver::kNone) {
        places.push_back(place);
      }
    }
    return places;
  }

  Holders holders_;
  DataShare data_;
  const TrainOptions& options_;
  Seat seat_;
  std::vector<std::string> devices_;
  Traffic setup_;
  std::optional<Member> member_;
  std::optional<Leader> leader_;
};

}  // namespace

void check_options(const TrainOptions& options, const ReadOptions& reading) {
  const auto refuse_if = [](bool holds, std::string_view what, std::string_view reason) {
    if (holds) {
      throw InvalidArgument(fmt::format("--distributed does not go with {}: {}", what, reason));
    }
  };
  refuse_if(options.kernel == KernelType::precomputed, "a precomputed kernel",
            "it leaves the ranks nothing to compute");
  refuse_if(options.type == ModelType::c_svc && std::isinf(options.c), "an infinite C",
            "a hard margin compares all rows in one process; use a large C");
  refuse_if(options.resources.device == "reference", "the reference solver", "it holds all rows");
  refuse_if(!reading.encoding.empty(), "--encoding",
            "each rank starts in the middle of the file; convert it to UTF-8 with iconv");
}

std::optional<JointFit> train(Ranks& ranks, const std::filesystem::path& path, ReadOptions reading,
                              TrainOptions options, const std::function<void(const Dataset&)>& inspect) {
  const std::string settings = Json(softmargin::describe(options)).dump();
  if (ranks.collect(settings).front() != settings) {
    throw InvalidArgument("its training options differ from those of rank 0");
  }
  const Seat seat = find_seat(ranks);
  Resources& resources = options.resources;
  reading.threads = resources.threads = resources.threads > 0 ? resources.threads : seat.threads;
  if (ranks.leads()) {
    resources.progress = [&ranks, own = std::move(resources.progress)](const Progress& progress) {
      return (!own || own(progress)) && !ranks.is_asked_to_stop();
    };
  }

  const learn::Stopwatch stopwatch;
  DataShare data = with_threads(reading.threads, [&] { return read_share(ranks, path, reading); });
  const double read_seconds = stopwatch.seconds();
  if (data.outline) {
    inspect({data.rows, {std::vector<double>(data.rows.rows())}, data.outline->schema()});
  }
  Training training(ranks, std::move(data), options, seat);
  if (!ranks.leads()) {
    run_on_threads(resources.threads, [&] { training.follow(); });
    return std::nullopt;
  }
  return JointFit{training.lead(), read_seconds, training.report()};
}

}  // namespace softmargin::cluster
