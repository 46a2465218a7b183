// The worked examples on the eight and nine points of generate::separable and generate::intruder, with the
// linear kernel. The second component of w is always 0.

#include "learn/tables.hpp"

#include <fmt/format.h>

#include <limits>

#include <softmargin/explain.hpp>
#include <softmargin/generate.hpp>

namespace softmargin::learn {
namespace {

// The exact values must hold to this, relative to those above 1; printed ones to their last digit.
constexpr double kExact = 1e-9;
constexpr double kShift = 10;

/// A report, with w and b in the table's own coordinates.
struct Outcome : Report {
  double w1 = 0;
  double w2 = 0;
};

class Examiner {
 public:
  Examiner(const Resources& resources, const Disguise& disguise)
      : resources_(resources), disguise_(disguise) {}

  void begin(int table, double c) {
    table_ = fmt::format("table {}", table);
    c_ = c;
  }

  /// Trains on the points moved by (shift, 0).
  Outcome fit(const Dataset& points, BiasForm form = BiasForm::free, double shift = 0) const {
    const auto offset = form == BiasForm::free ? disguise_.offset : std::array<double, 2>{};
    const Dataset data = disguised(points, shift, offset);
    const Model model =
        train(data, {.c = c_, .kernel = KernelType::linear, .bias = form, .resources = resources_}).model;
    Outcome outcome{explain(model, data, {.resources = resources_})};

    const double sign = disguise_.swaps_labels ? -1 : 1;
    std::array<double, 2> w = {};
    model.parts().functions[0].weights.for_each_value(0, [&](std::size_t k, double x) { w.at(k) = x; });
    outcome.w1 = sign * (cosine_ * w[0] + sine_ * w[1]);
    outcome.w2 = sign * (cosine_ * w[1] - sine_ * w[0]);
    for (double* bias : {&outcome.bias, &outcome.bias_low, &outcome.bias_high}) {
      *bias = sign * (*bias + w[0] * offset[0] + w[1] * offset[1]);
    }
    if (disguise_.swaps_labels) {
      std::swap(outcome.bias_low, outcome.bias_high);
      outcome.errors -= outcome.on_boundary;  // those rows are now negative, and a tie predicts +1
    }
    return outcome;
  }

  void expect(const char* quantity, double expected, double computed, double tolerance = 0) {
    checks.push_back({resources_.device, table_, fmt::format("C = {}", c_), quantity, expected, computed,
                      std::max(tolerance, kExact * std::max(1.0, std::abs(expected)))});
  }
  void expect_count(const char* quantity, int expected, std::size_t computed) {
    expect(quantity, expected, static_cast<double>(computed));
  }

  std::vector<Check> checks;

 private:
  Dataset disguised(const Dataset& points, double shift, const std::array<double, 2>& offset) const {
    const std::size_t rows = points.rows();
    std::vector<double> values(2 * rows);
    std::vector<double> labels(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      std::array<double, 2> x = {shift, 0};
      points.features().for_each_value(row, [&](std::size_t k, double value) { x.at(k) += value; });
      const std::size_t place = row * disguise_.row_stride % rows;
      values[2 * place] = cosine_ * x[0] - sine_ * x[1] + offset[0];
      values[2 * place + 1] = sine_ * x[0] + cosine_ * x[1] + offset[1];
      labels[place] = points.labels().values[row] * (disguise_.swaps_labels ? -1 : 1);
    }
    return {Matrix::dense(rows, 2, std::move(values)), {std::move(labels)}};
  }

  const Resources& resources_;
  const Disguise& disguise_;
  double cosine_ = std::cos(disguise_.angle);
  double sine_ = std::sin(disguise_.angle);
  std::string table_;
  double c_ = 0;
};

void sweep_over_c(Examiner& examiner) {
  struct Row {
    double c, w1, bias_low, bias_high, slack;
    int with_slack, wrong;
    double objective;
  };
  for (const Row& row :
       {Row{0.01, 1. / 8, -1, -7. / 8, 103. / 16, 8, 4, 231. / 3200},
        Row{0.1, 1. / 3, -1, -1, 23. / 6, 4, 1, 79. / 180}, Row{0.5, 1. / 3, -1, -1, 23. / 6, 4, 1, 71. / 36},
        Row{1, 0.5, -1.5, -1, 3.75, 4, 1, 3.875}, Row{2, 1, -2, -2, 3.5, 1, 1, 7.5},
        Row{10, 1, -2, -2, 3.5, 1, 1, 35.5}, Row{100, 1, -2, -2, 3.5, 1, 1, 350.5},
        Row{1000, 1, -2, -2, 3.5, 1, 1, 3500.5}}) {
    examiner.begin(1, row.c);
    const Outcome fit = examiner.fit(generate::intruder());
    examiner.expect("w1", row.w1, fit.w1);
    examiner.expect("w2", 0, fit.w2);
    examiner.expect("b", (row.bias_low + row.bias_high) / 2, fit.bias);
    examiner.expect("least b", row.bias_low, fit.bias_low);
    examiner.expect("greatest b", row.bias_high, fit.bias_high);
    examiner.expect("margin", 1 / row.w1, fit.margin);
    examiner.expect("total slack", row.slack, fit.total_slack);
    examiner.expect_count("with slack", row.with_slack, fit.with_slack);
    examiner.expect_count("wrong side", row.wrong, fit.wrong_side);
    examiner.expect_count("errors", row.wrong, fit.errors);
    examiner.expect("|w|^2 / 2", row.w1 * row.w1 / 2, fit.weight_norm * fit.weight_norm / 2);
    examiner.expect("objective", row.objective, fit.objective);
    examiner.expect("dual objective", row.objective, fit.dual_objective);
  }
}

void large_c_recovers_the_hard_margin(Examiner& examiner) {
  for (const double c : {0.1, 0.5, 1., 5., 50., 500., 5000., std::numeric_limits<double>::infinity()}) {
    const bool is_soft = c < 0.5;
    examiner.begin(2, c);
    const Outcome fit = examiner.fit(generate::separable());
    examiner.expect("margin", is_soft ? 2 : 1, fit.margin);
    examiner.expect("total slack", is_soft ? 1.5 : 0, fit.total_slack);
    examiner.expect("|w - w*|", is_soft ? 0.5 : 0, std::hypot(fit.w1 - 1, fit.w2));
    examiner.expect("|b - b*|", is_soft ? 1 : 0, std::abs(fit.bias + 2));
  }
}

void small_c_gives_up(Examiner& examiner) {
  struct Row {
    double c, norm, slack;
    int errors;
  };
  for (const Row& row :
       {Row{0.0001, 0.00125, 511. / 64, 4}, Row{0.001, 0.0125, 251. / 32, 4}, Row{0.01, 0.125, 103. / 16, 4},
        Row{0.1, 1. / 3, 23. / 6, 1}, Row{0.2, 1. / 3, 23. / 6, 1}}) {
    examiner.begin(3, row.c);
    const Outcome fit = examiner.fit(generate::intruder());
    examiner.expect("|w|", row.norm, fit.weight_norm);
    examiner.expect("margin", 1 / row.norm, fit.margin);
    examiner.expect("total slack", row.slack, fit.total_slack);
    examiner.expect_count("errors", row.errors, fit.errors);
  }
}

void boundary_through_training_points(Examiner& examiner) {
  for (const double c : {0.05, 0.1}) {
    examiner.begin(4, c);
    const Outcome fit = examiner.fit(generate::intruder());
    examiner.expect("w1", 1. / 3, fit.w1);
    examiner.expect("b", -1, fit.bias);
    examiner.expect_count("errors", 1, fit.errors);
    examiner.expect_count("on boundary", 2, fit.on_boundary);
  }
}

void moving_the_origin(Examiner& examiner) {
  struct Row {
    double c, w1, bias, shifted_w1, shifted_bias, objective_change, last_digit;
  };
  const auto bias_drift = [](const Outcome& here, const Outcome& there) {
    return std::abs(there.bias - (here.bias - here.w1 * kShift));
  };
  const auto weight_change = [](const Outcome& here, const Outcome& there) {
    return std::hypot(there.w1 - here.w1, there.w2 - here.w2);
  };
  for (const Row& row : {Row{0.1, 159. / 740, -107. / 370, 359. / 5140, -151. / 1285, 0.2272, 1e-4},
                         Row{1, 0.5, -1, 71. / 514, -311. / 257, 3.673, 1e-3},
                         Row{10, 0.8, -1.4, 1. / 3, -13. / 3, 10.48, 1e-2}}) {
    examiner.begin(5, row.c);
    Outcome here = examiner.fit(generate::intruder());
    Outcome there = examiner.fit(generate::intruder(), BiasForm::free, kShift);
    examiner.expect("free: change in w", 0, weight_change(here, there));
    examiner.expect("free: drift of b", 0, bias_drift(here, there));
    examiner.expect("free: change in objective", 0, there.objective - here.objective);

    here = examiner.fit(generate::intruder(), BiasForm::penalised);
    there = examiner.fit(generate::intruder(), BiasForm::penalised, kShift);
    examiner.expect("penalised: w1", row.w1, here.w1);
    examiner.expect("penalised: b", row.bias, here.bias);
    examiner.expect("penalised: shifted w1", row.shifted_w1, there.w1);
    examiner.expect("penalised: shifted b", row.shifted_bias, there.bias);
    examiner.expect("penalised: change in w", row.w1 - row.shifted_w1, weight_change(here, there));
    examiner.expect("penalised: drift of b", row.shifted_bias - row.bias + row.w1 * kShift,
                    bias_drift(here, there));
    examiner.expect("penalised: change in objective", row.objective_change, there.objective - here.objective,
                    row.last_digit / 2);
  }
}

}  // namespace

std::vector<Check> check_tables(const Resources& resources, const Disguise& disguise) {
  Examiner examiner(resources, disguise);
  sweep_over_c(examiner);
  large_c_recovers_the_hard_margin(examiner);
  small_c_gives_up(examiner);
  boundary_through_training_points(examiner);
  moving_the_origin(examiner);
  return std::move(examiner.checks);
}

}  // namespace softmargin::learn
