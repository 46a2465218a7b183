#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <softmargin/tune.hpp>

#include "cli/checkpoint.hpp"
#include "cli/fit_report.hpp"
#include "cli/formatting.hpp"
#include "cli/options.hpp"
#include "io/describe.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"

namespace softmargin::cli {
namespace {

Metric to_metric(std::string text) {
  std::ranges::replace(text, '_', '-');
  return named<Metric>(text);
}

std::string grid_text(const Tuning& result) {
  const std::string metric(metric_name(result.metric));
  Table lines = {{"C", "gamma", metric, "deviation", ""}};
  const GridPoint& best = result.grid[result.best];
  for (const GridPoint& point : result.grid) {
    lines.push_back({number_text(point.c), number_text(point.gamma), number_text(point.score),
                     number_text(point.deviation, 2),
                     fmt::format("{}{}", point.status == Status::converged ? "" : name_of(point.status),
                                 &point == &best ? "*" : "")});
  }
  const auto option = [](std::string_view name, double value) {
    return std::isnan(value) ? "" : fmt::format(" {} {}", name, value);
  };
  return fmt::format("{}\nbest {} {} over {} folds:{}{}\n", aligned(lines), metric, number_text(best.score),
                     best.fold_scores.size(), option("-C", best.c), option("--gamma", best.gamma));
}

void note_edge(const Tuning& result, std::string_view name, double GridPoint::* axis, Console& console) {
  const double best = result.grid[result.best].*axis;
  const double first = result.grid.front().*axis;
  const double last = result.grid.back().*axis;
  if (first < last && (best == first || best == last) && best > 0 && std::isfinite(best)) {
    console.note(fmt::format("the best {} is the grid's {}; one beyond it may do better", name,
                             best == first ? "smallest" : "largest"));
  }
}

class Tune : public Command {
 public:
  Options options() override {
    Options training = training_options(options_);
    Option& gamma = *std::ranges::find(training, "--gamma", &Option::names);
    gamma = {"--gamma", "LIST", "Values as for -C, or scale or auto (default: several around scale)",
             [this, set_rule = gamma.set](const std::string& text) {
               search_.keep_gamma = std::ranges::contains(names_of(GammaRule{}), text);
               if (search_.keep_gamma) {
                 set_rule(text);
               } else {
                 search_.values_of_gamma = to_numbers(text);
               }
             }};
    return joined(
        {{argument("DATA", kDataHelp, data_),
          output_option("Where to write the best setting's model, trained on all rows", output_),
          {"-C", "LIST", "Values such as 1,10, or a logarithmic range FIRST:LAST:COUNT (default 0.1:100:4)",
           [this](const std::string& text) { search_.values_of_c = to_numbers(text); }},
          {"--folds", "N", "Folds of the cross-validation (default 5)",
           [this](const std::string& text) { search_.folds.count = to_count(text); }},
          {"--metric", "NAME", "accuracy (default), balanced-accuracy, f1, auc, or mse for regression",
           [this](const std::string& text) { search_.metric = to_metric(text); }},
          file_option("--save-folds", "Where to write each row's fold, from 0", folds_output_)},
         training,
         {checkpoint_.option()},
         reading_options(reading_)});
  }

  ExitStatus run(Console& console) override {
    prepare(options_, reading_, console);
    try {
      check_options(search_, options_);
    } catch (const InvalidArgument& error) {
      throw UsageError(error.what());
    }
    const Files files{{data_, reading_.labels_file}, {output_, folds_output_}};
    prepare_files(files, console);
    checkpoint_.open(files, options_.resources, console);

    const learn::Stopwatch reading;
    const Dataset data = read_dataset(data_, reading_);
    read_seconds_ = reading.seconds();
    note_unlike_scales(data, options_, console);
    search_.refit = !output_.empty();
    const learn::Stopwatch tuning;
    const Tuning result = tune(data, search_, options_);
    tune_seconds_ = tuning.seconds();
    return checkpoint_.close(report(result, console), console);
  }

 private:
  ExitStatus report(const Tuning& result, Console& console) const {
    const learn::Stopwatch writing;
    save(result, console);
    const double write_seconds = writing.seconds();

    const Summary refit = result.fit ? result.fit->summary : Summary{};
    ExitStatus status = exit_status_of(refit.status);
    Json::Array grid;
    for (const GridPoint& point : result.grid) {
      grid.emplace_back(describe(point));
      status = std::max(status, exit_status_of(point.status));
    }
    const Json::Object seconds{{"read", read_seconds_},
                               {"search", tune_seconds_ - refit.fit_seconds},
                               {"fit", refit.fit_seconds},
                               {"write", write_seconds}};
    console.report(
        Json::Object{{"metric", metric_name(result.metric)},
                     {"best", grid[result.best]},
                     {"grid", grid},
                     {"seconds", seconds},
                     {"work", describe(result.work)},
                     {"model", result.fit ? fit_json(*result.fit, read_seconds_, write_seconds) : Json()}},
        grid_text(result));
    if (std::ranges::any_of(result.grid,
                            [](const GridPoint& point) { return point.status != Status::converged; })) {
      console.warning("some fits did not converge, so their scores may mislead");
    }
    note_edge(result, "C", &GridPoint::c, console);
    note_edge(result, "gamma", &GridPoint::gamma, console);
    return status;
  }

  void save(const Tuning& result, Console& console) const {
    if (result.fit) {
      warn_if_unfinished(result.fit->model, console);
      save_model(*result.fit, output_, console);
    } else {
      console.note("no model was trained on all rows; name a file with -o");
    }
    if (!folds_output_.empty()) {
      std::string lines;
      for (const std::size_t fold : result.folds) {
        lines.append(std::to_string(fold)) += '\n';
      }
      write_file(folds_output_, lines);
    }
  }

  std::string data_;
  std::string output_;
  std::string folds_output_;
  TuneOptions search_;
  TrainOptions options_;
  ReadOptions reading_;
  CheckpointOption checkpoint_;
  double read_seconds_ = 0;
  double tune_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Command> tune_command() {
  return std::make_unique<Tune>();
}

}  // namespace softmargin::cli
