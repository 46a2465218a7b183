#include "backend/cases.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>

#include "reference/reference.hpp"
#include "solver/spatial_order.hpp"

namespace softmargin::backend_test {
namespace {

constexpr std::size_t kManyRows = 1100;
constexpr std::size_t kFewRows = 300;  // keeps the reference's work small for wide rows

enum class Form { dense, grid, sparse, local };

struct Recipe {
  Matrix (*rows)();
  Form form;  ///< that the encoding must choose, or the case would not test what its name says
  Kernel kernel;
  bool centre_linear = false;
};

template <class T = double, class Value>
Matrix dense(std::size_t rows, std::size_t columns, const Value& value) {
  std::mt19937_64 random(rows + columns);
  const auto values = std::make_shared<std::vector<T>>(rows * columns);
  std::generate(values->begin(), values->end(), [&] { return static_cast<T>(value(random)); });
  return {rows, columns, std::span<const T>(*values), values};
}

template <class T = double>
Matrix uniform(std::size_t rows, std::size_t columns, double low = -1, double high = 1) {
  return dense<T>(rows, columns,
                  [=](auto& random) { return std::uniform_real_distribution(low, high)(random); });
}

// Rows of every length up to `longest`, one far longer, and columns from common to unique.
Matrix sparse(std::size_t rows, std::int64_t columns, std::size_t longest) {
  std::mt19937_64 random(rows);
  std::uniform_real_distribution<double> unit;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t length = row == 7 ? 12 * longest : row % (longest + 1);
    std::map<std::int64_t, double> entries;
    for (std::size_t k = 0; k < length; ++k) {
      const auto column = static_cast<std::int64_t>(std::pow(columns, unit(random))) - 1;
      entries[column] = (unit(random) - 0.3) * 3 / std::sqrt(length);
    }
    for (const auto& [column, value] : entries) {
      indices.push_back(column);
      values.push_back(value);
    }
    offsets.push_back(std::ssize(indices));
  }
  return Matrix::sparse(columns, offsets, indices, values);
}

Kernel rbf(double gamma) {
  return {.type = KernelType::rbf, .gamma = gamma};
}
Kernel poly(double gamma, int degree, double coef0) {
  return {.type = KernelType::poly, .gamma = gamma, .coef0 = coef0, .degree = degree};
}
Kernel sigmoid(double gamma) {
  return {.type = KernelType::sigmoid, .gamma = gamma, .coef0 = -0.4};
}

Matrix gram_of(const Matrix& rows) {
  return Matrix::dense(rows.rows(), rows.rows(), reference::kernel_matrix(poly(1, 2, 1), rows, rows));
}

const std::map<std::string, Recipe>& recipes() {
  constexpr Kernel kLinear{.type = KernelType::linear};
  const auto narrow = [] { return uniform(kManyRows, 5); };
  const auto wide = [] { return uniform(kFewRows, 131); };
  const auto pixels = [] {
    return dense(kFewRows, 133, [](auto& random) {
      return static_cast<double>(std::clamp<std::uint64_t>(random() % 400, 70, 325) - 70) / 255;
    });
  };
  const auto bits = [] { return dense(kFewRows, 37, [](auto& random) { return random() % 3 == 0; }); };
  const auto short_rows = [] { return sparse(kManyRows, 200, 11); };
  const auto text = [] { return sparse(kFewRows, std::int64_t{1} << 34, 70); };
  static const std::map<std::string, Recipe> all{
      {"line_rbf", {[] { return uniform(kFewRows, 1); }, Form::dense, rbf(3)}},
      {"cube_rbf", {[] { return uniform(kFewRows, 3); }, Form::dense, rbf(4)}},
      {"narrow_rbf", {narrow, Form::dense, rbf(0.7)}},
      {"narrow_linear", {narrow, Form::dense, kLinear}},
      {"narrow_poly", {narrow, Form::dense, poly(0.5, 3, 0.25)}},
      {"narrow_sigmoid", {narrow, Form::dense, sigmoid(3)}},
      {"offset_rbf", {[] { return uniform(kFewRows, 9, 1e8, 1e8 + 2); }, Form::dense, rbf(0.4)}},
      {"offset_linear", {[] { return uniform(kFewRows, 17, 50, 52); }, Form::dense, kLinear, true}},
      {"identity_rbf", {[] { return uniform(kFewRows, 3); }, Form::dense, rbf(1e4)}},
      {"float32_rbf", {[] { return uniform<float>(kFewRows, 33); }, Form::dense, rbf(0.05)}},
      {"wide_rbf", {wide, Form::dense, rbf(0.02)}},
      {"wide_linear", {wide, Form::dense, kLinear}},
      {"wide_poly", {wide, Form::dense, poly(0.03, 2, 0)}},
      {"wide_sigmoid", {wide, Form::dense, sigmoid(0.1)}},
      {"grid_rbf", {pixels, Form::grid, rbf(0.03)}},
      {"grid_poly", {pixels, Form::grid, poly(0.02, 5, -0.5)}},
      {"bits_rbf", {bits, Form::grid, rbf(0.05)}},
      {"bits_sigmoid", {bits, Form::grid, sigmoid(0.1)}},
      {"sparse_rbf", {short_rows, Form::sparse, rbf(0.5)}},
      {"sparse_linear", {short_rows, Form::sparse, kLinear}},
      {"sparse_poly", {short_rows, Form::sparse, poly(0.7, 4, 1)}},
      {"text_rbf", {text, Form::sparse, rbf(0.5)}},
      {"text_linear", {text, Form::sparse, kLinear}},
      {"text_sigmoid", {text, Form::sparse, sigmoid(1)}},
      {"precomputed",
       {[] { return gram_of(uniform(kFewRows + 1, 7)); }, Form::dense, {.type = KernelType::precomputed}}},
      {"local_rbf", {[] { return uniform(4400, 2); }, Form::local, rbf(150)}},
  };
  return all;
}

Form form_of(const solver::Encoding& encoding) {
  if (encoding.is_local()) {
    return Form::local;
  }
  if (encoding.grid()) {
    return Form::grid;
  }
  return encoding.sparse() ? Form::sparse : Form::dense;
}

Matrix centred(const Matrix& rows, std::span<const double> centre) {
  std::vector<double> values;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    rows.for_each_value(row,
                        [&](std::size_t column, double value) { values.push_back(value - centre[column]); });
  }
  return Matrix::dense(rows.rows(), rows.columns(), values);
}

Case build(const Recipe& recipe) {
  const Matrix matrix = recipe.rows();
  Case built{.encoding = std::make_shared<solver::Encoding>(matrix, recipe.kernel, recipe.centre_linear)};
  if (form_of(*built.encoding) != recipe.form) {
    throw std::logic_error("the encoding no longer gives this case the form that it is meant to test");
  }
  std::vector<Index> chosen(std::min(matrix.rows(), kManyRows));
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    chosen[k] = static_cast<Index>(matrix.rows() - 1 - k * matrix.rows() / chosen.size());
  }
  built.slot.assign(matrix.rows(), solver::kNone);
  for (const Index k : solver::arrange(*built.encoding, chosen)) {
    built.slot[chosen[k]] = static_cast<Index>(built.rows.size());
    built.rows.push_back(chosen[k]);
  }
  if (recipe.kernel.type == KernelType::precomputed) {
    const auto values = std::get<std::span<const double>>(matrix.storage());
    for (const Index row : built.rows) {
      for (const Index column : built.rows) {
        built.gram.push_back(values[row * matrix.columns() + column]);
      }
    }
    return built;
  }
  Matrix used = matrix.take(std::vector<std::size_t>(built.rows.begin(), built.rows.end()));
  if (recipe.centre_linear) {
    used = centred(used, built.encoding->centre());
  }
  built.gram = reference::kernel_matrix(recipe.kernel, used, used);
  return built;
}

}  // namespace

std::vector<std::string> case_names() {
  std::vector<std::string> names;
  for (const auto& [name, recipe] : recipes()) {
    names.push_back(name);
  }
  return names;
}

const Case& case_named(const std::string& name) {
  static std::map<std::string, Case> built;
  const auto found = built.find(name);
  return found != built.end() ? found->second : built[name] = build(recipes().at(name));
}

std::vector<solver::Variable> make_variables(const Case& problem, Index count, int groups,
                                             std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> unit;
  std::vector<solver::Variable> variables(count);
  for (Index k = 0; k < count; ++k) {
    solver::Variable& variable = variables[k];
    const double bound = random() % 16 == 0 ? 0 : 0.5 + unit(random);
    (random() % 2 == 0 ? variable.upper = bound : variable.lower = -bound);
    const double share[] = {0, 0, 1, unit(random)};
    variable.beta = (variable.lower + variable.upper) * share[random() % 4];
    variable.target = 2 * unit(random) - 1;
    variable.residual = static_cast<double>(random() % 9) / 4 - 1;
    variable.row = problem.rows[k * problem.rows.size() / count];
    variable.origin = 3 * (count - k);
    variable.group = static_cast<std::uint8_t>(random() % groups);
    variable.tier = static_cast<std::uint8_t>(random() % 4);
  }
  return variables;
}

}  // namespace softmargin::backend_test
