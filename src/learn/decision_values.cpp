#include "learn/decision_values.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <ranges>

#include "data/parallel.hpp"
#include "learn/device.hpp"
#include "learn/linear_values.hpp"
#include "learn/precomputed.hpp"
#include "reference/reference.hpp"
#include "solver/kernel_sums.hpp"

namespace softmargin::learn {
namespace {

// Up to this many rows, or operations, plain sums in double finish before a back end would be set up.
constexpr std::size_t kTinyRows = 2;
constexpr double kTinyOperations = 1e6;
// The operations between two reports of progress: enough to repay loading the support vectors again.
constexpr double kCpuBatchOperations = 1e11;
constexpr double kGpuBatchOperations = 1e13;
constexpr double kReferenceBatchOperations = 1e8;
// A batch of so many features and decision values stays in a core's cache, and none has more than the most.
constexpr std::size_t kCachedValues = std::size_t{1} << 18U;
constexpr std::size_t kMostDecisionValues = std::size_t{1} << 24U;

using Functions = std::span<const DecisionFunction>;

Matrix support_of(const Matrix& vectors, std::span<const std::int64_t> support) {
  return support.size() == vectors.rows()
             ? vectors
             : vectors.take(std::vector<std::size_t>(support.begin(), support.end()));
}

/// The sums of some functions, without their biases, as [rows][functions]. A lone function needs only its own
/// support vectors, and no kernel value of its is stored.
class Sums {
 public:
  Sums(const ModelParts& model, Functions functions)
      : model_(model),
        functions_(functions),
        vectors_(functions.size() == 1 ? support_of(model.support_vectors, functions[0].support)
                                       : model.support_vectors) {
    for (const DecisionFunction& function : functions.size() == 1 ? Functions() : functions) {
      combinations_.push_back({function.support, function.coefficients});
    }
  }

  const Matrix& vectors() const { return vectors_; }

  std::vector<double> exact(const Matrix& rows) const {
    return combinations_.empty() ? solver::exact_kernel_sums(lone(), rows)
                                 : solver::exact_kernel_sums(several(), rows);
  }

  std::vector<double> by_reference(const Matrix& rows) const {
    const auto gram = reference::kernel_matrix(model_.kernel, rows, vectors_);
    std::vector<double> sums;
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      for (const DecisionFunction& function : functions_) {
        double& sum = sums.emplace_back();
        for (std::size_t k = 0; k < function.support.size(); ++k) {
          const std::size_t vector = combinations_.empty() ? k : function.support[k];
          sum += function.coefficients[k] * gram[row * vectors_.rows() + vector];
        }
      }
    }
    return sums;
  }

  solver::KernelSums on(Device& device, const Matrix& rows, double accuracy) const {
    const auto load = [&](auto encoding) { return device.load(std::move(encoding)); };
    return device.run([&] {
      return combinations_.empty() ? solver::kernel_sums(load, lone(), rows, accuracy)
                                   : solver::kernel_sums(load, several(), rows, accuracy);
    });
  }

  /// The fewest rows for which a CPU spends only about a tenth of its time on loading the vectors.
  std::size_t least_batch() const {
    // In nanoseconds, roughly.
    const double loading = 4 * static_cast<double>(vectors_.stored_values());
    double each_row = kernel_operations(vectors_, 1) / 200;
    for (const solver::Combination& combination : combinations_) {
      each_row += 3 + 0.1 * static_cast<double>(combination.support.size());
    }
    // Boxes and the lattice pay only where many rows lie close together.
    constexpr std::size_t kRowsPerVector = 32;
    const bool may_skip = combinations_.empty() && model_.kernel.type == KernelType::rbf &&
                          vectors_.columns() <= solver::kMostLocalFeatures;
    return std::max(static_cast<std::size_t>(10 * loading / each_row),
                    may_skip ? kRowsPerVector * vectors_.rows() : 0);
  }

 private:
  solver::KernelExpansion lone() const { return {model_.kernel, vectors_, functions_[0].coefficients}; }
  solver::KernelExpansions several() const { return {model_.kernel, vectors_, combinations_}; }

  const ModelParts& model_;
  Functions functions_;
  Matrix vectors_;
  std::vector<solver::Combination> combinations_;
};

/// The size of a function's terms, as far as it matters to a tie.
double magnitude_of(const DecisionFunction& function) {
  double magnitude = std::abs(function.bias);
  for (std::size_t i = 0; i < function.coefficients.size() && magnitude < 1; ++i) {
    magnitude += std::abs(function.coefficients[i]);
  }
  return std::min(1.0, magnitude);
}

Matrix rows_between(const Matrix& rows, std::size_t first, std::size_t last) {
  if (last - first == rows.rows()) {
    return rows;
  }
  std::vector<std::size_t> members(last - first);
  std::ranges::iota(members, first);
  return rows.take(members);
}

/// Adds the biases to the sums at `rows`, and settles ties. A sum whose error leaves the sign of f in doubt
/// is recomputed in double.
std::vector<double> values_from(solver::KernelSums sums, const ModelParts& model, Functions functions,
                                const Matrix& rows) {
  const std::size_t count = functions.size();
  std::vector<double> biases(count);  // side by side, since each row visits all
  std::ranges::transform(functions, biases.begin(), &DecisionFunction::bias);
  const double doubt = is_regression(model.type) ? -1 : sums.error + kTieThreshold;
  const auto settle = [&](double value, std::size_t k) {
    return settle_tie(value, is_regression(model.type) ? 0 : magnitude_of(functions[k]));
  };
  for_each_block(rows.rows(), block_for(count), [&](std::size_t first, std::size_t last) {
    double* const values = &sums.values[first * count];
    std::vector<std::size_t> doubtful;
    for (std::size_t at = 0; at < (last - first) * count;) {
      for (std::size_t k = 0; k < count; ++k, ++at) {
        values[at] += biases[k];
        if (!(std::abs(values[at]) > doubt && std::isfinite(values[at]))) {
          doubtful.push_back(at);
        }
      }
    }
    // A function by itself costs about as much as one for each class does among all.
    if (sums.error > 0 && count > 1 && doubtful.size() * model.classes.size() > (last - first) * count) {
      const std::vector<double> exact = Sums(model, functions).exact(rows_between(rows, first, last));
      for (const std::size_t at : doubtful) {
        values[at] = exact[at] + biases[at % count];
      }
    } else if (sums.error > 0) {
      std::map<std::size_t, std::vector<std::size_t>> rows_of_function;
      for (const std::size_t at : doubtful) {
        if (!functions[at % count].support.empty()) {
          rows_of_function[at % count].push_back(first + at / count);
        }
      }
      for (const auto& [k, own] : rows_of_function) {
        const std::vector<double> exact = Sums(model, functions.subspan(k, 1)).exact(rows.take(own));
        for (const auto& [row, sum] : std::views::zip(own, exact)) {
          sums.values[row * count + k] = sum + biases[k];
        }
      }
    }
    for (const std::size_t at : doubtful) {
      values[at] = settle(values[at], at % count);
    }
  });
  return std::move(sums.values);
}

/// Cuts rows into batches. Their sizes do not depend on the threads.
class Batches {
 public:
  /// A batch stays in the cache, unless that is under `least` rows, and has no more than `most`.
  Batches(const Matrix& rows, std::size_t functions, std::size_t least, double most) : rows_(rows.rows()) {
    constexpr std::size_t kBookkeeping = 12;  // in values, for each row
    const std::size_t cached = 1 + kCachedValues / (rows.stored_values() / std::max<std::size_t>(1, rows_) +
                                                    functions + kBookkeeping);
    const auto limit = std::clamp<double>(
        most, 2, static_cast<double>(std::max<std::size_t>(2, kMostDecisionValues / functions)));
    const std::size_t wanted = std::min(std::max(cached, least), static_cast<std::size_t>(limit));
    count_ = std::max<std::size_t>(1, blocks_of(rows_, wanted));
    // A small batch takes one thread, and a large one shares out its own work.
    constexpr std::size_t kMostSmall = 4;
    lanes_ = count_ > 1 && wanted <= kMostSmall * cached && static_cast<double>(wanted) < most
                 ? thread_count()
                 : 1;
  }

  /// Joins job(first, last) over all batches. It gives the same number of values for each row.
  template <class Job>
  std::vector<double> run(const ProgressCallback& progress, const Job& job) const {
    const auto start = [&](std::size_t batch) { return batch * rows_ / count_; };
    constexpr std::size_t kWave = 16;  // small batches in each lane, between reports
    const std::size_t wave = lanes_ == 1 ? 1 : kWave * lanes_;
    std::vector<double> all;
    std::once_flag sized;
    for (std::size_t done = 0; done < count_; done += wave) {
      if (progress && !progress({.phase = "predicting", .rows = static_cast<std::int64_t>(start(done))})) {
        throw Interrupted();
      }
      if (count_ == 1) {
        return job(0, rows_);
      }
      run_in_lanes(lanes_, std::min(wave, count_ - done), [&](std::size_t k) {
        const std::size_t first = start(done + k);
        const std::size_t last = start(done + k + 1);
        const std::vector<double> part = job(first, last);
        const std::size_t width = part.size() / (last - first);
        std::call_once(sized, [&] { all = large_vector<double>(rows_ * width); });
        std::ranges::copy(part, all.data() + first * width);
      });
    }
    return all;
  }

 private:
  std::size_t rows_;
  std::size_t count_;
  std::size_t lanes_;
};

}  // namespace

bool keeps_weights(std::size_t functions, const Matrix& rows) {
  constexpr std::size_t kFewValues = std::size_t{1} << 22U;
  const std::size_t each = std::max<std::size_t>(1, std::min(rows.columns(), rows.stored_values()));
  return functions <= std::max(kFewValues, 4 * rows.stored_values()) / each;
}

std::vector<double> decision_values(const ModelParts& model, Functions functions, const Matrix& rows,
                                    const Resources& resources, double accuracy, const Digest& digest) {
  const double operations = kernel_operations(model.support_vectors, rows.rows());
  const bool is_tiny = rows.rows() <= kTinyRows || operations <= kTinyOperations;
  Device device(resources, model.kernel.type, is_tiny ? 0 : operations);
  const auto by_batches = [&](std::size_t least, double most, const auto& values_between) {
    return Batches(rows, functions.size(), least, most)
        .run(resources.progress, [&](std::size_t first, std::size_t last) {
          return digest ? digest(values_between(first, last)) : values_between(first, last);
        });
  };
  if (functions[0].weights.rows() > 0) {
    const LinearValues linear(model, functions, rows);
    return by_batches(0, HUGE_VAL,
                      [&](std::size_t first, std::size_t last) { return linear.at(first, last); });
  }
  const auto from_sums = [&](const auto& sums_at) {
    return [&, sums_at](std::size_t first, std::size_t last) {
      const Matrix batch = rows_between(rows, first, last);
      return values_from(sums_at(batch), model, functions, batch);
    };
  };
  if (model.kernel.type == KernelType::precomputed) {
    return by_batches(rows.rows(), HUGE_VAL, from_sums([&](const Matrix& batch) {
                        return solver::KernelSums{precomputed_sums(model, functions, batch)};
                      }));
  }
  const Sums sums(model, functions);
  const double budget = device.is_reference() ? kReferenceBatchOperations
                        : device.is_gpu()     ? kGpuBatchOperations
                                              : kCpuBatchOperations;
  const bool is_plain = sums.vectors().rows() == 0 || rows.rows() == 0 || (is_tiny && !device.is_gpu());
  return by_batches(device.is_gpu() || is_plain ? rows.rows() : sums.least_batch(),
                    budget / std::max(1.0, kernel_operations(sums.vectors(), 1)),
                    from_sums([&](const Matrix& batch) {
                      return device.is_reference() ? solver::KernelSums{sums.by_reference(batch)}
                             : is_plain            ? solver::KernelSums{sums.exact(batch)}
                                                   : sums.on(device, batch, accuracy);
                    }));
}

}  // namespace softmargin::learn
