#include "io/describe.hpp"

#include <cmath>

#include "io/names.hpp"

namespace softmargin {

Json::Object describe(const TrainOptions& options) {
  const auto* rule = std::get_if<GammaRule>(&options.gamma);
  Json::Array class_weights;
  for (const auto& [label, weight] : options.class_weights) {
    class_weights.emplace_back(Json::Object{{"label", label}, {"weight", weight}});
  }
  return {{"type", name_of(options.type)},
          {"c", options.c},
          {"nu", options.nu},
          {"epsilon", options.epsilon},
          {"kernel", name_of(options.kernel)},
          {"gamma", rule != nullptr ? Json(name_of(*rule)) : Json(std::get<double>(options.gamma))},
          {"degree", options.degree},
          {"coef0", options.coef0},
          {"bias", name_of(options.bias)},
          {"scale", name_of(options.scale)},
          {"class_weights", std::move(class_weights)},
          {"balanced", options.balanced},
          {"probability", options.probability},
          {"tolerance", options.tolerance},
          {"seed", options.seed}};
}

Json::Object describe(const Work& work) {
  return {{"kernel_values", work.kernel_values}, {"rounds", work.rounds}, {"smo_steps", work.smo_steps}};
}

Json::Object describe(const Summary& summary) {
  return {{"status", name_of(summary.status)},
          {"message", summary.message},
          {"device", summary.device},
          {"rows", summary.rows},
          {"features", summary.features},
          {"support_vectors", summary.support_vectors},
          {"dual_objective", summary.dual_objective},
          {"primal_objective", summary.primal_objective},
          {"kkt_violation", summary.kkt_violation},
          {"work", describe(summary.work)}};
}

Json::Object describe(const Report& report) {
  return {{"c", report.c},
          {"rows", report.rows},
          {"training_data", report.is_training_data},
          {"margin", report.margin},
          {"weight_norm", report.weight_norm},
          {"total_slack", report.total_slack},
          {"objective", report.objective},
          {"dual_objective", report.dual_objective},
          {"duality_gap", report.duality_gap},
          {"beyond_margin", report.beyond_margin},
          {"on_margin", report.on_margin},
          {"inside_margin", report.inside_margin},
          {"on_boundary", report.on_boundary},
          {"wrong_side", report.wrong_side},
          {"with_slack", report.with_slack},
          {"errors", report.errors},
          {"support_vectors", report.support_vectors},
          {"free_support_vectors", report.free_support_vectors},
          {"bounded_support_vectors", report.bounded_support_vectors},
          {"bias", report.bias},
          {"bias_interval", Json::Array{report.bias_low, report.bias_high}},
          {"margin_swallows_data", report.margin_swallows_data},
          {"notes", Json::array_of(report.notes)}};
}

Json::Object describe(const GridPoint& point) {
  return {{"c", point.c},
          {"gamma", point.gamma},
          {"score", point.score},
          {"deviation", point.deviation},
          {"fold_scores", Json::array_of(point.fold_scores)},
          {"status", name_of(point.status)}};
}

Json::Array describe(const Labels& classes) {
  Json::Array items;
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const double value = classes.values[k];
    const bool whole = value == std::floor(value) && std::abs(value) < 0x1p53;
    items.push_back(!classes.words.empty() ? Json(classes.text(k))
                    : whole                ? Json(static_cast<std::int64_t>(value))
                                           : Json(value));
  }
  return items;
}

}  // namespace softmargin
