#pragma once

#include <span>
#include <vector>

#include <softmargin/model.hpp>

namespace softmargin::learn {

/// Platt's sigmoid for decision values of rows with targets -1 and 1, by maximum weighted likelihood.
/// Where the values favour the wrong class, it is flat.
Sigmoid fit_sigmoid(std::span<const double> values, std::span<const double> targets,
                    std::span<const double> weights);

/// The scale of a Laplace distribution for these errors, outliers apart.
double fit_noise_scale(std::span<const double> errors, std::span<const double> weights);

/// Marks that cut the negative decision values into five equal parts, and the others too.
std::vector<double> fit_density_marks(std::vector<double> values);

/// As Model::probabilities_for, for a calibrated model and whole rows of values.
std::vector<double> probabilities(const ModelParts& model, std::span<const double> values);

constexpr std::size_t kDensityMarks = 10;

/// For each row of [rows][outcomes], the first outcome of the highest probability.
Labels likeliest(const std::vector<double>& probabilities, const Labels& outcomes);

}  // namespace softmargin::learn
