#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "cli/fit_report.hpp"
#include "cli/options.hpp"
#include "cli/scores.hpp"
#include "io/output_file.hpp"
#include "io/text.hpp"
#include "learn/probability.hpp"

namespace softmargin::cli {
namespace {

std::string label_lines(const Labels& predicted, const Labels& classes, bool as_table) {
  std::vector<std::string> lines;
  lines.reserve(classes.size());
  for (std::size_t k = 0; k < classes.size(); ++k) {
    lines.push_back((as_table ? csv_field(classes.text(k)) : classes.text(k)) + '\n');
  }
  std::string text;
  for (const double value : predicted.values) {
    text +=
        lines[std::lower_bound(classes.values.begin(), classes.values.end(), value) - classes.values.begin()];
  }
  return text;
}

std::string value_lines(const std::vector<double>& values, std::size_t per_row, char separator) {
  std::string text;
  for (std::size_t k = 0; k < values.size(); ++k) {
    fmt::format_to(std::back_inserter(text), "{}{}", values[k] + 0.0,
                   (k + 1) % per_row == 0 ? '\n' : separator);
  }
  return text;
}

/// What the columns of probabilities stand for.
Labels outcomes_of(const ModelParts& model) {
  return is_classifier(model.type) ? model.classes : Labels{{-1, 1}};
}

std::string probability_header(const Labels& outcomes, char separator) {
  std::string text = "label";
  for (std::size_t k = 0; k < outcomes.size(); ++k) {
    text += separator + csv_field(outcomes.text(k));
  }
  return text + '\n';
}

std::string probability_lines(const Labels& predicted, const std::vector<double>& probabilities,
                              std::size_t per_row, char separator) {
  std::string text;
  for (std::size_t row = 0; row < predicted.size(); ++row) {
    text += csv_field(predicted.text(row));
    for (const double probability : std::span(probabilities).subspan(row * per_row, per_row)) {
      fmt::format_to(std::back_inserter(text), "{}{}", separator, probability);
    }
    text += '\n';
  }
  return text;
}

std::string value_header(const ModelParts& model, char separator) {
  if (model.functions.size() == 1) {
    return "f\n";
  }
  std::string text;
  for (const DecisionFunction& function : model.functions) {
    text +=
        csv_field(model.classes.text(function.negative) + " or " + model.classes.text(function.positive)) +
        separator;
  }
  text.back() = '\n';
  return text;
}

/// Each line after its row's id.
std::string with_ids(std::string_view lines, const std::vector<std::string>& ids, char separator) {
  std::string text;
  for (const std::string& id : ids) {
    const std::size_t length = lines.find('\n') + 1;
    text.append(csv_field(id)).append(1, separator).append(lines.substr(0, length));
    lines.remove_prefix(length);
  }
  return text;
}

class Predict : public Command {
 public:
  Options options() override {
    return joined(
        {{argument("MODEL", "A softmargin or LIBSVM model", model_), argument("DATA", kDataHelp, data_),
          output_option("Where to write one line for each row (default: standard output)", output_),
          flag("--decision-values", "Write f(x) instead of the label", decision_values_),
          flag("--probabilities", "Write CSV: the likeliest label, then the probability of each class",
               probabilities_)},
         reading_options(reading_),
         resource_options(resources_)});
  }

  ExitStatus run(Console& console) override {
    if (decision_values_ && probabilities_) {
      throw UsageError("--decision-values and --probabilities exclude each other");
    }
    prepare(resources_, reading_, console);
    if (output_.empty()) {
      output_ = console.json ? "/dev/null" : "-";
      if (console.json) {
        console.note("with --json, predictions are written only to a file named by -o");
      }
    }
    prepare_files({{model_, data_, reading_.labels_file}, {output_}}, console);

    const learn::Stopwatch whole;
    const Model model = read_model(model_);
    warn_if_unfinished(model, console);
    reading_.schema = model.parts().schema;
    Scores scores(model.parts());
    OutputFile output(output_);
    has_ids_ = collect_ids(reading_, ids_);
    separator_ = has_ids_ && format_for(output_) == DataFormat::tsv ? '\t' : ',';
    if (probabilities_) {
      model.probabilities_for({});  // refuses a model that has none
      header_ = probability_header(outcomes_of(model.parts()), separator_);
    } else if (has_ids_) {
      header_ = decision_values_ ? value_header(model.parts(), separator_) : "label\n";
    }
    header_.insert(0, has_ids_ ? std::string("id") + separator_ : "");
    read_batches(data_, reading_,
                 [&](const Dataset& batch) { predict(model, batch, scores, output, console); });
    const double read_seconds = whole.seconds() - predict_seconds_ - write_seconds_;
    const learn::Stopwatch committing;
    output.commit();
    write_seconds_ += committing.seconds();

    note_extra_features(model, columns_, console);
    scores.comment(console);
    const Json::Object seconds{
        {"read", read_seconds}, {"predict", predict_seconds_}, {"write", write_seconds_}};
    Json::Object report = scores.json();
    report.emplace_back("seconds", seconds);
    console.report(report, scores.text());
    return ExitStatus::done;
  }

 private:
  void predict(const Model& model, const Dataset& batch, Scores& scores, OutputFile& output,
               Console& console) {
    const ModelParts& parts = model.parts();
    const learn::Stopwatch predicting;
    const Labels outcomes = outcomes_of(parts);
    const bool writes_values = decision_values_ || is_regression(parts.type);
    std::vector<double> values;
    Labels predicted;
    if (probabilities_) {
      values = model.probabilities(batch.features(), resources_);
      predicted = learn::likeliest(values, outcomes);
    } else if (writes_values || parts.functions.size() == 1) {
      values = model.decision_values(batch.features(), resources_);
      predicted = model.labels_for(values);
    } else {
      predicted = model.predict(batch.features(), resources_);
    }
    scores.add(batch, predicted, values);
    columns_ = std::max(columns_, batch.features().columns());
    predict_seconds_ += predicting.seconds();

    const learn::Stopwatch writing;
    console.clear_progress();
    const bool as_table =
        has_ids_ || format_for(output_) == DataFormat::csv || format_for(output_) == DataFormat::tsv;
    const std::string lines =
        probabilities_  ? probability_lines(predicted, values, outcomes.size(), separator_)
        : writes_values ? value_lines(values, parts.functions.size(), has_ids_ ? separator_ : ' ')
                        : label_lines(predicted, outcomes, as_table);
    output.write(std::exchange(header_, {}));
    if (has_ids_) {
      output.write(with_ids(lines, std::exchange(ids_, {}), separator_));
    } else {
      output.write(lines);
    }
    write_seconds_ += writing.seconds();
  }

  std::string model_;
  std::string data_;
  std::string output_;
  bool decision_values_ = false;
  bool probabilities_ = false;
  Resources resources_;
  ReadOptions reading_;

  bool has_ids_ = false;
  char separator_ = ',';
  std::vector<std::string> ids_;  ///< of the batch in hand
  std::string header_;            ///< until it is written
  std::size_t columns_ = 0;
  double predict_seconds_ = 0;
  double write_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Command> predict_command() {
  return std::make_unique<Predict>();
}

}  // namespace softmargin::cli
