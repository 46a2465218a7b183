#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <softmargin/devices.hpp>
#include <softmargin/errors.hpp>

#include "cli/fit_report.hpp"
#include "cli/options.hpp"
#include "io/names.hpp"

namespace softmargin::cli {
namespace {

// The reference solver's time grows with the cube of the rows.
constexpr std::size_t kMostReferenceRows = 2000;
constexpr std::size_t kMostComparedValues = 100000;

struct Run {
  Fit fit;
  std::vector<double> values;  // of the decision functions, on the compared rows
};

/// Rows from all over the data.
Matrix compared_rows(const Matrix& rows, std::size_t functions) {
  std::vector<std::size_t> chosen(std::clamp<std::size_t>(kMostComparedValues / functions, 1, rows.rows()));
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    chosen[k] = k * rows.rows() / chosen.size();
  }
  return rows.take(chosen);
}

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(
      a.begin(), a.end(), b.begin(), 0.0, [](double x, double y) { return std::max(x, y); },
      [](double x, double y) { return std::abs(x - y); });
}

class Compare : public Command {
 public:
  Options options() override {
    return joined(
        {{argument("DATA", "The rows to train on; - is standard input", data_), c_option(options_.c)},
         training_options(options_),
         reading_options(reading_)});
  }

  ExitStatus run(Console& console) override {
    prepare(options_, reading_, console);
    prepare_files({.inputs = {data_, reading_.labels_file}}, console);
    const learn::Stopwatch reading;
    const Dataset data = read_dataset(data_, reading_);
    const double read_seconds = reading.seconds();

    std::vector<Run> runs;
    ExitStatus status = ExitStatus::done;
    for (const std::string& device : devices(data.rows(), console)) {
      options_.resources.device = device;
      Fit fit = train(data, options_);
      if (fit.summary.status == Status::interrupted) {
        throw Interrupted();
      }
      warn_if_unfinished(fit.model, console);
      status = std::max(status, exit_status_of(fit.summary.status));
      const Matrix rows = compared_rows(data.features(), fit.model.parts().functions.size());
      std::vector<double> values = fit.model.decision_values(rows, options_.resources);
      runs.push_back({std::move(fit), std::move(values)});
    }
    report(runs, read_seconds, console);
    return status;
  }

 private:
  /// The CPU, then the GPUs, then the reference. --device leaves only the CPU and the one that it names.
  std::vector<std::string> devices(std::size_t rows, Console& console) const {
    std::vector<std::string> names = {"cpu"};
    if (const std::string& asked = options_.resources.device; asked != "auto") {
      names.resize(asked == "cpu" ? 1 : 2, asked);
      return names;
    }
    for (const DeviceInfo& device : list_devices()) {
      if (!device.usable) {
        console.note(fmt::format("{} is left out: {}", device.name, device.detail));
      } else if (device.name.starts_with("cuda")) {
        names.push_back(device.name);
      }
    }
    if (rows <= kMostReferenceRows) {
      names.emplace_back("reference");
    } else {
      console.note(fmt::format("reference is left out: it is slow past {} rows", kMostReferenceRows));
    }
    return names;
  }

  static void report(const std::vector<Run>& runs, double read_seconds, Console& console) {
    const Run& cpu = runs.front();
    const Run& judge = runs.back().fit.summary.device == "reference" ? runs.back() : cpu;
    constexpr const char* kLine = "{:<10} {:<10} {:>10} {:>9} {:>14} {:>7} {:>17} {:>10} {:>14}\n";
    std::string text = fmt::format(kLine, "device", "status", "seconds", "speed-up", "kernel values",
                                   "rounds", "dual objective", "violation", "f differs by");
    Json::Array reports;
    for (const Run& run : runs) {
      const Summary& summary = run.fit.summary;
      const double speed_up = cpu.fit.summary.fit_seconds / summary.fit_seconds;
      const double difference = largest_difference(run.values, judge.values);
      text += fmt::format(
          kLine, summary.device, name_of(summary.status), fmt::format("{:.4g}", summary.fit_seconds),
          fmt::format("{:.3g}x", speed_up), summary.work.kernel_values, summary.work.rounds,
          fmt::format("{:.10g}", summary.dual_objective), fmt::format("{:.2g}", summary.kkt_violation),
          &run == &judge ? "-" : fmt::format("{:.2g}", difference));
      Json::Object members = fit_json(run.fit, read_seconds, 0);
      append(members, {{"speed_up", speed_up},
                       {"compared_with", judge.fit.summary.device},
                       {"largest_decision_difference", difference}});
      reports.emplace_back(std::move(members));
    }
    console.report(reports, text);
  }

  std::string data_;
  TrainOptions options_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> compare_command() {
  return std::make_unique<Compare>();
}

}  // namespace softmargin::cli
