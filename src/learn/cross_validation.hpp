#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <softmargin/tune.hpp>

#include "learn/journal.hpp"
#include "learn/trainer.hpp"

namespace softmargin::learn {

/// Throws InvalidArgument if no data could be split so.
void check_folds(const Folds& folds);

struct Fold {
  std::size_t index = 0;
  std::vector<std::size_t> training;  ///< rising
  std::vector<std::size_t> held_out;
};

/// One split of a data set into folds, and the clock of the job that uses it.
class CrossValidator {
 public:
  using Task = std::function<void(Trainer&, const Fold&)>;

  /// `data` must outlive it.
  CrossValidator(const Dataset& data, const TrainOptions& options, const Folds& folds);

  std::size_t count() const { return count_; }
  const std::vector<std::size_t>& fold_of_row() const { return fold_of_row_; }
  /// What tells this split from others, for a checkpoint.
  std::pair<std::string, std::string> setting() const;
  /// With the time that is left as their limit.
  TrainOptions remaining(TrainOptions options) const;

  /// Runs a task of about `fits` fits for each fold, possibly several at once. Folds share one trainer,
  /// unless a scaling or a gamma has to be fitted to each.
  void for_each_fold(const TrainOptions& options, std::size_t fits, const Task& task) const;

 private:
  Fold fold(std::size_t index) const;

  Stopwatch stopwatch_;
  const Dataset& data_;
  std::size_t count_ = 0;
  std::vector<std::size_t> fold_of_row_;
};

/// Throws Interrupted in place of a fit that was.
Solved solve_fold(Trainer& trainer, const FitRequest& request);

}  // namespace softmargin::learn
