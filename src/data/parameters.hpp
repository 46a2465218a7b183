#pragma once

#include <softmargin/options.hpp>

// Which parameters a kernel or a type of model has.

namespace softmargin {

constexpr bool has_coef0(KernelType type) {
  return type == KernelType::poly || type == KernelType::sigmoid;
}

constexpr bool has_gamma(KernelType type) {
  return type == KernelType::rbf || has_coef0(type);
}

constexpr bool has_c(ModelType type) {
  return type == ModelType::c_svc || is_regression(type);
}

constexpr bool has_nu(ModelType type) {
  return type != ModelType::c_svc && type != ModelType::epsilon_svr;
}

}  // namespace softmargin
