#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <softmargin/train.hpp>

#include "learn/device.hpp"

namespace softmargin::learn {

/// The features of a data set that several processes share, as the one that trains sees them. Its Dataset has
/// every label and weight, and features of the right shape that hold no values.
class SpreadRows {
 public:
  struct Loaded {
    Scaling scaling;
    Matrix share;  ///< this process's rows, scaled
    std::shared_ptr<solver::Engine> engine;
  };

  virtual ~SpreadRows() = default;

  virtual std::uint64_t fingerprint() const = 0;

  /// Call these once each, in order. The device is this process's, and `basis` is as for a TrainingSet.
  virtual Device start_devices() = 0;
  virtual Loaded load(std::span<const std::size_t> basis, Device& device) = 0;

  /// Scaled rows.
  virtual Matrix take(std::span<const std::size_t> rows) = 0;
};

/// train(), where `spread` may be null.
Fit train(const Dataset& data, const TrainOptions& options, SpreadRows* spread);

}  // namespace softmargin::learn
