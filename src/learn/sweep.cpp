#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "learn/decision_values.hpp"
#include "learn/journal.hpp"
#include "learn/report.hpp"
#include "learn/trainer.hpp"

namespace softmargin {
namespace {

// Up to this many operations, recomputing every row in double costs less than a millisecond or two.
constexpr double kCheapOperations = 1e7;

/// f at each row of a function's sample. The solver has left it to within its error; where a count depends on
/// what that error hides, it is recomputed in double.
std::vector<double> training_values(const ModelParts& model, std::size_t index, const Matrix& rows,
                                    const learn::Solved::Values& solved, Resources resources) {
  const DecisionFunction& function = model.functions[index];
  const FunctionSummary& summary = model.provenance->summary.functions[index];
  const learn::Sample& sample = solved.sample;
  const double operations = learn::kernel_operations(model.support_vectors, sample.size()) *
                            static_cast<double>(function.support.size());
  const bool recomputes_all =
      function.weights.rows() > 0 ||
      operations <= kCheapOperations * static_cast<double>(model.support_vectors.rows());

  const double doubt = solved.error + kMarginTolerance;
  const std::vector<double> beta = learn::coefficients_by_row(model, function, sample);
  std::vector<double> values = solved.values;
  std::vector<std::size_t> places;
  std::vector<std::size_t> doubtful;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_free = beta[i] != 0 && std::abs(beta[i]) < summary.c * sample.weight(i);
    if (recomputes_all || std::abs(values[i]) <= doubt ||
        (std::abs(sample.targets[i] - values[i]) <= doubt &&
         !(is_free && summary.status == Status::converged))) {
      places.push_back(i);
      doubtful.push_back(sample.rows[i]);
    }
  }
  // A finished fit gets its report, even if an interruption comes meanwhile.
  resources.progress = {};
  const auto exact = learn::decision_values(
      model, {&function, 1}, doubtful.size() == rows.rows() ? rows : rows.take(doubtful), resources, 0);
  for (std::size_t k = 0; k < places.size(); ++k) {
    values[places[k]] = exact[k];
  }
  return values;
}

/// With no multiplier at its bound, a fit is the hard margin, and no larger C can change it.
bool is_final(const SweepPoint& point) {
  return point.fit.summary.status == Status::converged &&
         std::ranges::all_of(point.reports, [](const Report& report) {
           return report.c > 0 && std::isfinite(report.c) && report.bounded_support_vectors == 0;
         });
}

/// Whether f agrees at every row, given that each fit may be off by twice the tolerance. At a very small C
/// all of f is within that of a constant, so |w| must agree as well.
bool is_same_solution(const SweepPoint& a, std::span<const double> values_a, const SweepPoint& b,
                      std::span<const double> values_b, double tolerance) {
  return a.fit.summary.status == Status::converged && b.fit.summary.status == Status::converged &&
         std::ranges::equal(a.reports, b.reports,
                            [&](const Report& x, const Report& y) {
                              return std::abs(x.weight_norm - y.weight_norm) <= tolerance * y.weight_norm;
                            }) &&
         std::ranges::equal(values_a, values_b,
                            [&](double x, double y) { return std::abs(x - y) <= 4 * tolerance; });
}

Sweep fit_in_rising_order(const Dataset& data, const std::vector<double>& rising,
                          const TrainOptions& options) {
  learn::Trainer trainer(data, options, {.fits = rising.size()});
  Sweep sweep;
  learn::Solved solved;
  std::vector<double> settled_values;  // of the first point of the latest run of equal solutions
  std::size_t settled = 0;
  for (const double c : rising) {
    try {
      solved = trainer.solve({.c = c, .start = &solved, .index = sweep.points.size(), .keeps_values = true});
    } catch (const NotSeparable& proof) {
      sweep.not_separable = proof;
      break;
    }
    if (solved.summary.status == Status::interrupted) {
      sweep.is_interrupted = true;
      break;
    }
    auto kept = std::exchange(solved.values, {});  // not worth copying
    SweepPoint& point = sweep.points.emplace_back(SweepPoint{trainer.finish(solved), {}});
    const ModelParts& model = point.fit.model.parts();
    std::vector<double> values;  // of all functions
    for (std::size_t k = 0; k < kept.size(); ++k) {
      const auto own = training_values(model, k, trainer.scaled_rows(), kept[k], options.resources);
      point.reports.push_back(learn::make_report(model, k, kept[k].sample, own, true, {}));
      values.insert(values.end(), own.begin(), own.end());
    }
    solved.values = std::move(kept);

    const SweepPoint& first = sweep.points[settled];
    if (&first != &point &&
        (is_final(first) || is_same_solution(first, settled_values, point, values, options.tolerance))) {
      sweep.settled_from = rising[settled];
    } else {
      settled = sweep.points.size() - 1;
      settled_values = std::move(values);
      sweep.settled_from = is_final(point) ? std::optional(c) : std::nullopt;
    }
  }
  return sweep;
}

}  // namespace

Sweep sweep(const Dataset& data, const std::vector<double>& values_of_c, const TrainOptions& options) {
  if (values_of_c.empty()) {
    throw InvalidArgument("a sweep needs at least one value of C");
  }
  if (options.type != ModelType::c_svc) {
    throw InvalidArgument("a sweep is for the type c-svc; to choose C for another, use tune");
  }
  TrainOptions checked = options;
  for (const double c : values_of_c) {
    checked.c = c;
    check_options(checked);
  }
  std::vector<double> rising = values_of_c;
  std::sort(rising.begin(), rising.end());
  rising.erase(std::unique(rising.begin(), rising.end()), rising.end());

  Sweep result = learn::run_job({"sweep", data, checked, {{"the values of C", learn::list_text(rising)}}},
                                [&] { return fit_in_rising_order(data, rising, checked); });
  const std::vector<SweepPoint> fitted = std::exchange(result.points, {});
  for (const double c : values_of_c) {
    const auto rank =
        static_cast<std::size_t>(std::lower_bound(rising.begin(), rising.end(), c) - rising.begin());
    if (rank < fitted.size()) {
      result.points.push_back(fitted[rank]);
    }
  }
  return result;
}

std::vector<double> log_range(double first, double last, std::size_t count) {
  constexpr std::size_t kMostValues = 10000;
  if (!(first > 0 && last > 0 && std::isfinite(first) && std::isfinite(last)) || count < 2 ||
      count > kMostValues) {
    throw InvalidArgument(fmt::format(
        "a logarithmic range needs positive, finite ends and 2 to {} values, got {} to {} with {}",
        kMostValues, first, last, count));
  }
  std::vector<double> values(count);
  for (std::size_t k = 0; k < count; ++k) {
    const double fraction = static_cast<double>(k) / static_cast<double>(count - 1);
    // Twelve digits make 0.1 come out as the 0.1 that a user would type.
    const std::string text = fmt::format("{:.12g}", std::pow(first, 1 - fraction) * std::pow(last, fraction));
    std::from_chars(text.data(), text.data() + text.size(), values[k]);
  }
  values.front() = first;
  values.back() = last;
  return values;
}

}  // namespace softmargin
