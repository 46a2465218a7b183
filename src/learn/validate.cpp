#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <softmargin/softmargin.hpp>

#include "learn/tables.hpp"
#include "reference/reference.hpp"

namespace softmargin {
namespace {

// At the default tolerance, a dual objective is this close to the optimum, in proportion.
constexpr double kObjectiveTolerance = 1e-5;

std::vector<std::string> devices_to_check(const std::string& wanted, Validation& validation) {
  if (wanted != "auto") {
    return {wanted};
  }
  std::vector<std::string> names;
  for (const DeviceInfo& device : list_devices()) {
    if (device.usable) {
      names.push_back(device.name);
    } else {
      validation.skipped.push_back(fmt::format("{}: {}", device.name, device.detail));
    }
  }
  return names;
}

/// The tables are linear and tiny, so they leave most of a device's code unused. These fits do not.
void check_kernels(const Resources& resources, Validation& validation) {
  constexpr std::size_t kRows = 300;
  const Dataset data = generate::noisy(kRows);
  const Resources reference{.device = "reference", .progress = resources.progress};
  for (auto [name, options] : {std::pair("rbf", TrainOptions{.c = 4, .kernel = KernelType::rbf}),
                               std::pair("poly", TrainOptions{.kernel = KernelType::poly, .coef0 = 1})}) {
    options.resources = reference;
    const Fit expected = train(data, options);
    options.resources = resources;
    const Fit computed = train(data, options);
    const auto exact = computed.model.decision_values(data.features(), reference);
    const auto fast = computed.model.decision_values(data.features(), resources);
    const double worst = std::transform_reduce(
        exact.begin(), exact.end(), fast.begin(), 0.0, [](double a, double b) { return std::max(a, b); },
        [](double a, double b) { return std::abs(a - b); });
    const double objective = expected.summary.dual_objective;
    validation.checks.push_back({resources.device, "kernels", name, "dual objective", objective,
                                 computed.summary.dual_objective, kObjectiveTolerance * objective});
    validation.checks.push_back(
        {resources.device, "kernels", name, "largest error of f", 0, worst, options.tolerance});
  }
}

struct PublicFigure {
  const char* training_file;
  const char* test_file;
  ScaleMethod scale;
  double c;
  double gamma;
  double dual_objective;
  double correct_rows;
};

// RBF fits. The objectives are LIBSVM's models', evaluated in double precision.
constexpr PublicFigure kPublicFigures[] = {
    {"heart_scale", "heart_scale", ScaleMethod::none, 1, 1. / 13, 100.877292, 234},
    {"svmguide1", "svmguide1.t", ScaleMethod::none, 1, 0.25, 1061.528967, 2677},
    {"svmguide1", "svmguide1.t", ScaleMethod::symmetric, 1, 0.25, 507.307088, 3846},
    {"svmguide1", "svmguide1.t", ScaleMethod::symmetric, 2, 2, 595.595786, 3875},
    {"ijcnn1", "ijcnn1.t", ScaleMethod::none, 32, 2, 33139.94, 90506},
};
// Correct solvers can differ on this many rows near the boundary.
constexpr double kRowTolerance = 2;

std::optional<std::filesystem::path> find_file(const std::filesystem::path& folder, const std::string& name) {
  for (const char* suffix : {"", ".xz", ".bz2", ".gz", ".zst"}) {
    if (std::error_code error; std::filesystem::exists(folder / (name + suffix), error)) {
      return folder / (name + suffix);
    }
  }
  return std::nullopt;
}

/// Returns whether the figure's files are there.
bool check_figure(const PublicFigure& figure, const std::filesystem::path& folder,
                  const std::vector<Resources>& devices, Validation& validation) {
  const std::string setting =
      fmt::format("{}{}, C = {}, gamma = {:.4g}", figure.training_file,
                  figure.scale == ScaleMethod::none ? "" : " scaled", figure.c, figure.gamma);
  const auto training_path = find_file(folder, figure.training_file);
  const auto test_path = find_file(folder, figure.test_file);
  if (!training_path || !test_path) {
    validation.skipped.push_back(fmt::format("{}: {} is not in {}", setting,
                                             training_path ? figure.test_file : figure.training_file,
                                             folder.string()));
    return false;
  }
  const Dataset training = read_dataset(*training_path);
  const Dataset test = read_dataset(*test_path, {.schema = training.schema()});
  for (const Resources& resources : devices) {
    if (resources.device == "reference" && training.rows() > reference::kMaxVariables) {
      validation.skipped.push_back(fmt::format("{}: too large for the reference solver", setting));
      continue;
    }
    const auto [model, summary] = train(
        training, {.c = figure.c, .gamma = figure.gamma, .scale = figure.scale, .resources = resources});
    const std::vector<double> predicted = model.predict(test.features(), resources).values;
    const double correct =
        std::inner_product(predicted.begin(), predicted.end(), test.labels().values.begin(), 0.0,
                           std::plus<>(), std::equal_to<>());
    validation.checks.push_back({resources.device, "public data", setting, "dual objective",
                                 figure.dual_objective, summary.dual_objective,
                                 kObjectiveTolerance * figure.dual_objective});
    validation.checks.push_back({resources.device, "public data", setting, "correct test rows",
                                 figure.correct_rows, correct, kRowTolerance});
  }
  return true;
}

}  // namespace

bool Validation::passed() const {
  return std::all_of(checks.begin(), checks.end(), [](const Check& check) { return check.passed(); });
}

Validation validate(const ValidateOptions& options) {
  // A fit that is cut short would show as a mismatch, so an interruption ends the whole run.
  Resources resources = options.resources;
  if (resources.progress) {
    resources.progress = [&](const Progress& progress) {
      return options.resources.progress(progress) ? true : throw Interrupted();
    };
  }
  Validation validation;
  std::vector<Resources> devices;
  for (const std::string& name : devices_to_check(options.resources.device, validation)) {
    resources.device = name;
    devices.push_back(resources);
    const std::vector<Check> tables = learn::check_tables(resources);
    validation.checks.insert(validation.checks.end(), tables.begin(), tables.end());
    if (name != "reference") {
      check_kernels(resources, validation);
    }
  }
  if (!options.data_folder.empty()) {
    bool found_any = false;
    for (const PublicFigure& figure : kPublicFigures) {
      found_any |= check_figure(figure, options.data_folder, devices, validation);
    }
    if (!found_any) {
      throw FileError(fmt::format("{}: found none of heart_scale, svmguide1 and ijcnn1 with their test files",
                                  options.data_folder.string()));
    }
  }
  return validation;
}

}  // namespace softmargin
