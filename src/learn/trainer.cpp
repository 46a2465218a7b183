#include "learn/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/fingerprint.hpp"
#include "learn/calibration.hpp"
#include "learn/decision_values.hpp"
#include "learn/spread_rows.hpp"

namespace softmargin::learn {
namespace {

// Up to this many rows, each pair of classes gets the exact finish and the audit of a lone fit.
constexpr std::size_t kFewRows = 1000;
// Fewer operations than this are done on the host before they would reach a GPU that has started.
constexpr double kLeastGpuOperations = 1e9;

Labels classes_for(const Dataset& data, ModelType type) {
  if (data.rows() == 0) {
    throw InvalidArgument("the data has no rows");
  }
  if (is_regression(type) && !data.labels().words.empty()) {
    throw InvalidArgument(
        fmt::format("regression needs labels that are numbers, but they are words, such as '{}'",
                    data.labels().words.back()));
  }
  return is_classifier(type) ? find_classes(data.labels()) : Labels();
}

std::size_t function_count(const Labels& classes) {
  return std::max<std::size_t>(1, pairs_of(classes.size()));
}

Sample plain_sample(const Dataset& data, std::vector<std::size_t> rows, ModelType type) {
  Sample sample{.rows = std::move(rows)};
  for (const std::size_t row : sample.rows) {
    sample.targets.push_back(is_regression(type) ? data.labels().values[row] : 0);
    if (!data.weights().empty()) {
      sample.weights.push_back(data.weights()[row]);
    }
  }
  return sample;
}

void check_sample(const Sample& sample, const TrainOptions& options) {
  const double total = std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0);
  if (std::isinf(total * (std::isinf(options.c) ? 1 : std::max(options.c, 1.0)))) {
    throw InvalidArgument("C times the weights overflows: scale the weights down");
  }
  if (options.type == ModelType::nu_svc && options.nu > largest_nu(sample) * (1 + 1e-12)) {
    throw InvalidArgument(fmt::format(
        "nu = {} is infeasible: it must be at most {:.6g}, twice the smaller class's share of the weight",
        options.nu, largest_nu(sample)));
  }
}

Matrix weights_of(const solver::Solution& solution, std::size_t features) {
  std::vector<std::int64_t> columns;
  std::vector<double> values;
  for (std::size_t k = 0; k < solution.weights.size(); ++k) {
    if (solution.weights[k] != 0) {
      columns.push_back(static_cast<std::int64_t>(solution.weight_columns[k]));
      values.push_back(solution.weights[k]);
    }
  }
  const std::int64_t count = std::ssize(values);
  return Matrix::sparse(features, {0, count}, std::move(columns), std::move(values));
}

FunctionSummary fill_function(DecisionFunction& function, const Sample& sample, const SampleFit& fit) {
  FunctionSummary summary{fit.status,    0,     fit.work.smo_steps, 0 - fit.objective,
                          fit.violation, fit.c, fit.epsilon};
  const std::size_t count = sample.size() - std::ranges::count(fit.beta, 0.0);
  function.support.reserve(count);
  function.coefficients.reserve(count);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (fit.beta[i] != 0) {
      function.support.push_back(static_cast<std::int64_t>(sample.rows[i]));
      function.coefficients.push_back(fit.beta[i]);
      summary.bounded_support_vectors += std::abs(fit.beta[i]) >= fit.c * sample.weight(i) ? 1 : 0;
    }
  }
  function.bias = fit.bias[0].value;
  function.bias_low = fit.bias[0].low;
  function.bias_high = fit.bias[0].high;
  return summary;
}

}  // namespace

/// Sums up the fits of the functions, to the same bits in whatever order they finish.
class Trainer::Tally {
 public:
  explicit Tally(std::size_t functions) : primals_(functions) {}

  void add(std::size_t index, const SampleFit& fit) {
    const std::scoped_lock lock(mutex_);
    primals_[index] = fit.primal_objective;
    work_ += fit.work;
    if (fit.status > status_ || (fit.status == status_ && index < worst_)) {
      status_ = fit.status;
      message_ = fit.message;
      worst_ = index;
    }
  }

  void sum_up(Solved& solved, const Labels& classes) const {
    Summary& summary = solved.summary;
    summary.status = status_;
    summary.message =
        status_ == Status::stalled && primals_.size() > 1
            ? fmt::format("classes '{}' and '{}': {}", classes.text(solved.functions[worst_].negative),
                          classes.text(solved.functions[worst_].positive), message_)
            : message_;
    summary.work = work_;
    summary.primal_objective = std::accumulate(primals_.begin(), primals_.end(), 0.0);
    for (const FunctionSummary& function : summary.functions) {
      summary.dual_objective += function.dual_objective;
      summary.kkt_violation = std::isnan(function.kkt_violation)
                                  ? function.kkt_violation
                                  : std::max(summary.kkt_violation, function.kkt_violation);
    }
  }

 private:
  std::mutex mutex_;
  std::vector<double> primals_;
  Work work_;
  Status status_ = Status::converged;
  std::string message_;
  std::size_t worst_ = 0;
};

Trainer::Trainer(const Dataset& data, const TrainOptions& options, const Workload& workload,
                 std::span<const std::size_t> basis, SpreadRows* spread)
    : data_(data),
      options_(options),
      classes_(classes_for(data, options.type)),
      class_of_row_(is_classifier(options.type) ? classes_of_rows(data.labels(), classes_)
                                                : std::vector<std::int32_t>()),
      set_(data, options, demand_of(workload), counted_rows(basis), spread),
      device_start_seconds_(set_.device().start_seconds()),
      fingerprint_(spread != nullptr ? std::optional(spread->fingerprint()) : std::nullopt) {}

Demand Trainer::demand_of(const Workload& workload) const {
  const std::size_t functions = function_count(classes_);
  return {.problems = workload.fits * functions,
          .rows = functions == 1 ? data_.rows() : 2 * data_.rows() / classes_.size(),
          .are_side_by_side = workload.are_side_by_side || functions > 1};
}

/// The rows that neither their own weight nor their class's leaves out.
std::vector<std::size_t> Trainer::counted_rows(std::span<const std::size_t> rows) const {
  std::vector<std::size_t> counted = weighty_rows(data_, rows);
  if (!options_.class_weights.empty()) {
    const auto factors = settle_class_weights(data_, classes_, class_of_row_, counted, options_);
    std::erase_if(counted, [&](std::size_t row) { return factors[class_of_row_[row]] == 0; });
  }
  if (counted.empty()) {
    throw InvalidArgument("the weights of all rows are zero");
  }
  if (is_classifier(options_.type) && rows.empty() && std::ranges::all_of(counted, [&](std::size_t row) {
        return class_of_row_[row] == class_of_row_[counted[0]];
      })) {
    throw InvalidArgument(
        fmt::format("only one class, '{}', has rows of a weight above 0: a classifier needs two",
                    data_.labels().text(counted[0])));
  }
  return counted;
}

Solved Trainer::solve(const FitRequest& request) {
  TrainOptions options = options_;
  options.c = request.c + 0.0;  // -0 becomes 0
  const std::size_t count = function_count(classes_);
  Solved solved{.c = options.c, .functions = std::vector<DecisionFunction>(count)};
  solved.summary.functions.resize(count);
  solved.values.resize(request.keeps_values ? count : 0);
  if (options.probability && !request.one_of_many) {
    solved.calibration = Calibration{.sigmoids = std::vector<Sigmoid>(count)};
  }

  Tally tally(count);
  std::vector<std::size_t> rows = counted_rows(request.rows);
  if (is_classifier(options.type)) {
    solved.class_weights = settle_class_weights(data_, classes_, class_of_row_, rows, options);
    const ClassRows sorted(std::exchange(rows, {}), class_of_row_, data_.weights(), solved.class_weights);
    for (std::size_t negative = 0, k = 0; negative < classes_.size(); ++negative) {
      if (sorted.members(negative).empty()) {
        solved.weightless_classes.push_back(static_cast<std::int64_t>(negative));
      }
      for (std::size_t positive = negative + 1; positive < classes_.size(); ++positive, ++k) {
        solved.functions[k].negative = negative;
        solved.functions[k].positive = positive;
      }
    }
    set_.side_by_side(count, [&](std::size_t k) {
      const DecisionFunction& function = solved.functions[k];
      fit_function(k, sorted.pair(function.negative, function.positive), request, options, solved, tally);
    });
  } else {
    fit_function(0, plain_sample(data_, std::move(rows), options.type), request, options, solved, tally);
  }

  tally.sum_up(solved, classes_);
  const Device device = set_.device();
  solved.summary.device = device.name();
  solved.summary.device_reason = device.reason();
  solved.summary.rows = data_.rows();
  solved.summary.features = data_.features().columns();
  return solved;
}

void Trainer::fit_function(std::size_t index, Sample sample, const FitRequest& request,
                           const TrainOptions& options, Solved& solved, Tally& tally) {
  check_sample(sample, options);
  const bool has_others = solved.functions.size() > 1;
  const SolveSettings settings{.id = {.fit = request.index, .function = index},
                               .tolerance = options.tolerance,
                               .one_of_many = request.one_of_many || (has_others && data_.rows() > kFewRows)};
  std::vector<double> beta;
  WarmStart warm;
  if (const Solved* start = request.start; start != nullptr && start->c > 0 && start->c <= options.c) {
    const DecisionFunction& old = start->functions[index];
    beta = spread_over(sample, old.coefficients, [&](std::size_t k) { return old.support[k]; });
    warm = {start->c, beta};
    // The linear kernel's rows are centred, which shifts its values.
    if (!start->values.empty() && options.kernel != KernelType::linear &&
        start->summary.status == Status::converged) {
      warm = {start->c, beta, start->values[index].values, old.bias, start->values[index].error};
    }
  }
  SampleFit fit;
  if (has_others && set_.is_interrupted()) {  // thousands may be left
    fit = {constant_solution(sample, BiasForm::free), options.c, 0, NAN};
    fit.status = Status::interrupted;
    fit.message = kInterruptedMessage;
    fit.violation = fit.objective = NAN;
  } else {
    fit = fit_sample(set_, sample, options, settings, warm);
  }

  if (solved.calibration) {
    Calibration own = calibrate(set_, sample, data_.weights(), options, settings, fit);
    if (has_others) {
      solved.calibration->sigmoids[index] = own.sigmoids[0];
    } else {
      solved.calibration = std::move(own);
    }
  }
  solved.summary.functions[index] = fill_function(solved.functions[index], sample, fit);
  if (options.kernel == KernelType::linear && keeps_weights(solved.functions.size(), set_.rows())) {
    solved.functions[index].weights = weights_of(fit, data_.features().columns());
  }
  tally.add(index, fit);
  if (request.keeps_values) {
    std::vector<double>& values = fit.margin_residual;
    std::ranges::transform(sample.targets, values, values.begin(), std::minus<>());
    solved.values[index] = {std::move(sample), std::move(values), fit.error};
  }
}

/// Takes the functions, and renumbers their support to count the support vectors that they share.
ModelParts Trainer::assemble(Solved& solved, std::vector<std::size_t>& support_rows) const {
  std::vector<std::int32_t> place(data_.rows());
  for (const DecisionFunction& function : solved.functions) {
    for (const std::int64_t row : function.support) {
      place[row] = 1;
    }
  }
  for (std::size_t row = 0; row < place.size(); ++row) {
    if (place[row] != 0) {
      place[row] = static_cast<std::int32_t>(support_rows.size());
      support_rows.push_back(row);
    }
  }
  for (DecisionFunction& function : solved.functions) {
    for (std::int64_t& row : function.support) {
      row = place[row];
    }
  }
  return {.type = options_.type,
          .kernel = set_.kernel(),
          .classes = classes_,
          .schema = data_.schema(),
          .features = data_.features().columns(),
          .scaling = set_.scaling(),
          .support_vectors = set_.support_vectors(support_rows),
          .functions = std::move(solved.functions),
          .weightless_classes = std::move(solved.weightless_classes),
          .calibration = std::move(solved.calibration)};
}

Model Trainer::model_of(const Solved& solved) const {
  Solved copy = solved;
  std::vector<std::size_t> support_rows;
  return Model(assemble(copy, support_rows));
}

Resources Trainer::resources_for(const Model& model, std::size_t rows) const {
  const Device device = set_.device();
  const bool is_small = kernel_operations(model.parts().support_vectors, rows) < kLeastGpuOperations;
  return {.device = device.is_gpu() && is_small ? "cpu" : device.name(),
          .gpu_memory_bytes = options_.resources.gpu_memory_bytes};
}

std::vector<double> Trainer::decision_values(const Solved& solved, std::span<const std::size_t> rows) const {
  const Model model = model_of(solved);
  const ModelParts& parts = model.parts();
  return learn::decision_values(parts, parts.functions, set_.rows().take(rows),
                                resources_for(model, rows.size()),
                                std::min(options_.tolerance, TrainOptions().tolerance));
}

Labels Trainer::predict(const Solved& solved, std::span<const std::size_t> rows) const {
  if (is_regression(options_.type)) {
    return {decision_values(solved, rows)};
  }
  const Model model = model_of(solved);
  return model.predict(data_.features().take(rows), resources_for(model, rows.size()));
}

Fit Trainer::finish(Solved solved) {
  std::vector<std::size_t> support_rows;
  ModelParts parts = assemble(solved, support_rows);
  fingerprint_ = fingerprint_ ? *fingerprint_ : fingerprint(data_);

  Summary& summary = solved.summary;
  summary.support_vectors = support_rows.size();
  summary.device_start_seconds = std::exchange(device_start_seconds_, 0);
  summary.fit_seconds = std::exchange(stopwatch_, {}).seconds() - summary.device_start_seconds;

  TrainOptions options = options_;
  options.c = solved.c;
  options.limits = {};
  options.resources = {};
  parts.provenance = {std::move(options),
                      summary,
                      {support_rows.begin(), support_rows.end()},
                      *fingerprint_,
                      std::move(solved.class_weights)};
  return {Model(std::move(parts)), std::move(summary)};
}

}  // namespace softmargin::learn
