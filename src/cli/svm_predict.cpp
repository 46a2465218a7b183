#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "cli/fit_report.hpp"
#include "cli/options.hpp"
#include "cli/svm_command.hpp"
#include "data/threads.hpp"
#include "io/libsvm_model.hpp"
#include "io/output_file.hpp"
#include "learn/probability.hpp"

namespace softmargin::cli {
namespace {

// The same model with its classes renamed 0, 1, ... in the order of the list. It then settles ties, and
// couples the pairs' probabilities, in LIBSVM's order.
Model renumbered(const ListedModel& listed) {
  const ModelParts& sorted = listed.model.parts();
  ModelParts parts = sorted;
  std::ranges::iota(parts.classes.values, 0);
  const std::vector<ListedPair> pairs = listed_pairs(sorted, listed.order);
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    const auto [first, second, index, sign] = pairs[k];
    const DecisionFunction& given = sorted.functions[index];
    DecisionFunction& function = parts.functions[k] = {first, second, given.support, given.coefficients};
    for (double& coefficient : function.coefficients) {
      coefficient *= -sign;
    }
    function.bias = function.bias_low = function.bias_high = -sign * given.bias;
    if (sorted.calibration) {
      const auto [a, b] = sorted.calibration->sigmoids[index];
      parts.calibration->sigmoids[k] = {a, -sign * b};
    }
  }
  return Model(std::move(parts));
}

// To LIBSVM, 0 is an index like any other, even if no support vector has it. This gives a model that column.
Model with_index_zero(ModelParts parts) {
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  for (std::size_t row = 0; row < parts.support_vectors.rows(); ++row) {
    parts.support_vectors.for_each_value(row, [&](std::size_t column, double value) {
      if (value != 0) {
        indices.push_back(static_cast<std::int64_t>(column) + 1);
        values.push_back(value);
      }
    });
    offsets.push_back(std::ssize(values));
  }
  parts.schema = {.index_base = 0, .width = ++parts.features};
  parts.support_vectors =
      Matrix::sparse(parts.features, std::move(offsets), std::move(indices), std::move(values));
  for (DecisionFunction& function : parts.functions) {
    function.weights = {};
  }
  return Model(std::move(parts));
}

struct Predictions {
  Labels labels;
  std::vector<double> probabilities;  // [rows][columns], if they are wanted
};

class Predictor {
 public:
  Predictor(const ListedModel& listed, bool wants_probabilities)
      : model_(listed.model),
        classes_(model_.parts().classes),
        columns_(listed.order),
        has_columns_(wants_probabilities && !is_regression(model_.parts().type)) {
    if (columns_.empty()) {
      columns_ = {1, 0};
    } else if (!std::is_sorted(columns_.begin(), columns_.end())) {
      model_ = renumbered(listed);
      for (std::size_t k = 0; k < columns_.size(); ++k) {
        classes_.values[k] = listed.model.parts().classes.values[std::exchange(columns_[k], k)];
      }
    }
  }

  std::string heading() const {
    if (!has_columns_ || classes_.size() == 0) {
      return has_columns_ ? "label normal outlier\n" : "";
    }
    std::string text = "labels";
    for (const std::size_t k : columns_) {
      text += ' ' + label_text(classes_, k);
    }
    return text + '\n';
  }

  Predictions predict(const Dataset& batch, const Resources& resources) {
    if (batch.schema().index_base < model_.parts().schema.index_base) {
      model_ = with_index_zero(model_.parts());
    }
    return classes_.size() > 0 ? classify(batch.features(), resources)
                               : evaluate(batch.features(), resources);
  }

  std::string lines(const Predictions& predictions) const {
    const auto& [labels, probabilities] = predictions;
    const std::size_t width = probabilities.size() / labels.size();
    std::string text;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      text += label_text(labels, row);
      for (std::size_t k = 0; has_columns_ && k < columns_.size(); ++k) {
        fmt::format_to(std::back_inserter(text), " {:g}", probabilities[row * width + columns_[k]]);
      }
      text += '\n';
    }
    return text;
  }

 private:
  static std::string label_text(const Labels& labels, std::size_t k) {
    return labels.words.empty() ? fmt::format("{:.17g}", labels.values[k] + 0.0) : labels.text(k);
  }

  Predictions classify(const Matrix& rows, const Resources& resources) const {
    if (!has_columns_) {
      const std::vector<double>& own = model_.parts().classes.values;
      Labels labels = model_.predict(rows, resources);
      for (double& label : labels.values) {
        label = classes_.values[std::lower_bound(own.begin(), own.end(), label) - own.begin()];
      }
      return {std::move(labels)};
    }
    std::vector<double> probabilities = model_.probabilities(rows, resources);
    return {learn::likeliest(probabilities, classes_), std::move(probabilities)};
  }

  // Regression, or one-class, for which LIBSVM counts f = 0 as an outlier.
  Predictions evaluate(const Matrix& rows, const Resources& resources) const {
    Predictions result{{model_.decision_values(rows, resources)}};
    std::vector<double>& values = result.labels.values;
    if (has_columns_) {
      result.probabilities = model_.probabilities_for(values);
    }
    if (model_.parts().type == ModelType::one_class) {
      std::transform(values.begin(), values.end(), values.begin(), [](double f) { return f > 0 ? 1 : -1; });
    }
    return result;
  }

  Model model_;
  Labels classes_;                    // the user's label for each class of `model_`
  std::vector<std::size_t> columns_;  // of Model::probabilities, in the order in which they are written
  bool has_columns_;
};

class SvmPredict : public SvmCommand {
 public:
  Options svm_options() override {
    return joined(
        {{binary_option("-b", "Also write probabilities (default 0)", wants_probabilities_),
          flag("-q", "Print nothing", quiet_)},
         resource_options(resources_),
         {argument("DATA", kDataHelp, data_), argument("MODEL", "A LIBSVM or softmargin model", model_),
          argument("OUTPUT", "Where to write one line for each row", output_)}});
  }

  ExitStatus run(Console& console) override {
    console.quiet = quiet_;
    prepare(resources_, reading_, console);
    prepare_files({{model_, data_}, {output_}}, console);
    const ListedModel listed = with_threads(resources_.threads, [&] { return read_listed_model(model_); });
    const ModelParts& parts = listed.model.parts();
    warn_if_unfinished(listed.model, console);
    if (wants_probabilities_ && !parts.calibration) {
      throw InvalidArgument(fmt::format("{} has no probabilities; train it with -b 1", model_));
    }
    reading_.schema = parts.schema;
    if (!parts.provenance && parts.scaling.method == ScaleMethod::none) {
      reading_.index_base = 0;
    }

    Predictor predictor(listed, wants_probabilities_);
    OutputFile output(output_);
    output.write(predictor.heading());
    SvmScore score;
    read_batches(data_, reading_, [&](const Dataset& batch) {
      const Predictions predictions = predictor.predict(batch, resources_);
      score.add(batch.labels(), predictions.labels);
      console.clear_progress();
      output.write(predictor.lines(predictions));
    });
    output.commit();
    console.report({}, quiet_ ? "" : report(parts, score));
    return ExitStatus::done;
  }

 private:
  std::string report(const ModelParts& parts, const SvmScore& score) const {
    std::string text;
    if (parts.calibration && !wants_probabilities_) {
      text = "Model supports probability estimates, but disabled in prediction.\n";
    } else if (parts.calibration && is_regression(parts.type)) {
      text = fmt::format("{}{:g}\n", kNoiseHeading, parts.calibration->noise_scale);
    }
    return text + (is_regression(parts.type)
                       ? fmt::format("Mean squared error = {:g} (regression)\n"
                                     "Squared correlation coefficient = {:g} (regression)\n",
                                     score.errors.mean_squared_error(), score.errors.squared_correlation())
                       : fmt::format("Accuracy = {:g}% ({}/{}) (classification)\n", score.percent(),
                                     score.correct, score.rows));
  }

  std::string data_;
  std::string model_;
  std::string output_;
  bool wants_probabilities_ = false;
  bool quiet_ = false;
  Resources resources_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> svm_predict_command() {
  return std::make_unique<SvmPredict>();
}

}  // namespace softmargin::cli
