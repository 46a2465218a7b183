#include <fmt/format.h>

#include <algorithm>

#include "cli/checkpoint.hpp"
#include "cli/fit_report.hpp"
#include "cli/formatting.hpp"
#include "cli/options.hpp"
#include "cli/slack_report.hpp"
#include "io/describe.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"

namespace softmargin::cli {
namespace {

const Labels& classes_of(const Sweep& result) {
  static const Labels kNone;
  return result.points.empty() ? kNone : result.points[0].fit.model.parts().classes;
}

std::string table_text(const Sweep& result) {
  Table lines = {{"C", "margin", "bias", "total slack", "with slack", "wrong side", "on boundary", "errors",
                  "free", "bounded", "objective"}};
  if (classes_of(result).size() > 2) {
    lines[0].insert(lines[0].begin(), {"negative", "positive"});
  }
  for (const auto& [fit, reports] : result.points) {
    for (const Report& report : reports) {
      using std::to_string;
      lines.push_back({number_text(report.c), number_text(report.margin), bias_text(report),
                       number_text(report.total_slack), to_string(report.with_slack),
                       to_string(report.wrong_side), to_string(report.on_boundary), to_string(report.errors),
                       to_string(*report.free_support_vectors), to_string(*report.bounded_support_vectors),
                       number_text(report.objective)});
      const auto names = pair_names(report, classes_of(result));
      lines.back().insert(lines.back().begin(), names.begin(), names.end());
    }
  }
  std::string text = aligned(lines);
  if (result.settled_from) {
    text += fmt::format("\nThe solution stays the same from C = {} on.\n", number_text(*result.settled_from));
  }
  return text;
}

std::string csv_text(const Sweep& result) {
  std::string text =
      pair_cells(nullptr, classes_of(result)) +
      "c,margin,weight_norm,bias,bias_low,bias_high,total_slack,objective,dual_objective,beyond_margin,on_"
      "margin,"
      "inside_margin,on_boundary,wrong_side,with_slack,errors,free_support_vectors,bounded_support_vectors,"
      "status\n";
  for (const auto& [fit, reports] : result.points) {
    for (const Report& report : reports) {
      text += pair_cells(&report, classes_of(result));
      for (const double value :
           {report.c, report.margin, report.weight_norm, report.bias, report.bias_low, report.bias_high,
            report.total_slack, report.objective, report.dual_objective}) {
        text += csv_number(value) + ',';
      }
      for (const std::size_t count : {report.beyond_margin, report.on_margin, report.inside_margin,
                                      report.on_boundary, report.wrong_side, report.with_slack, report.errors,
                                      *report.free_support_vectors, *report.bounded_support_vectors}) {
        text += std::to_string(count) + ',';
      }
      text.append(name_of(fit.summary.status)) += '\n';
    }
  }
  return text;
}

Json sweep_json(const Sweep& result, const Labels& labels) {
  Json::Array items;
  for (const auto& [fit, reports] : result.points) {
    for (const Report& report : reports) {
      Json::Object item = report_json(report, labels, classes_of(result));
      append(item, {{"settled", result.settled_from && report.c >= *result.settled_from},
                    {"status", name_of(fit.summary.status)},
                    {"device", fit.summary.device},
                    {"kkt_violation", fit.summary.kkt_violation},
                    {"seconds", Json::Object{{"fit", fit.summary.fit_seconds}}},
                    {"work", describe(fit.summary.work)}});
      items.emplace_back(std::move(item));
    }
  }
  return items;
}

class SweepOverC : public Command {
 public:
  Options options() override {
    return joined({{argument("DATA", kDataHelp, data_),
                    {"-C", "LIST",
                     "Values such as 0.1,1,inf, or a logarithmic range FIRST:LAST:COUNT (default 0.01:100:5)",
                     [this](const std::string& text) { values_ = to_numbers(text); }},
                    flag("--csv", "Print the table as CSV", csv_),
                    output_option("Where to write the table as CSV", output_)},
                   training_options(options_),
                   {checkpoint_.option()},
                   reading_options(reading_)});
  }

  ExitStatus run(Console& console) override {
    if (csv_ && console.json) {
      throw UsageError("--csv and --json exclude each other");
    }
    for (const double c : values_) {
      options_.c = c;
      prepare(options_, reading_, console);
    }
    const Files files{{data_, reading_.labels_file}, {output_}};
    prepare_files(files, console);
    checkpoint_.open(files, options_.resources, console);
    const Dataset data = read_dataset(data_, reading_);
    const Sweep result = sweep(data, values_, options_);
    console.clear_progress();

    ExitStatus status = result.is_interrupted ? ExitStatus::interrupted : ExitStatus::done;
    for (const auto& [fit, reports] : result.points) {
      status = std::max(status, exit_status_of(fit.summary.status));
    }
    if (!output_.empty() && !result.points.empty() && !result.is_interrupted) {
      write_file(output_, csv_text(result));
    }
    console.report(sweep_json(result, data.labels()), csv_ ? csv_text(result) : table_text(result));
    comment_on(result, console);
    return checkpoint_.close(result.not_separable ? ExitStatus::failure : status, console);
  }

 private:
  static void comment_on(const Sweep& result, Console& console) {
    if (!result.points.empty() && !result.points.back().fit.summary.device_reason.empty()) {
      const Summary& summary = result.points.back().fit.summary;
      console.note(fmt::format("device {} ({})", summary.device, summary.device_reason));
    }
    for (const auto& [fit, reports] : result.points) {
      for (const Report& report : reports) {
        for (const std::string& note : report.notes) {
          console.warning(
              fmt::format("C = {}: {}{}", report.c, pair_prefix(report, classes_of(result)), note));
        }
      }
    }
    if (result.is_interrupted) {
      console.warning("interrupted: the table has only the fits that had finished");
    }
    if (result.not_separable) {
      console.error(fmt::format("C = inf: {}", result.not_separable->what()));
    }
  }

  std::string data_;
  std::string output_;
  std::vector<double> values_ = {0.01, 0.1, 1, 10, 100};
  bool csv_ = false;
  TrainOptions options_;
  ReadOptions reading_;
  CheckpointOption checkpoint_;
};

}  // namespace

std::unique_ptr<Command> sweep_command() {
  return std::make_unique<SweepOverC>();
}

}  // namespace softmargin::cli
