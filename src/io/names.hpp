#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include <softmargin/errors.hpp>
#include <softmargin/files.hpp>
#include <softmargin/tune.hpp>

#include "io/text.hpp"

// What the command line, JSON and model files call each value of an enumeration, in the order declared.

namespace softmargin {

constexpr std::array<std::string_view, 5> names_of(ModelType /*kind*/) {
  return {"c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"};
}
constexpr std::array<std::string_view, 5> names_of(KernelType /*kind*/) {
  return {"rbf", "linear", "poly", "sigmoid", "precomputed"};
}
constexpr std::array<std::string_view, 2> names_of(GammaRule /*kind*/) {
  return {"scale", "auto"};
}
constexpr std::array<std::string_view, 2> names_of(BiasForm /*kind*/) {
  return {"free", "penalised"};
}
constexpr std::array<std::string_view, 4> names_of(ScaleMethod /*kind*/) {
  return {"none", "standard", "unit", "symmetric"};
}
constexpr std::array<std::string_view, 4> names_of(DataFormat /*kind*/) {
  return {"libsvm", "csv", "tsv", "npy"};
}
constexpr std::array<std::string_view, 2> names_of(ModelFormat /*kind*/) {
  return {"native", "libsvm"};
}
constexpr std::array<std::string_view, 4> names_of(Status /*kind*/) {
  return {"converged", "stalled", "limit", "interrupted"};
}
inline std::array<std::string_view, 5> names_of(Metric /*kind*/) {
  using enum Metric;
  return {metric_name(accuracy), metric_name(balanced_accuracy), metric_name(f1), metric_name(auc),
          metric_name(mse)};
}

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

/// Throws InvalidArgument, with the choices, if no value has that name.
template <class Enum>
Enum named(std::string_view name) {
  const auto names = names_of(Enum{});
  std::string choices;
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (names[k] == name) {
      return static_cast<Enum>(k);
    }
    choices.append(k == 0 ? "" : k + 1 < names.size() ? ", " : " or ").append(names[k]);
  }
  throw InvalidArgument("expected " + choices + ", got " + excerpt(name));
}

}  // namespace softmargin
