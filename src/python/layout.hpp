#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <softmargin/model.hpp>

// A model's numbers in scikit-learn's order and signs. Pairs come as (0, 1), (0, 2), ... (1, 2), ... With two
// classes a positive value means the later class; with more, it means the earlier class of the pair.

namespace softmargin::python {

/// The support vectors, grouped by class.
struct SupportLayout {
  explicit SupportLayout(const ModelParts& model);

  std::vector<std::size_t> order;    ///< indices into ModelParts::support_vectors
  std::vector<std::int64_t> counts;  ///< for each class, or just one
};

/// [max(1, classes - 1)][support vectors]. A vector's column has a row for each class but its own.
std::vector<double> dual_coefficients(const ModelParts& model);

struct PairLayout {
  explicit PairLayout(const ModelParts& model);

  std::vector<double> intercepts;
  std::vector<double> sigmoid_a;  ///< LIBSVM's probA and probB; empty without probabilities
  std::vector<double> sigmoid_b;
};

/// Model::weights(), as [pairs][features].
Matrix pair_weights(const Model& model);

/// LIBSVM's rows of a precomputed kernel start with a serial number, and scikit-learn's do not. Gives a
/// model from such a file for the latter, and any other as it is.
Model without_serial_column(const Model& model);

/// Model::decision_values(), as [rows][pairs].
std::vector<double> one_versus_one(const ModelParts& model, const std::vector<double>& values);

/// The same as [rows][classes]: a class's votes, plus less than 1/3 that rises with its summed values.
std::vector<double> one_versus_rest(const ModelParts& model, const std::vector<double>& values);

}  // namespace softmargin::python
