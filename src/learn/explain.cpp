#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "data/fingerprint.hpp"
#include "data/threads.hpp"
#include "learn/classes.hpp"
#include "learn/decision_values.hpp"
#include "learn/formulations.hpp"
#include "learn/report.hpp"

namespace softmargin {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

/// |w|^2, which is sum_k coefficient_k (f(x_k) - b) over the support vectors.
double quadratic_term(const DecisionFunction& function, std::span<const double> coefficients,
                      std::span<const double> values) {
  double sum = 0;
  if (function.weights.rows() > 0) {
    function.weights.for_each_value(0,
                                    [&](std::size_t /*column*/, double weight) { sum += weight * weight; });
    return sum;
  }
  for (std::size_t k = 0; k < coefficients.size(); ++k) {
    sum += coefficients[k] * (values[k] - function.bias);
  }
  return sum;
}

/// All that does not depend on the rows.
Report describe_model(const ModelParts& model, std::size_t index, double norm_squared) {
  const DecisionFunction& function = model.functions[index];
  Report report{.negative = function.negative,
                .positive = function.positive,
                .c = kUnknown,
                .weight_norm = std::sqrt(norm_squared),
                .margin = 1 / std::sqrt(norm_squared),
                .bias = function.bias,
                .bias_low = function.bias_low,
                .bias_high = function.bias_high,
                .dual_objective = kUnknown,
                .support_vectors = function.support.size(),
                .objective = kUnknown,
                .duality_gap = kUnknown};
  if (std::isnan(norm_squared)) {
    report.notes.emplace_back(
        "the kernel is indefinite and |w|^2 is negative, so the margin, the objective and the gap are not "
        "defined");
  }
  if (!model.provenance) {
    report.notes.emplace_back(
        "the model does not record its C or its training rows, so the objectives, the multipliers and which "
        "support vectors are bounded are unknown");
    return report;
  }
  const FunctionSummary& summary = model.provenance->summary.functions[index];
  report.c = summary.c;
  report.bounded_support_vectors = std::min(summary.bounded_support_vectors, report.support_vectors);
  report.free_support_vectors = report.support_vectors - *report.bounded_support_vectors;
  if (summary.status != Status::converged) {
    report.notes.push_back(
        fmt::format("the model is not the optimum for its C: {}", model.provenance->summary.message));
  }
  return report;
}

/// `margin` is y f. The allowances say how far from 1 it may be for the row to count as on the margin.
Regime regime_of(double margin, double allowance_below, double allowance_above) {
  if (margin <= 0) {
    return margin == 0 ? Regime::on_boundary : Regime::wrong_side;
  }
  if (margin < 1 - allowance_below) {
    return Regime::inside_margin;
  }
  return margin <= 1 + allowance_above ? Regime::on_margin : Regime::beyond_margin;
}

/// Slacks that agree to the margin's tolerance rank by row, so that rounding does not reorder them.
bool has_more_slack(const RowReport& a, const RowReport& b) {
  const double level_a = std::round(a.slack / kMarginTolerance);
  const double level_b = std::round(b.slack / kMarginTolerance);
  return level_a != level_b ? level_a > level_b : a.row < b.row;
}

void keep_most_slack(std::vector<RowReport>& heap, const RowReport& row, std::size_t count) {
  if (heap.size() < count || (count > 0 && has_more_slack(row, heap.front()))) {
    heap.push_back(row);
    std::push_heap(heap.begin(), heap.end(), has_more_slack);
  }
  if (heap.size() > count) {
    std::pop_heap(heap.begin(), heap.end(), has_more_slack);
    heap.pop_back();
  }
}

bool has_both_classes(const learn::Sample& sample) {
  return std::ranges::adjacent_find(sample.targets, std::not_equal_to<>()) != sample.targets.end();
}

/// `coefficients` are by row, or empty unless this is the training data.
void count_rows(Report& report, const ModelParts& model, std::size_t index, const learn::Sample& sample,
                std::span<const double> values, std::span<const double> coefficients,
                const ExplainOptions& options) {
  const std::vector<double>& signs = sample.targets;
  // At the optimum a row below its bound has no slack, and a support vector is not beyond the margin.
  // nu-SVC's tolerance holds before its values are multiplied by C.
  const bool is_optimal =
      report.is_training_data && model.provenance->summary.functions[index].status == Status::converged;
  const double unit = model.type == ModelType::nu_svc ? report.c : 1;
  const double leeway =
      std::max(kMarginTolerance, is_optimal ? 2 * unit * model.provenance->options.tolerance : 0);
  const std::array counts = {&report.beyond_margin, &report.on_margin, &report.inside_margin,
                             &report.on_boundary, &report.wrong_side};
  std::array<bool, 2> class_reaches_margin = {};
  for (std::size_t row = 0; row < signs.size(); ++row) {
    const double margin = signs[row] * values[row];
    const double multiplier = coefficients.empty() ? kUnknown : std::abs(coefficients[row]);
    const RowReport entry{
        sample.rows[row], values[row], std::max(0.0, 1 - margin), multiplier,
        regime_of(margin, multiplier < report.c * sample.weight(row) ? leeway : kMarginTolerance,
                  multiplier > 0 ? leeway : kMarginTolerance)};
    ++*counts[static_cast<std::size_t>(entry.regime)];
    report.total_slack += sample.weight(row) * entry.slack;
    report.errors += (values[row] >= 0) != (signs[row] > 0) ? 1 : 0;
    if (entry.regime > Regime::on_margin) {
      ++report.with_slack;
      keep_most_slack(report.most_slack, entry, options.most_slack);
    } else {
      class_reaches_margin[signs[row] > 0 ? 1 : 0] = true;
    }
    if (options.per_row) {
      report.per_row.push_back(entry);
    }
  }
  std::sort_heap(report.most_slack.begin(), report.most_slack.end(), has_more_slack);

  report.margin_swallows_data = report.is_training_data && has_both_classes(sample) &&
                                !(class_reaches_margin[0] && class_reaches_margin[1]);
  if (report.margin_swallows_data) {
    report.notes.push_back(fmt::format(
        "the margin has swallowed the data: no row of class '{}' reaches it, so C is probably too small",
        model.classes.text(class_reaches_margin[1] ? report.negative : report.positive)));
  }
}

}  // namespace

namespace learn {

std::vector<double> coefficients_by_row(const ModelParts& model, const DecisionFunction& function,
                                        const Sample& sample) {
  return spread_over(sample, function.coefficients,
                     [&](std::size_t k) { return model.provenance->support_rows[function.support[k]]; });
}

Report make_report(const ModelParts& model, std::size_t index, const Sample& sample,
                   std::span<const double> values, bool is_training_data, const ExplainOptions& options,
                   std::span<const double> support_values) {
  const DecisionFunction& function = model.functions[index];
  const auto coefficients =
      is_training_data ? coefficients_by_row(model, function, sample) : std::vector<double>();
  const double quadratic = is_training_data ? quadratic_term(function, coefficients, values)
                                            : quadratic_term(function, function.coefficients, support_values);
  const double norm_squared = squared_norm(model.kernel, quadratic);
  Report report = describe_model(model, index, norm_squared);
  report.is_training_data = is_training_data;
  report.rows = sample.size();
  count_rows(report, model, index, sample, values, coefficients, options);
  if (!model.provenance) {
    return report;
  }

  const BiasForm form = model.provenance->options.bias;
  report.dual_objective = 0 - primal_objective(report.c, form, quadratic, function.bias, 0);
  for (const double beta : function.coefficients) {
    report.dual_objective += std::abs(beta);
  }
  if (is_training_data) {
    report.objective = primal_objective(report.c, form, norm_squared, function.bias, report.total_slack);
    report.duality_gap = report.objective - report.dual_objective;
  } else {
    report.notes.emplace_back(
        "these are not the training rows, in their order: they have no multipliers, and their slack gives no "
        "objective or gap");
  }
  return report;
}

}  // namespace learn

std::string_view regime_name(Regime regime) {
  constexpr std::array kNames = {"beyond_margin", "on_margin", "inside_margin", "on_boundary", "wrong_side"};
  return kNames.at(static_cast<std::size_t>(regime));
}

std::vector<Report> explain_pairs(const Model& model, const Dataset& data, const ExplainOptions& options) {
  const ModelParts& parts = model.parts();
  if (!is_classifier(parts.type)) {
    throw InvalidArgument(
        "only classifiers can be explained: regression and one-class have no margin between classes");
  }
  if (data.rows() == 0) {
    throw InvalidArgument("the data has no rows");
  }
  const bool is_precomputed = parts.kernel.type == KernelType::precomputed;
  return with_threads(options.resources.threads, [&] {
    const auto class_weights =
        parts.provenance ? parts.provenance->class_weights : std::vector<double>(parts.classes.size(), 1);
    const learn::ClassRows sorted(learn::weighty_rows(data),
                                  learn::classes_of_rows(data.labels(), parts.classes), data.weights(),
                                  class_weights);
    const bool is_training_data = parts.provenance && parts.provenance->summary.rows == data.rows() &&
                                  parts.provenance->data_fingerprint == fingerprint(data);
    if (is_precomputed && !is_training_data) {
      throw InvalidArgument(
          "a model with a precomputed kernel can be explained only on its training data, which holds |w|");
    }
    const Matrix scaled = parts.scaling.apply(data.features());
    std::vector<Report> reports;
    for (const DecisionFunction& function : parts.functions) {
      const auto evaluate = [&](const Matrix& all, const std::vector<std::size_t>& rows) {
        return learn::decision_values(parts, {&function, 1}, rows.size() == all.rows() ? all : all.take(rows),
                                      options.resources, 0);
      };
      const learn::Sample sample = sorted.pair(function.negative, function.positive);
      const auto support_values =
          is_training_data
              ? std::vector<double>()
              : evaluate(parts.support_vectors, {function.support.begin(), function.support.end()});
      reports.push_back(learn::make_report(parts, reports.size(), sample, evaluate(scaled, sample.rows),
                                           is_training_data, options, support_values));
    }
    return reports;
  });
}

Report explain(const Model& model, const Dataset& data, const ExplainOptions& options) {
  if (const std::size_t classes = model.parts().classes.size(); classes > 2) {
    throw InvalidArgument(
        fmt::format("a model of {} classes has a report for each pair: use explain_pairs", classes));
  }
  return std::move(explain_pairs(model, data, options).front());
}

}  // namespace softmargin
