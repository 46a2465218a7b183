#include "learn/probability.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "data/parallel.hpp"

namespace softmargin::learn {
namespace {

/// 1 / (1 + exp(z))
double falling_sigmoid(double z) {
  const double small = std::exp(-std::abs(z));
  return (z >= 0 ? small : 1) / (1 + small);
}

/// The cross-entropy of a sigmoid, with its gradient and Hessian in (a, b).
struct Loss {
  double value = 0;
  double da = 0;
  double db = 0;
  double daa = 0;
  double dab = 0;
  double dbb = 0;

  void add(const Sigmoid& sigmoid, double f, double goal, double weight) {
    const double z = sigmoid.a * f + sigmoid.b;
    const double p = falling_sigmoid(z);
    const double curvature = weight * p * (1 - p);
    value += weight * (goal * z - std::min(z, 0.0) - std::log(std::max(p, 1 - p)));
    da += weight * (goal - p) * f;
    db += weight * (goal - p);
    daa += curvature * f * f;
    dab += curvature * f;
    dbb += curvature;
  }
};

/// Newton's method with backtracking, after Lin, Lin and Weng (2007).
template <class LossAt>
Sigmoid minimise(Sigmoid sigmoid, const LossAt& loss_at) {
  constexpr int kMostSteps = 100;
  constexpr double kRidge = 1e-12;
  constexpr double kLeastGain = 1e-13;
  constexpr double kShortestStep = 1e-10;
  Loss loss = loss_at(sigmoid);
  for (int step = 0; step < kMostSteps; ++step) {
    const double determinant = (loss.daa + kRidge) * (loss.dbb + kRidge) - loss.dab * loss.dab;
    const double a = (loss.dab * loss.db - (loss.dbb + kRidge) * loss.da) / determinant;
    const double b = (loss.dab * loss.da - (loss.daa + kRidge) * loss.db) / determinant;
    const double slope = a * loss.da + b * loss.db;
    for (double length = 1;; length /= 2) {
      if (!(slope < -kLeastGain) || length < kShortestStep) {
        return sigmoid;
      }
      const Sigmoid trial{sigmoid.a + length * a, sigmoid.b + length * b};
      if (const Loss there = loss_at(trial); there.value < loss.value + 1e-4 * length * slope) {
        sigmoid = trial;
        loss = there;
        break;
      }
    }
  }
  return sigmoid;
}

/// The second method of Wu, Lin and Weng (2004): p minimises p' Q p with a sum of 1. It stops where LIBSVM's
/// does, so that a model gives the same probabilities in both.
std::vector<double> couple(std::span<const double> q, std::size_t count) {
  const auto classes = static_cast<double>(count);
  std::vector<double> p(count, 1 / classes);
  std::vector<double> qp(count);
  for (std::size_t sweep = 0; sweep < std::max<std::size_t>(100, count); ++sweep) {
    for (std::size_t i = 0; i < count; ++i) {
      qp[i] = std::inner_product(p.begin(), p.end(), &q[i * count], 0.0);
    }
    double pqp = std::inner_product(p.begin(), p.end(), qp.begin(), 0.0);
    if (std::ranges::all_of(qp, [&](double x) { return std::abs(x - pqp) < 0.005 / classes; })) {
      break;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const double change = (pqp - qp[i]) / q[i * count + i];
      const double shrink = 1 / (1 + change);
      p[i] += change;
      pqp = (pqp + change * (change * q[i * count + i] + 2 * qp[i])) * shrink * shrink;
      for (std::size_t j = 0; j < count; ++j) {
        qp[j] = (qp[j] + change * q[i * count + j]) * shrink;
        p[j] *= shrink;
      }
    }
  }
  return p;
}

/// `place` gives each class's index among the `count` that have weight, or `count` if it has none.
void class_probabilities(const ModelParts& model, std::span<const std::size_t> place, std::size_t count,
                         const double* values, double* out) {
  constexpr double kLeast = 1e-7;
  std::vector<double> q(count * count);
  std::vector<double> p(count, 1);
  for (std::size_t k = 0; k < model.functions.size(); ++k) {
    const std::size_t i = place[model.functions[k].positive];
    const std::size_t j = place[model.functions[k].negative];
    if (i < count && j < count) {
      const auto [a, b] = model.calibration->sigmoids[k];
      p[i] = std::clamp(falling_sigmoid(a * values[k] + b), kLeast, 1 - kLeast);
      p[j] = 1 - p[i];
      q[i * count + i] += p[j] * p[j];
      q[j * count + j] += p[i] * p[i];
      q[i * count + j] = q[j * count + i] = -p[i] * p[j];
    }
  }
  if (count > 2) {
    p = couple(q, count);
  }
  for (std::size_t c = 0; c < place.size(); ++c) {
    out[c] = place[c] < count ? p[place[c]] : 0;
  }
}

}  // namespace

Sigmoid fit_sigmoid(std::span<const double> values, std::span<const double> targets,
                    std::span<const double> weights) {
  // Goals short of 0 and 1 keep separable values from giving certainty.
  const auto positives = static_cast<double>(std::ranges::count(targets, 1.0));
  const double negatives = static_cast<double>(targets.size()) - positives;
  const std::array goals = {1 / (negatives + 2), (positives + 1) / (positives + 2)};
  const auto goal = [&](std::size_t i) { return goals[targets[i] > 0 ? 1 : 0]; };

  // In units of the mean weight and of the values' spread, whatever their scale.
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double mean = std::inner_product(weights.begin(), weights.end(), values.begin(), 0.0) / total;
  double mean_goal = 0;
  double spread = 0;
  double covariance = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    mean_goal += weights[i] / total * goal(i);
    spread += weights[i] / total * std::abs(values[i] - mean);
    covariance += weights[i] / total * (values[i] - mean) * goal(i);
  }
  // The loss is convex, and its slope in a at the flat sigmoid is this covariance.
  const Sigmoid flat{0, values.empty() ? 0 : std::log((1 - mean_goal) / mean_goal)};
  if (!(covariance > 1e-12 * std::abs(mean))) {
    return flat;
  }
  const auto [a, b] = minimise(flat, [&](const Sigmoid& sigmoid) {
    Loss loss;
    for (std::size_t i = 0; i < values.size(); ++i) {
      loss.add(sigmoid, (values[i] - mean) / spread, goal(i), weights[i] / total);
    }
    return loss;
  });
  return a < 0 ? Sigmoid{a / spread, b - a * mean / spread} : flat;
}

double fit_noise_scale(std::span<const double> errors, std::span<const double> weights) {
  const auto mean_up_to = [&](double most) {
    double sum = 0;
    double total = 0;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      const double weight = std::abs(errors[i]) <= most ? weights[i] : 0;
      sum += weight * std::abs(errors[i]);
      total += weight;
    }
    return sum / total;
  };
  constexpr double kDeviations = 5;
  return mean_up_to(kDeviations * std::sqrt(2.0) * mean_up_to(HUGE_VAL));
}

std::vector<double> fit_density_marks(std::vector<double> values) {
  constexpr std::size_t kHalf = kDensityMarks / 2;
  std::sort(values.begin(), values.end());
  const auto negatives = static_cast<std::size_t>(std::ranges::lower_bound(values, 0.0) - values.begin());
  const auto edge = [&](std::size_t k) {
    if (k <= kHalf) {
      return k == kHalf ? 0 : std::min(0.0, values[k * negatives / kHalf]);
    }
    const std::size_t end = negatives + (k - kHalf) * (values.size() - negatives) / kHalf;
    return std::max(0.0, values[std::max<std::size_t>(end, 1) - 1]);
  };
  std::vector<double> marks(kDensityMarks);
  for (std::size_t k = 0; k < kDensityMarks; ++k) {
    marks[k] = (edge(k) + edge(k + 1)) / 2;
  }
  return marks;
}

std::vector<double> probabilities(const ModelParts& model, std::span<const double> values) {
  std::vector<double> all;
  if (model.type == ModelType::one_class) {
    for (const std::vector<double>& marks = model.calibration->density_marks; const double value : values) {
      const auto passed = static_cast<double>(std::ranges::upper_bound(marks, value) - marks.begin());
      const double inlier = std::clamp(passed / kDensityMarks, 0.001, 0.999);
      all.insert(all.end(), {1 - inlier, inlier});
    }
    return all;
  }
  const std::size_t count = model.classes.size() - model.weightless_classes.size();
  std::vector<std::size_t> place(model.classes.size());
  for (std::size_t c = 0, next = 0; c < place.size(); ++c) {
    place[c] =
        std::ranges::binary_search(model.weightless_classes, static_cast<std::int64_t>(c)) ? count : next++;
  }
  const std::size_t functions = model.functions.size();
  all.resize(values.size() / functions * place.size());
  for_each_block(
      values.size() / functions, block_for(64 * functions), [&](std::size_t first, std::size_t last) {
        for (std::size_t row = first; row < last; ++row) {
          class_probabilities(model, place, count, &values[row * functions], &all[row * place.size()]);
        }
      });
  return all;
}

Labels likeliest(const std::vector<double>& probabilities, const Labels& outcomes) {
  Labels labels{.words = outcomes.words};
  for (auto row = probabilities.begin(); row != probabilities.end(); row += std::ssize(outcomes.values)) {
    labels.values.push_back(outcomes.values[std::max_element(row, row + std::ssize(outcomes.values)) - row]);
  }
  return labels;
}

}  // namespace softmargin::learn
