#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <softmargin/softmargin.hpp>

namespace softmargin::test {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// A test that runs once for each device. Without a GPU, the one on cuda is skipped or, if
/// SOFTMARGIN_REQUIRE_GPU is 1, fails.
class OnDevice : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;

  static Resources device() { return {.device = GetParam()}; }
  /// `options` on this device.
  static TrainOptions here(TrainOptions options);
  /// Trains on this device, and expects an independently confirmed optimum.
  static Fit certified_fit(const Dataset& data, const TrainOptions& options);
};

#define SOFTMARGIN_ON_DEVICES(Suite, ...)                         \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& device) { return std::string(device.param); })

/// A model's standing on its training data, from its multipliers and the reference's kernel.
struct Verdict {
  bool is_feasible = true;
  double violation = 0;  ///< as LIBSVM defines it, and of the model's own bias
  double norm_squared = 0;
  double primal = 0;
  double dual = 0;
  double free_slack = 0;  ///< the largest |1 - y f| of a free support vector
  std::vector<double> values;
};

Verdict judge(const Model& model, const Dataset& data);

/// Two normal clouds whose centres are `gap` apart in every feature, with a share of the values set to 0.
Dataset clouds(std::size_t rows, std::size_t columns, double gap, std::uint64_t seed, double zeros = 0);

Dataset table(std::size_t columns, std::vector<double> values, std::vector<double> labels);
/// Dense rows of change(column, value).
Dataset changed(const Dataset& data, const std::function<double(std::size_t, double)>& change);
Dataset as_sparse(const Dataset& data);
Dataset shuffled(const Dataset& data, std::uint64_t seed);
/// The row-major values, zeros included.
std::vector<double> values_of(const Matrix& matrix);

double largest_difference(const std::vector<double>& a, const std::vector<double>& b);

/// The folder that SOFTMARGIN_DATA names, or an empty path.
std::filesystem::path data_folder();

/// The message of the library's exception of this type, which the job must throw.
template <class Exception = InvalidArgument>
std::string refusal(const std::function<void()>& job) {
  try {
    job();
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

void expect_all_passed(const std::vector<Check>& checks);

}  // namespace softmargin::test
