#include "python/convert.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <span>
#include <string>
#include <type_traits>

#include "io/names.hpp"

namespace softmargin::python {
namespace {

template <class Value, int kDimensions>
using Array = nb::ndarray<const Value, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;

// No conversion is allowed: it would leave the span pointing into a temporary.
template <class Value>
std::span<const Value> span_of(nb::handle object) {
  const auto array = nb::cast<Array<Value, 1>>(object, false);
  return {array.data(), array.size()};
}

template <class Value>
bool borrow_dense(nb::handle object, BorrowedRows& rows) {
  Array<Value, 2> array;
  if (!nb::try_cast(object, array, false)) {
    return false;
  }
  rows.rows = array.shape(0);
  rows.columns = array.shape(1);
  rows.storage = std::span<const Value>(array.data(), array.size());
  return true;
}

/// Leaves the field as it is if the dictionary has no such key.
template <class Field>
void read(nb::handle object, const char* key, Field& field) {
  if (const auto dictionary = nb::borrow<nb::dict>(object); dictionary.contains(key)) {
    if constexpr (std::is_enum_v<Field>) {
      field = named<Field>(nb::cast<std::string>(dictionary[key]));
    } else {
      field = nb::cast<Field>(dictionary[key]);
    }
  }
}

}  // namespace

BorrowedRows::BorrowedRows(nb::handle object) {
  if (nb::isinstance<nb::tuple>(object)) {
    const Matrix::Sparse sparse{span_of<std::int64_t>(object[2]), span_of<std::int64_t>(object[1]),
                                span_of<double>(object[0])};
    rows = sparse.offsets.size() - 1;
    columns = nb::cast<std::size_t>(object[3]);
    storage = sparse;
  } else if (!borrow_dense<double>(object, *this) && !borrow_dense<float>(object, *this)) {
    throw nb::type_error("rows must be a C-ordered array of float64 or float32");
  }
}

double BorrowedRows::values_against(std::size_t others) const {
  return static_cast<double>(rows) * (static_cast<double>(others) + static_cast<double>(columns));
}

BorrowedData::BorrowedData(nb::handle object)
    : features(object.attr("rows")),
      labels{to_vector(object.attr("labels")), nb::cast<std::vector<std::string>>(object.attr("words"))},
      schema{.column_names = nb::cast<std::vector<std::string>>(object.attr("column_names"))},
      weights(to_vector(object.attr("weights"))) {}

Dataset BorrowedData::take() {
  return {features.matrix(), std::move(labels), std::move(schema), std::move(weights)};
}

std::vector<double> to_vector(nb::handle array) {
  const auto values = span_of<double>(array);
  return {values.begin(), values.end()};
}

Resources to_resources(nb::handle object) {
  Resources resources;
  read(object, "device", resources.device);
  read(object, "threads", resources.threads);
  read(object, "memory_bytes", resources.memory_bytes);
  return resources;
}

TrainOptions to_options(nb::handle object) {
  TrainOptions options;
  read(object, "type", options.type);
  read(object, "C", options.c);
  read(object, "nu", options.nu);
  read(object, "epsilon", options.epsilon);
  read(object, "kernel", options.kernel);
  if (nb::isinstance<nb::str>(object["gamma"])) {
    read(object, "gamma", options.gamma.emplace<GammaRule>());
  } else {
    read(object, "gamma", options.gamma.emplace<double>());
  }
  read(object, "degree", options.degree);
  read(object, "coef0", options.coef0);
  read(object, "balanced", options.balanced);
  read(object, "probability", options.probability);
  read(object, "tol", options.tolerance);
  read(object, "seed", options.seed);
  read(object, "max_iter", options.limits.rounds);
  for (const auto [label, weight] : nb::cast<nb::dict>(object["class_weight"])) {
    options.class_weights.push_back({nb::cast<std::string>(label), nb::cast<double>(weight)});
  }
  return options;
}

TuneOptions to_search(nb::handle object) {
  TuneOptions search;
  read(object, "C", search.values_of_c);
  read(object, "gamma", search.values_of_gamma);
  read(object, "keep_gamma", search.keep_gamma);
  read(object, "folds", search.folds.count);
  read(object, "fold_of_row", search.folds.of_row);
  if (!object["metric"].is_none()) {
    read(object, "metric", search.metric.emplace());
  }
  return search;
}

nb::object to_python(const Matrix& matrix) {
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  values.reserve(matrix.stored_values());
  if (const auto* sparse = std::get_if<Matrix::Sparse>(&matrix.storage())) {
    offsets.assign(sparse->offsets.begin(), sparse->offsets.end());
    indices.assign(sparse->indices.begin(), sparse->indices.end());
  }
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    matrix.for_each_value(row, [&](std::size_t /*column*/, double value) { values.push_back(value); });
  }
  if (!matrix.is_sparse()) {
    return to_array(std::move(values), {matrix.rows(), matrix.columns()});
  }
  return nb::make_tuple(to_array(std::move(values)), to_array(std::move(indices)),
                        to_array(std::move(offsets)), matrix.columns());
}

nb::object to_python(const Json& json) {
  return std::visit(
      []<class Value>(const Value& value) -> nb::object {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return nb::none();
        } else if constexpr (std::is_same_v<Value, Json::Array>) {
          nb::list items;
          for (const Json& item : value) {
            items.append(to_python(item));
          }
          return items;
        } else if constexpr (std::is_same_v<Value, Json::Object>) {
          nb::dict members;
          for (const auto& [key, member] : value) {
            members[key.c_str()] = to_python(member);
          }
          return members;
        } else {
          return nb::cast(value);
        }
      },
      json.value());
}

}  // namespace softmargin::python
