#include <fmt/format.h>

#include <algorithm>

#include "cli/fit_report.hpp"
#include "cli/formatting.hpp"
#include "cli/options.hpp"
#include "cli/slack_report.hpp"
#include "io/output_file.hpp"
#include "io/text.hpp"

namespace softmargin::cli {
namespace {

constexpr int kDigits = 7;

using Ids = std::vector<std::string>;  ///< one for each row, or none

std::string report_text(const Report& report, const Labels& labels, const Labels& classes, const Ids& ids) {
  const auto number = [](double value) { return number_text(value, kDigits); };
  std::string text;
  const auto line = [&](std::string_view name, const auto& value) {
    text += fmt::format("{:<20}{}\n", name, value);
  };
  const std::string bias = number(report.bias);
  const std::string interval = bias_text(report, kDigits);
  if (const auto names = pair_names(report, classes); !names.empty()) {
    line("classes", fmt::format("{} (negative) and {} (positive)", names[0], names[1]));
  }
  line("C", number(report.c));
  line("margin", number(report.margin));
  line("|w|", number(report.weight_norm));
  line("bias", bias == interval ? bias : fmt::format("{}, the middle of the optimal {}", bias, interval));
  line("total slack", number(report.total_slack));
  line("primal objective", number(report.objective));
  line("dual objective", number(report.dual_objective));
  line("support vectors", !report.free_support_vectors
                              ? std::to_string(report.support_vectors)
                              : fmt::format("{} ({} free, {} bounded)", report.support_vectors,
                                            *report.free_support_vectors, *report.bounded_support_vectors));
  line(report.is_training_data ? "training rows" : "rows", report.rows);
  line("  beyond the margin", report.beyond_margin);
  line("  on the margin", report.on_margin);
  line("  inside the margin", report.inside_margin);
  line("  on the boundary", report.on_boundary);
  line("  on the wrong side", report.wrong_side);
  line("with slack", report.with_slack);
  line("errors", report.errors);
  const auto last_cells = [&](std::string_view regime, std::string_view id) {
    return ids.empty() ? std::string(regime) : fmt::format("{:<15}{}", regime, id);
  };
  if (!report.most_slack.empty()) {
    text += fmt::format("\nmost slack:\n{:>9} {:>8} {:>13} {:>13}  {}\n", "row", "label", "f", "slack",
                        last_cells("regime", "id"));
  }
  for (const RowReport& row : report.most_slack) {
    text += fmt::format("{:>9} {:>8} {:>13} {:>13}  {}\n", row.row + 1, labels.text(row.row),
                        number(row.decision_value), number(row.slack),
                        last_cells(regime_name(row.regime), ids.empty() ? "" : ids[row.row]));
  }
  return text;
}

void write_rows(const std::vector<Report>& reports, const Labels& classes, const Ids& ids,
                const std::string& path) {
  constexpr std::size_t kBufferBytes = 1 << 20;
  OutputFile output(path);
  std::string text =
      (ids.empty() ? "" : "id,") + pair_cells(nullptr, classes) + "row,f,slack,regime,multiplier\n";
  for (const Report& report : reports) {
    const std::string pair = pair_cells(&report, classes);
    for (const RowReport& row : report.per_row) {
      text += ids.empty() ? "" : csv_field(ids[row.row]) + ',';
      text += fmt::format("{}{},{},{},{},{}\n", pair, row.row + 1, csv_number(row.decision_value),
                          csv_number(row.slack), regime_name(row.regime), csv_number(row.multiplier));
      if (text.size() >= kBufferBytes) {
        output.write(text);
        text.clear();
      }
    }
  }
  output.write(text);
  output.commit();
}

class Explain : public Command {
 public:
  Options options() override {
    return joined(
        {{argument("MODEL", "A softmargin or LIBSVM model", model_),
          argument("DATA", "Labelled rows: the training data, or any other", data_),
          output_option("Where to write each row's f, slack, regime and multiplier, as CSV", output_),
          {"--top", "N", "How many of the rows with most slack to list (default 10)",
           [this](const std::string& text) { options_.most_slack = to_count(text); }}},
         reading_options(reading_),
         resource_options(options_.resources)});
  }

  ExitStatus run(Console& console) override {
    prepare(options_.resources, reading_, console);
    prepare_files({{model_, data_, reading_.labels_file}, {output_}}, console);
    const Model model = read_model(model_);
    reading_.schema = model.parts().schema;
    Ids ids;
    collect_ids(reading_, ids);
    const Dataset data = read_dataset(data_, reading_);
    note_extra_features(model, data.features().columns(), console);

    options_.per_row = !output_.empty();
    const std::vector<Report> reports = explain_pairs(model, data, options_);
    const Labels& classes = model.parts().classes;
    console.clear_progress();
    if (options_.per_row) {
      write_rows(reports, classes, ids, output_);
    }
    Json::Array items;
    std::string text;
    for (const Report& report : reports) {
      items.emplace_back(report_json(report, data.labels(), classes, ids));
      text.append(text.empty() ? 0 : 1, '\n') += report_text(report, data.labels(), classes, ids);
    }
    console.report(items.size() == 1 ? items[0] : Json(items), text);
    for (const Report& report : reports) {
      for (const std::string& note : report.notes) {
        // What holds for every pair is said once.
        if (!std::ranges::all_of(
                reports, [&](const Report& other) { return std::ranges::contains(other.notes, note); })) {
          console.note(pair_prefix(report, classes) + note);
        } else if (&report == &reports.front()) {
          console.note(note);
        }
      }
    }
    return ExitStatus::done;
  }

 private:
  std::string model_;
  std::string data_;
  std::string output_;
  ExplainOptions options_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> explain_command() {
  return std::make_unique<Explain>();
}

}  // namespace softmargin::cli
