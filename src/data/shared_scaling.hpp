#pragma once

#include <softmargin/scaling.hpp>

#include "data/peers.hpp"

// Scaling::fit and Scaling::scaled_variance, for a matrix of which the caller may hold only a share.
namespace softmargin {

Scaling fit_scaling(const Matrix& rows, ScaleMethod method, bool origin_matters, const Peers& peers);
double variance_once_scaled(const Matrix& rows, ScaleMethod method, const Peers& peers);

}  // namespace softmargin
