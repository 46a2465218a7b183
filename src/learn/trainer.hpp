#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <softmargin/train.hpp>

#include "learn/classes.hpp"
#include "learn/formulations.hpp"

namespace softmargin::learn {

/// About how a Trainer will be used.
struct Workload {
  std::size_t fits = 1;
  bool are_side_by_side = false;  ///< the fits run through side_by_side()
};

/// The decision functions of one fit, whose `support` counts rows of the data.
struct Solved {
  /// The solver's decision values at a function's rows.
  struct Values {
    Sample sample;
    std::vector<double> values;
    double error = 0;
  };

  double c = 0;
  Summary summary;  ///< without the times and the number of support vectors
  std::vector<DecisionFunction> functions;
  std::vector<double> class_weights;
  std::vector<std::int64_t> weightless_classes;
  std::optional<Calibration> calibration;
  std::vector<Values> values;  ///< one per function, if asked for
};

struct FitRequest {
  double c = 1;
  std::span<const std::size_t> rows = {};  ///< rising; empty for all
  const Solved* start = nullptr;           ///< a fit to the same rows, which serves if its C is smaller
  std::size_t index = 0;                   ///< SolveId::fit
  bool one_of_many = false;                ///< only predictions matter: no exact finish, and no calibration
  bool keeps_values = false;               ///< they make it a better `start`
};

/// Fits a data set, or any part of its rows, at any number of values of C. All fits share the set-up.
class Trainer {
 public:
  /// `data` must outlive it. The scaling and gamma are fitted to the rows in `basis`, or to all if it is
  /// empty. Rows that are spread allow only solve() and finish(), on one thread.
  Trainer(const Dataset& data, const TrainOptions& options, const Workload& workload = {},
          std::span<const std::size_t> basis = {}, SpreadRows* spread = nullptr);

  /// Several threads may call this, and the three below, at once. A class that the rows lack is weightless.
  Solved solve(const FitRequest& request);
  /// It has no provenance.
  Model model_of(const Solved& solved) const;
  /// At rows of the data: [rows][functions].
  std::vector<double> decision_values(const Solved& solved, std::span<const std::size_t> rows) const;
  Labels predict(const Solved& solved, std::span<const std::size_t> rows) const;

  /// For a fit to all rows. The summary's times run from the previous call or, for the first, from
  /// construction.
  Fit finish(Solved solved);

  void side_by_side(std::size_t count, const std::function<void(std::size_t)>& task) {
    set_.side_by_side(count, task);
  }
  const Matrix& scaled_rows() const { return set_.rows(); }
  const Kernel& kernel() const { return set_.kernel(); }
  /// None for regression and one-class.
  const Labels& classes() const { return classes_; }
  std::span<const std::int32_t> class_of_row() const { return class_of_row_; }

 private:
  class Tally;

  Demand demand_of(const Workload& workload) const;
  std::vector<std::size_t> counted_rows(std::span<const std::size_t> rows) const;
  void fit_function(std::size_t index, Sample sample, const FitRequest& request, const TrainOptions& options,
                    Solved& solved, Tally& tally);
  ModelParts assemble(Solved& solved, std::vector<std::size_t>& support_rows) const;
  Resources resources_for(const Model& model, std::size_t rows) const;

  Stopwatch stopwatch_;
  const Dataset& data_;
  TrainOptions options_;
  Labels classes_;
  std::vector<std::int32_t> class_of_row_;
  TrainingSet set_;
  double device_start_seconds_;
  std::optional<std::uint64_t> fingerprint_;
};

}  // namespace softmargin::learn
