#pragma once

#include <functional>
#include <span>
#include <vector>

#include <softmargin/model.hpp>

namespace softmargin::learn {

/// Turns the decision values of some rows into the same number of values for each. Several threads may call
/// it.
using Digest = std::function<std::vector<double>(const std::vector<double>&)>;

/// Some of a model's functions at each scaled row, as [rows][functions], to within `accuracy` or as double
/// precision allows. Whatever the accuracy, and regression apart, the sign is that of double precision, and a
/// tie is exactly 0. Throws Interrupted if the progress callback asks.
/// Given a digest, it returns that of each batch in turn: those of many pairs would not all fit in memory.
std::vector<double> decision_values(const ModelParts& model, std::span<const DecisionFunction> functions,
                                    const Matrix& rows, const Resources& resources, double accuracy,
                                    const Digest& digest = {});

/// Whether a linear kernel's w is worth its memory, for so many functions of these rows.
bool keeps_weights(std::size_t functions, const Matrix& rows);

}  // namespace softmargin::learn
