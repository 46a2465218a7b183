#pragma once

#include <span>
#include <utility>
#include <vector>

#include <softmargin/model.hpp>

namespace softmargin::learn {

/// f, or 0 if it is a tie. `magnitude` is the size of the terms that it was summed from; with 0, nothing
/// ties. Throws InvalidArgument if f is not finite.
double settle_tie(double value, double magnitude);

/// Decision functions that keep their w, made ready for the rows of one matrix. It borrows the rows.
class LinearValues {
 public:
  LinearValues(const ModelParts& model, std::span<const DecisionFunction> functions, const Matrix& rows);

  /// f at rows [first, last), as [rows][functions].
  std::vector<double> at(std::size_t first, std::size_t last) const;

 private:
  struct Terms {
    double sum = 0;
    double magnitude = 0;
  };

  struct Plane {
    double bias = 0;
    double least_magnitude = 0;
    std::vector<std::pair<std::size_t, double>> beyond;  ///< the weights of columns past the table
  };

  /// Without the bias.
  Terms terms_of(std::size_t function, const Matrix& matrix, std::size_t row) const;

  const Matrix& rows_;
  bool has_ties_;
  std::vector<Plane> planes_;
  std::size_t width_ = 0;
  std::vector<double> table_;  // [functions][width_]
};

}  // namespace softmargin::learn
