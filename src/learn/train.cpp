#include <fmt/format.h>

#include <cmath>

#include "learn/journal.hpp"
#include "learn/spread_rows.hpp"
#include "learn/trainer.hpp"

namespace softmargin {
namespace {

template <class Value>
void require(bool holds, std::string_view option, std::string_view rule, Value value) {
  if (!holds) {
    throw InvalidArgument(fmt::format("{} must be {}, got {}", option, rule, value));
  }
}

void check_type(const TrainOptions& options) {
  const ModelType type = options.type;
  require(options.nu > 0 && options.nu <= 1, "nu", "above 0 and at most 1", options.nu);
  require(options.epsilon >= 0 && std::isfinite(options.epsilon), "epsilon", "finite and 0 or more",
          options.epsilon);
  require(!is_regression(type) || (options.c > 0 && std::isfinite(options.c)), "C",
          "positive and finite for regression", options.c);
  require(options.bias == BiasForm::free || type == ModelType::c_svc || type == ModelType::epsilon_svr,
          "the bias", "free except for c-svc and epsilon-svr", "penalised");
  if (!is_classifier(type) && (options.balanced || !options.class_weights.empty())) {
    throw InvalidArgument("class weights are for c-svc and nu-svc: regression and one-class have no classes");
  }
  for (const auto& [label, weight] : options.class_weights) {
    require(weight >= 0 && std::isfinite(weight), fmt::format("the weight of class '{}'", label),
            "finite and 0 or more", weight);
  }
  if (options.kernel == KernelType::precomputed && options.scale != ScaleMethod::none) {
    throw InvalidArgument("a precomputed kernel cannot be scaled: its columns are not features");
  }
}

}  // namespace

void check_options(const TrainOptions& options) {
  require(options.c >= 0, "C", "from 0 to inf", options.c);
  if (const double* gamma = std::get_if<double>(&options.gamma)) {
    require(*gamma >= 0 && std::isfinite(*gamma), "gamma", "finite and 0 or more", *gamma);
  }
  require(options.degree >= 0, "degree", "0 or more", options.degree);
  require(std::isfinite(options.coef0), "coef0", "finite", options.coef0);
  require(options.tolerance > 0 && std::isfinite(options.tolerance), "tolerance", "positive and finite",
          options.tolerance);
  require(options.limits.seconds >= 0, "the time limit", "0 or more", options.limits.seconds);
  require(options.limits.rounds >= 0, "the round limit", "0 or more", options.limits.rounds);
  require(std::isfinite(options.c) || options.bias == BiasForm::free, "C", "finite with a penalised bias",
          options.c);
  require(
      std::isfinite(options.c) ||
          learn::is_positive_semidefinite(options.kernel, options.degree, options.coef0),
      "C",
      "finite with an indefinite kernel (sigmoid, or poly with a negative coef0), which has no hard margin",
      options.c);
  check_type(options);
  learn::check_resources(options.resources);
}

Fit learn::train(const Dataset& data, const TrainOptions& options, SpreadRows* spread) {
  check_options(options);
  const auto fingerprint = spread != nullptr ? std::optional(spread->fingerprint()) : std::nullopt;
  return run_job({"train", data, options, {}, fingerprint}, [&] {
    Trainer trainer(data, options, {}, {}, spread);
    return trainer.finish(trainer.solve({.c = options.c}));
  });
}

Fit train(const Dataset& data, const TrainOptions& options) {
  return learn::train(data, options, nullptr);
}

}  // namespace softmargin
