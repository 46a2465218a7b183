#include "io/native_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "io/describe.hpp"
#include "io/matrix_builder.hpp"
#include "io/names.hpp"
#include "io/tensor_file.hpp"

// Readers ignore keys and arrays that they do not know, and refuse a "type" that they do not know. So a file
// needs a higher version only if it holds something that an older reader must not ignore.
// Whatever grows with the rows, the features or the pairs of classes is an array, not JSON.

namespace softmargin {
namespace {

constexpr TensorFormat kModelFormat{"softmargin-model", 1};

int small_count(const Json& json) {
  if (json.count() > static_cast<std::uint64_t>(std::numeric_limits<int>::max())) {
    throw InvalidArgument(fmt::format("{} is too large", json.count()));
  }
  return static_cast<int>(json.count());
}

bool is_true(const Json& json) {
  if (!std::holds_alternative<bool>(json.value())) {
    throw InvalidArgument("expected true or false");
  }
  return std::get<bool>(json.value());
}

std::vector<std::string> texts(const Json& json) {
  std::vector<std::string> all;
  for (const Json& item : json.items()) {
    all.push_back(item.text());
  }
  return all;
}

TrainOptions options_from(const Json& json) {
  TrainOptions options{.type = named<ModelType>(json["type"].text()),
                       .c = json["c"].number(),
                       .nu = json["nu"].number(),
                       .epsilon = json["epsilon"].number(),
                       .kernel = named<KernelType>(json["kernel"].text()),
                       .degree = small_count(json["degree"]),
                       .coef0 = json["coef0"].number(),
                       .bias = named<BiasForm>(json["bias"].text()),
                       .scale = named<ScaleMethod>(json["scale"].text()),
                       .balanced = is_true(json["balanced"]),
                       .probability = is_true(json["probability"]),
                       .tolerance = json["tolerance"].number(),
                       .seed = json["seed"].count()};
  if (const auto* rule = std::get_if<std::string>(&json["gamma"].value())) {
    options.gamma = named<GammaRule>(*rule);
  } else {
    options.gamma = json["gamma"].number();
  }
  for (const Json& item : json["class_weights"].items()) {
    options.class_weights.push_back({item["label"].text(), item["weight"].number()});
  }
  return options;
}

Summary summary_from(const Json& json) {
  const auto work = [&](std::string_view key) {
    return static_cast<std::int64_t>(json["work"][key].count());
  };
  return {.status = named<Status>(json["status"].text()),
          .message = json["message"].text(),
          .device = json["device"].text(),
          .rows = json["rows"].count(),
          .features = json["features"].count(),
          .support_vectors = json["support_vectors"].count(),
          .dual_objective = json["dual_objective"].number(),
          .primal_objective = json["primal_objective"].number(),
          .kkt_violation = json["kkt_violation"].number(),
          .work = {work("kernel_values"), work("rounds"), work("smo_steps")}};
}

// A row for each function, with the members of FunctionSummary in their order.
constexpr std::size_t kSummaryColumns = 7;

std::vector<double> table_of(const std::vector<FunctionSummary>& summaries) {
  std::vector<double> values;
  for (const auto& [status, bounded, steps, objective, violation, c, epsilon] : summaries) {
    values.insert(values.end(), {static_cast<double>(status), static_cast<double>(bounded),
                                 static_cast<double>(steps), objective, violation, c, epsilon});
  }
  return values;
}

std::vector<FunctionSummary> summaries_from(std::span<const double> values) {
  const auto whole = [](double value, double most) {
    if (!(value >= 0 && value <= most)) {
      throw InvalidArgument("the summary of a decision function is out of range");
    }
    return static_cast<std::int64_t>(value);
  };
  constexpr double kMostCounted = 0x1p62;
  std::vector<FunctionSummary> summaries;
  for (; values.size() >= kSummaryColumns; values = values.subspan(kSummaryColumns)) {
    summaries.push_back({static_cast<Status>(whole(values[0], static_cast<double>(Status::interrupted))),
                         static_cast<std::size_t>(whole(values[1], kMostCounted)),
                         whole(values[2], kMostCounted), values[3], values[4], values[5], values[6]});
  }
  return summaries;
}

void add_calibration(TensorWriter& file, const Calibration& calibration) {
  std::vector<double> sigmoids;
  for (const auto& [a, b] : calibration.sigmoids) {
    sigmoids.insert(sigmoids.end(), {a, b});
  }
  file.add("calibration.sigmoids", sigmoids);
  file.add("calibration.density_marks", calibration.density_marks);
}

Calibration calibration_from(const Json& json, const TensorReader& file) {
  Calibration calibration{{}, json["noise_scale"].number(), file.reals("calibration.density_marks")};
  const std::vector<double> sigmoids = file.reals("calibration.sigmoids");
  for (std::size_t k = 0; k + 1 < sigmoids.size(); k += 2) {
    calibration.sigmoids.push_back({sigmoids[k], sigmoids[k + 1]});
  }
  return calibration;
}

Provenance provenance_from(const Json& json, const TensorReader& file) {
  Provenance provenance{options_from(json["options"]), summary_from(json["summary"]),
                        file.integers("support_rows"), 0, file.reals("class_weights")};
  provenance.summary.functions = summaries_from(file.reals("functions.summaries"));
  const std::string& digits = json["data_fingerprint"].text();
  if (std::from_chars(digits.data(), digits.data() + digits.size(), provenance.data_fingerprint, 16).ec !=
      std::errc()) {
    throw InvalidArgument("the data fingerprint is not hexadecimal");
  }
  return provenance;
}

// Function k owns positions offsets[k] to offsets[k + 1] of `support` and `coefficients`.
struct FunctionArrays {
  std::vector<std::int64_t> negative, positive, offsets, support;
  std::vector<double> coefficients, bias, bias_low, bias_high;

  template <class Visit>
  void for_each(const Visit& visit) {
    visit("functions.negative", negative);
    visit("functions.positive", positive);
    visit("functions.offsets", offsets);
    visit("functions.support", support);
    visit("functions.coefficients", coefficients);
    visit("functions.bias", bias);
    visit("functions.bias_low", bias_low);
    visit("functions.bias_high", bias_high);
  }
};

void add_functions(TensorWriter& file, const std::vector<DecisionFunction>& functions) {
  FunctionArrays all{.offsets = {0}};
  std::vector<Matrix> weights;
  for (const DecisionFunction& function : functions) {
    all.negative.push_back(static_cast<std::int64_t>(function.negative));
    all.positive.push_back(static_cast<std::int64_t>(function.positive));
    all.support.insert(all.support.end(), function.support.begin(), function.support.end());
    all.coefficients.insert(all.coefficients.end(), function.coefficients.begin(),
                            function.coefficients.end());
    all.offsets.push_back(std::ssize(all.support));
    all.bias.push_back(function.bias);
    all.bias_low.push_back(function.bias_low);
    all.bias_high.push_back(function.bias_high);
    if (function.weights.rows() > 0) {
      weights.push_back(function.weights);
    }
  }
  all.for_each([&](const char* name, const auto& values) { file.add(name, values); });
  if (!weights.empty()) {
    file.add("functions.weights", stack(std::move(weights)));
  }
}

std::vector<DecisionFunction> functions_from(const TensorReader& file) {
  FunctionArrays all;
  all.for_each([&]<class Value>(const char* name, std::vector<Value>& values) {
    if constexpr (std::same_as<Value, double>) {
      values = file.reals(name);
    } else {
      values = file.integers(name);
    }
  });
  const std::size_t count = all.bias.size();
  if (all.negative.size() != count || all.positive.size() != count || all.bias_low.size() != count ||
      all.bias_high.size() != count || all.offsets.size() != count + 1 || all.offsets.front() != 0 ||
      !std::is_sorted(all.offsets.begin(), all.offsets.end()) ||
      all.offsets.back() != std::ssize(all.support) || all.coefficients.size() != all.support.size()) {
    throw InvalidArgument("the arrays of the decision functions do not fit together");
  }
  const bool linear = file.has_matrix("functions.weights");
  const Matrix weights = linear ? file.matrix("functions.weights") : Matrix();
  std::vector<DecisionFunction> functions;
  functions.reserve(count);
  for (std::size_t k = 0; k < count; ++k) {
    const auto own = [&](const auto& values) {
      return std::vector(values.begin() + all.offsets[k], values.begin() + all.offsets[k + 1]);
    };
    functions.push_back({static_cast<std::size_t>(all.negative[k]), static_cast<std::size_t>(all.positive[k]),
                         own(all.support), own(all.coefficients), all.bias[k], all.bias_low[k],
                         all.bias_high[k], linear ? weights.take({&k, 1}) : Matrix()});
  }
  return functions;
}

Json::Array inputs_json(const std::vector<InputColumn>& inputs) {
  Json::Array items;
  for (const auto& [name, categories, fill] : inputs) {
    items.emplace_back(
        Json::Object{{"name", name}, {"categories", Json::array_of(categories)}, {"fill", fill}});
  }
  return items;
}

std::vector<InputColumn> inputs_from(const Json& json) {
  std::vector<InputColumn> inputs;
  for (const Json& item : json.items()) {
    const double fill = item["fill"].number();
    inputs.push_back({item["name"].text(), texts(item["categories"]),
                      std::isnan(fill) ? std::nullopt : std::optional(fill)});
  }
  return inputs;
}

}  // namespace

std::string encode_native(const ModelParts& parts) {
  const auto& [type, gamma, coef0, degree] = parts.kernel;
  Json::Object description{
      {"type", name_of(parts.type)},
      {"kernel",
       Json::Object{{"type", name_of(type)}, {"gamma", gamma}, {"coef0", coef0}, {"degree", degree}}},
      {"features", parts.features},
      {"index_base", parts.schema.index_base},
      {"column_names", Json::array_of(parts.schema.column_names)},
      {"class_words", Json::array_of(parts.classes.words)},
      {"scale", name_of(parts.scaling.method)}};
  if (const Schema& schema = parts.schema; !schema.column_roles.empty()) {
    description.emplace_back("table", Json::Object{{"label", schema.label_name},
                                                   {"weight", schema.weight_name},
                                                   {"roles", schema.column_roles}});
  }
  if (!parts.schema.inputs.empty()) {
    description.emplace_back("inputs", inputs_json(parts.schema.inputs));
  }
  TensorWriter file;
  file.add("classes", parts.classes.values);
  file.add("support_vectors", parts.support_vectors);
  add_functions(file, parts.functions);
  file.add("weightless_classes", parts.weightless_classes);
  if (const auto& calibration = parts.calibration) {
    add_calibration(file, *calibration);
    description.emplace_back("calibration", Json::Object{{"noise_scale", calibration->noise_scale}});
  }
  if (parts.scaling.method != ScaleMethod::none) {
    file.add("scaling.columns", parts.scaling.columns);
    file.add("scaling.shifts", parts.scaling.shifts);
    file.add("scaling.factors", parts.scaling.factors);
  }
  if (const auto& provenance = parts.provenance) {
    file.add("support_rows", provenance->support_rows);
    file.add("class_weights", provenance->class_weights);
    file.add("functions.summaries", table_of(provenance->summary.functions));
    description.emplace_back(
        "training", Json::Object{{"options", describe(provenance->options)},
                                 {"summary", describe(provenance->summary)},
                                 {"data_fingerprint", fmt::format("{:016x}", provenance->data_fingerprint)}});
  }
  return file.finish(kModelFormat, std::move(description));
}

ModelParts decode_native(std::string_view bytes) {
  const TensorReader file(bytes, kModelFormat);
  const Json& json = file.description();
  if (!std::ranges::contains(names_of(ModelType{}), json["type"].text())) {
    throw InvalidArgument(
        fmt::format("a model of type {} needs a newer softmargin", excerpt(json["type"].text())));
  }
  const Json& kernel = json["kernel"];
  ModelParts parts{.type = named<ModelType>(json["type"].text()),
                   .kernel = {named<KernelType>(kernel["type"].text()), kernel["gamma"].number(),
                              kernel["coef0"].number(), small_count(kernel["degree"])},
                   .classes = {file.reals("classes"), texts(json["class_words"])},
                   .schema = {small_count(json["index_base"]), texts(json["column_names"])},
                   .features = json["features"].count(),
                   .support_vectors = file.matrix("support_vectors"),
                   .functions = functions_from(file),
                   .weightless_classes = file.integers("weightless_classes")};
  if (const Json* calibration = json.find("calibration")) {
    parts.calibration = calibration_from(*calibration, file);
  }
  if (const auto method = named<ScaleMethod>(json["scale"].text()); method != ScaleMethod::none) {
    parts.scaling = {method, parts.features, file.integers("scaling.columns"), file.reals("scaling.shifts"),
                     file.reals("scaling.factors")};
  }
  if (const Json* table = json.find("table")) {
    parts.schema.label_name = (*table)["label"].text();
    parts.schema.weight_name = (*table)["weight"].text();
    parts.schema.column_roles = (*table)["roles"].text();
  }
  if (const Json* inputs = json.find("inputs")) {
    parts.schema.inputs = inputs_from(*inputs);
  }
  if (const Json* training = json.find("training")) {
    parts.provenance = provenance_from(*training, file);
  }
  return parts;
}

}  // namespace softmargin
