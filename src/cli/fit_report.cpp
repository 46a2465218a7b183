#include "cli/fit_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/formatting.hpp"
#include "data/column_statistics.hpp"
#include "data/parameters.hpp"
#include "io/describe.hpp"
#include "io/names.hpp"
#include "io/text.hpp"

namespace softmargin::cli {
namespace {

// An array over the features or, where that would be huge, an object from a file's index to its weight.
Json weights_json(const ModelParts& parts, const Matrix& weights, std::size_t row) {
  constexpr std::size_t kLongestArray = std::size_t{1} << 22U;
  if (parts.features > kLongestArray / weights.rows()) {
    Json::Object members;
    weights.for_each_value(row, [&](std::size_t column, double weight) {
      members.emplace_back(std::to_string(column + parts.schema.index_base), weight);
    });
    return members;
  }
  Json::Array items(parts.features, 0.0);
  weights.for_each_value(row, [&](std::size_t column, double weight) { items[column] = weight; });
  return items;
}

// The value for a lone function, or an array with one for each pair of classes.
template <class Value>
Json per_function(const ModelParts& parts, const Value& value) {
  Json::Array items;
  for (std::size_t k = 0; k < parts.functions.size(); ++k) {
    items.push_back(value(k));
  }
  return items.size() == 1 ? std::move(items[0]) : Json(std::move(items));
}

std::string classes_text(const Labels& classes) {
  if (classes.size() == 2) {
    return fmt::format(", classes {} and {}", classes.text(0), classes.text(1));
  }
  return classes.size() == 0 ? "" : fmt::format(", {} classes", classes.size());
}

std::string figure(double value, int digits = 9) {
  return number_text(value, digits, "not defined");
}

std::string kernel_text(const Kernel& kernel) {
  std::string text(name_of(kernel.type));
  if (has_gamma(kernel.type)) {
    text += fmt::format(", gamma {:.6g}", kernel.gamma);
  }
  if (has_coef0(kernel.type)) {
    text += fmt::format(", coef0 {:.6g}", kernel.coef0);
  }
  return kernel.type == KernelType::poly ? fmt::format("{}, degree {}", text, kernel.degree) : text;
}

}  // namespace

Json::Object fit_json(const Fit& fit, double read_seconds, double write_seconds) {
  const auto& [model, summary] = fit;
  const ModelParts& parts = model.parts();
  const bool linear = parts.kernel.type == KernelType::linear;
  const Matrix weights = linear ? model.weights() : Matrix();
  const TrainOptions& options = parts.provenance->options;
  Json::Object report = describe(summary);
  append(report,
         {{"device_reason", summary.device_reason},
          {"classes", describe(parts.classes)},
          {"type", name_of(parts.type)},
          {"c", has_c(parts.type) ? Json(options.c) : Json()},
          {"nu", has_nu(parts.type) ? Json(options.nu) : Json()},
          {"epsilon", is_regression(parts.type) ? Json(summary.functions[0].epsilon) : Json()},
          {"kernel", name_of(parts.kernel.type)},
          {"gamma", has_gamma(parts.kernel.type) ? Json(parts.kernel.gamma) : Json()},
          {"bias", per_function(parts, [&](std::size_t k) { return parts.functions[k].bias; })},
          {"weights",
           linear ? per_function(parts, [&](std::size_t k) { return weights_json(parts, weights, k); })
                  : Json()},
          {"probability", parts.calibration.has_value()},
          {"noise_scale",
           parts.calibration && is_regression(parts.type) ? Json(parts.calibration->noise_scale) : Json()},
          {"seconds", Json::Object{{"read", read_seconds},
                                   {"device_start", summary.device_start_seconds},
                                   {"fit", summary.fit_seconds},
                                   {"write", write_seconds}}}});
  return report;
}

std::string fit_text(const Fit& fit) {
  const auto& [model, summary] = fit;
  const ModelParts& parts = model.parts();
  std::string text;
  const auto line = [&](std::string_view name, std::string_view value) {
    text += fmt::format("{:<17}{}\n", name, value);
  };
  line("status", name_of(summary.status));
  line("device", summary.device_reason.empty()
                     ? summary.device
                     : fmt::format("{} ({})", summary.device, summary.device_reason));
  line("data",
       fmt::format("{} rows, {} features{}", summary.rows, summary.features, classes_text(parts.classes)));
  if (parts.type != ModelType::c_svc) {
    line("type", name_of(parts.type));
  }
  line("kernel", kernel_text(parts.kernel));
  line("support vectors", std::to_string(summary.support_vectors));
  line("dual objective", figure(summary.dual_objective));
  line("primal objective", figure(summary.primal_objective));
  line("KKT violation", figure(summary.kkt_violation, 3));
  if (parts.functions.size() == 1) {
    line("bias", figure(parts.functions.front().bias));
  }
  if (is_regression(parts.type)) {
    line("epsilon", figure(summary.functions[0].epsilon));
    if (parts.calibration) {
      line("noise scale", figure(parts.calibration->noise_scale));
    }
  }
  line("fit", fmt::format("{:.3f} s, {} rounds", summary.fit_seconds, summary.work.rounds));
  return text;
}

ExitStatus exit_status_of(Status status) {
  if (status == Status::interrupted) {
    return ExitStatus::interrupted;
  }
  return status == Status::converged ? ExitStatus::done : ExitStatus::not_converged;
}

void save_model(const Fit& fit, const std::string& path, Console& console) {
  console.clear_progress();
  if (path.empty()) {
    console.note("the model was not saved; name a file with -o");
  } else if (std::error_code error;
             fit.summary.status == Status::interrupted && std::filesystem::is_regular_file(path, error)) {
    console.warning(fmt::format("{} is left as it was", path));
  } else {
    write_model(fit.model, path);
  }
}

void warn_if_unfinished(const Model& model, Console& console) {
  if (const auto& provenance = model.parts().provenance;
      provenance && provenance->summary.status != Status::converged) {
    console.warning("the model has not converged: " + provenance->summary.message);
  }
}

void note_unlike_scales(const Dataset& data, const TrainOptions& options, Console& console) {
  constexpr double kSwampingRatio = 30;  // the widest column then counts 900 times in a squared distance
  const std::vector<std::string>& names = data.schema().column_names;
  if (names.empty() || options.scale != ScaleMethod::none || options.kernel == KernelType::precomputed) {
    return;
  }
  std::vector<ColumnStatistics> columns = varying_columns(data.features(), Peers());
  if (columns.empty()) {
    return;
  }
  std::ranges::sort(columns, {}, &ColumnStatistics::deviation);
  const double ratio = columns.back().deviation / columns[(columns.size() - 1) / 2].deviation;
  if (ratio > kSwampingRatio) {
    console.note(
        fmt::format("{} varies {:.0f} times as much as the median feature, and may swamp it; "
                    "--scale standard evens them out",
                    excerpt(names[columns.back().column]), ratio));
  }
}

void note_extra_features(const Model& model, std::size_t columns, Console& console) {
  if (const ModelParts& parts = model.parts();
      columns > parts.features && parts.kernel.type != KernelType::precomputed) {
    console.note(
        fmt::format("the data has {} features and the model {}; the extra ones {}", columns, parts.features,
                    parts.kernel.type == KernelType::rbf ? "count in the RBF distance" : "have no effect"));
  }
}

}  // namespace softmargin::cli
