#include "io/libsvm_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include <softmargin/errors.hpp>

#include "data/parallel.hpp"
#include "data/parameters.hpp"
#include "io/libsvm_text.hpp"
#include "io/text.hpp"
#include "learn/probability.hpp"

// Nothing is allocated for a count that the file states until the text has shown that many values.

namespace softmargin {
namespace {

constexpr std::string_view kBlanks = " \t\r";
constexpr std::array<std::string_view, 14> kKeys{
    "svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class",           "total_sv",
    "rho",      "label",       "probA",  "probB", "nr_sv", "prob_density_marks", "SV"};

// These remove what they return. A word is empty at the end of its line.
std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  const std::string_view word = line.substr(0, line.find_first_of(kBlanks));
  line.remove_prefix(word.size());
  return word;
}

std::string_view take_line(std::string_view& text) {
  const std::size_t end = text.find('\n');
  if (end == std::string_view::npos) {
    throw InvalidArgument(
        "the file is truncated: it ends before the line 'SV', or its last line has no line feed");
  }
  return std::exchange(text, text.substr(end + 1)).substr(0, end);
}

// The lines before "SV", each a key and its values.
class Header {
 public:
  /// Removes the header from `text`.
  explicit Header(std::string_view& text) {
    for (; !has("SV"); ++lines_) {
      std::string_view line = take_line(text);
      const std::string_view key = take_word(line);
      if (key.empty()) {
        continue;
      }
      if (std::find(kKeys.begin(), kKeys.end(), key) == kKeys.end()) {
        throw InvalidArgument(
            fmt::format("line {} starts with the unknown key {}", lines_ + 1, excerpt(key)));
      }
      if (!entries_.emplace(key, line).second) {
        throw InvalidArgument(fmt::format("line {} repeats the key {}", lines_ + 1, excerpt(key)));
      }
    }
  }

  std::size_t lines() const { return lines_; }
  bool has(std::string_view key) const { return entries_.contains(key); }

  std::vector<std::string_view> words(std::string_view key, std::size_t count) const {
    std::vector<std::string_view> found;
    std::string_view line = has(key) ? entries_.at(key) : "";
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
      found.push_back(word);
    }
    if (found.size() != count) {
      throw InvalidArgument(
          fmt::format("the model needs a line '{}' with {} value{}", key, count, count == 1 ? "" : "s"));
    }
    return found;
  }

  std::vector<double> numbers(std::string_view key, std::size_t count) const {
    std::vector<double> values;
    for (const std::string_view word : words(key, count)) {
      const auto value = parse_number(word);
      if (!value || !std::isfinite(*value)) {
        throw InvalidArgument(fmt::format("{} must be a finite number, got {}", key, excerpt(word)));
      }
      values.push_back(*value + 0.0);
    }
    return values;
  }

  std::vector<std::size_t> counts(std::string_view key, std::size_t count) const {
    std::vector<std::size_t> values;
    for (const double value : numbers(key, count)) {
      if (!is_int(value) || value < 0) {
        throw InvalidArgument(
            fmt::format("{} must be a whole number from 0 to 2^31 - 1, got {}", key, value));
      }
      values.push_back(static_cast<std::size_t>(value));
    }
    return values;
  }

  double number(std::string_view key) const { return numbers(key, 1)[0]; }
  std::size_t count(std::string_view key) const { return counts(key, 1)[0]; }

  template <class Names>
  auto choice(std::string_view key, const Names& names) const {
    const std::string_view word = words(key, 1)[0];
    for (const auto& [value, name] : names) {
      if (name == word) {
        return value;
      }
    }
    throw InvalidArgument(fmt::format("the {} {} is unknown", key, excerpt(word)));
  }

 private:
  std::map<std::string_view, std::string_view> entries_;
  std::size_t lines_ = 0;
};

Kernel kernel_from(const Header& header) {
  Kernel kernel{header.choice("kernel_type", kLibsvmKernels)};
  kernel.gamma = has_gamma(kernel.type) ? header.number("gamma") : kernel.gamma;
  kernel.coef0 = has_coef0(kernel.type) ? header.number("coef0") : kernel.coef0;
  kernel.degree = kernel.type == KernelType::poly ? static_cast<int>(header.count("degree")) : kernel.degree;
  return kernel;
}

struct Vectors {
  std::vector<double> coefficients;  // [vectors][slots]
  Matrix rows;
  Schema schema;
};

// Each line's coefficients give way to a label, so that the data files' parser can read the rest.
Vectors vectors_from(std::string_view text, std::size_t slots, const std::string& file_name,
                     std::size_t first_line) {
  constexpr std::size_t kBlockBytes = std::size_t{1} << 20U;
  std::vector<double> coefficients;
  std::vector<std::string> blocks(1);
  for (std::size_t number = first_line; text.find_first_not_of(" \t") != std::string_view::npos; ++number) {
    std::string_view line = take_line(text);
    std::string& block = blocks.back().size() < kBlockBytes ? blocks.back() : blocks.emplace_back();
    if (line.find_first_not_of(kBlanks) != std::string_view::npos) {
      for (std::size_t slot = 0; slot < slots; ++slot) {
        const std::string_view word = take_word(line);
        const auto value = parse_number(word);
        if (!value || !std::isfinite(*value)) {
          throw FileError(fmt::format("{}, line {}: coefficient {} of {} must be a finite number, got {}",
                                      file_name, number, slot + 1, slots, excerpt(word)));
        }
        coefficients.push_back(*value);
      }
      block.append("0").append(line);
    }
    block += '\n';
  }
  std::vector<TextRows> parsed(blocks.size());
  run_tasks(blocks.size(), [&](std::size_t k) { parsed[k].parse(std::exchange(blocks[k], {}), {}); });
  const Dataset data = TextBatcher(file_name, {}, first_line).batch(parsed);
  return {std::move(coefficients), data.features(), data.schema()};
}

// From "0:serial" to a 1 in that column.
Matrix marks_for_serials(const Vectors& vectors) {
  const Matrix& serials = vectors.rows;
  std::vector<std::int64_t> columns(serials.rows());
  std::size_t width = 1;
  for (std::size_t row = 0; row < serials.rows(); ++row) {
    double serial = 0;
    serials.for_each_value(row, [&](std::size_t /*column*/, double value) { serial = value; });
    if (vectors.schema.index_base != 0 || serials.columns() != 1 || !is_int(serial) || serial < 0) {
      throw InvalidArgument(
          "with a precomputed kernel, each support vector must be 0:N, where N is its serial number");
    }
    columns[row] = static_cast<std::int64_t>(serial);
    width = std::max(width, static_cast<std::size_t>(serial) + 1);
  }
  std::vector<std::int64_t> offsets(serials.rows() + 1);
  std::ranges::iota(offsets, 0);
  return Matrix::sparse(width, std::move(offsets), std::move(columns),
                        std::vector<double>(serials.rows(), 1));
}

// Fills in the sorted classes and their pairs, and returns the order of the list.
std::vector<std::size_t> add_classes(ModelParts& parts, const std::vector<double>& listed) {
  std::vector<double>& sorted = parts.classes.values = listed;
  std::sort(sorted.begin(), sorted.end());
  if (std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end()) {
    throw InvalidArgument("the labels must be distinct");
  }
  std::vector<std::size_t> order;
  for (std::size_t k = 0; k < listed.size(); ++k) {
    order.push_back(std::lower_bound(sorted.begin(), sorted.end(), listed[k]) - sorted.begin());
    for (std::size_t later = k + 1; later < listed.size(); ++later) {
      parts.functions.push_back({.negative = k, .positive = later});
    }
  }
  return order;
}

// Where each listed class's support vectors start. Without classes, all belong to the first of two.
std::vector<std::size_t> group_starts(const Header& header, std::size_t classes, std::size_t total) {
  if (classes == 0) {
    return {0, total, total};
  }
  std::vector<std::size_t> starts{0};
  for (const std::size_t count : header.counts("nr_sv", classes)) {
    starts.push_back(starts.back() + count);
  }
  if (starts.back() != total) {
    throw InvalidArgument(fmt::format("nr_sv adds up to {}, but total_sv is {}", starts.back(), total));
  }
  return starts;
}

void add_terms(DecisionFunction& function, const ListedPair& pair, const std::vector<std::size_t>& starts,
               const std::vector<double>& coefficients) {
  const std::size_t slots = starts.size() - 2;
  for (const auto& [group, slot] : {std::pair(pair.first, pair.second - 1), {pair.second, pair.first}}) {
    for (std::size_t vector = starts[group]; vector < starts[group + 1]; ++vector) {
      if (const double value = coefficients[vector * slots + slot]; value != 0) {
        function.support.push_back(static_cast<std::int64_t>(vector));
        function.coefficients.push_back(pair.sign * value);
      }
    }
  }
}

std::optional<Calibration> calibration_from(const Header& header, ModelType type,
                                            const std::vector<ListedPair>& pairs) {
  if (type == ModelType::one_class && header.has("prob_density_marks")) {
    return Calibration{.density_marks = header.numbers("prob_density_marks", learn::kDensityMarks)};
  }
  if (is_regression(type) && header.has("probA")) {
    return Calibration{.noise_scale = header.number("probA")};
  }
  if (!is_classifier(type) || !(header.has("probA") || header.has("probB"))) {
    return std::nullopt;
  }
  const std::vector<double> slopes = header.numbers("probA", pairs.size());
  const std::vector<double> offsets = header.numbers("probB", pairs.size());
  Calibration calibration{.sigmoids = std::vector<Sigmoid>(pairs.size())};
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    calibration.sigmoids[pairs[k].function] = {slopes[k], pairs[k].sign * offsets[k]};
  }
  return calibration;
}

}  // namespace

std::vector<ListedPair> listed_pairs(const ModelParts& parts, std::span<const std::size_t> order) {
  if (!is_classifier(parts.type)) {
    return {ListedPair{}};
  }
  const std::size_t classes = parts.classes.size();
  std::vector<std::size_t> function_of(classes * classes);
  for (std::size_t k = 0; k < parts.functions.size(); ++k) {
    const DecisionFunction& function = parts.functions[k];
    function_of[function.negative * classes + function.positive] = k;
    function_of[function.positive * classes + function.negative] = k;
  }
  std::vector<ListedPair> pairs;
  for (std::size_t first = 0; first < order.size(); ++first) {
    for (std::size_t second = first + 1; second < order.size(); ++second) {
      const std::size_t k = function_of[order[first] * classes + order[second]];
      pairs.push_back({first, second, k, parts.functions[k].positive == order[first] ? 1.0 : -1.0});
    }
  }
  return pairs;
}

ListedModel lone_class_model(double label, ModelType type, const Kernel& kernel, bool has_probabilities) {
  const double unlisted = label > 0 ? 0 : 1;
  const std::int64_t position = label > 0 ? 1 : 0;
  ModelParts parts{.type = type,
                   .kernel = kernel,
                   .classes = {{std::min(label, unlisted), std::max(label, unlisted)}},
                   .functions = {{}},
                   .weightless_classes = {1 - position}};
  if (has_probabilities) {
    parts.calibration = {.sigmoids = {{}}};
  }
  return {Model(std::move(parts)), {static_cast<std::size_t>(position)}};
}

ListedModel decode_libsvm(std::string_view text, const std::string& file_name) {
  const Header header(text);
  ModelParts parts{.type = header.choice("svm_type", kLibsvmTypes), .kernel = kernel_from(header)};
  const bool has_classes = is_classifier(parts.type);
  const std::size_t groups = header.count("nr_class");
  if (has_classes ? groups == 0 : groups != 2) {
    throw InvalidArgument(fmt::format("this type of model cannot have nr_class {}", groups));
  }
  const std::vector<double> rho = header.numbers("rho", groups * (groups - 1) / 2);
  if (groups == 1) {
    return lone_class_model(header.number("label"), parts.type, parts.kernel, header.has("probA"));
  }
  std::vector<std::size_t> order;
  if (has_classes) {
    order = add_classes(parts, header.numbers("label", groups));
  } else {
    parts.functions.emplace_back();
  }

  const bool is_precomputed = parts.kernel.type == KernelType::precomputed;
  const Vectors vectors = vectors_from(text, groups - 1, file_name, header.lines() + 1);
  const std::size_t total = header.count("total_sv");
  if (total != vectors.rows.rows() || total * (groups - 1) != vectors.coefficients.size()) {
    throw InvalidArgument(
        fmt::format("the file is truncated or corrupted: total_sv is {}, but {} vectors follow", total,
                    vectors.coefficients.size() / (groups - 1)));
  }
  parts.support_vectors = is_precomputed ? marks_for_serials(vectors) : vectors.rows;
  parts.features = parts.support_vectors.columns();
  parts.schema = {.index_base = is_precomputed ? 0 : vectors.schema.index_base, .width = parts.features};

  const std::vector<std::size_t> starts = group_starts(header, order.size(), total);
  const std::vector<ListedPair> pairs = listed_pairs(parts, order);
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    DecisionFunction& function = parts.functions[pairs[k].function];
    function.bias = function.bias_low = function.bias_high = 0 - pairs[k].sign * rho[k];
    add_terms(function, pairs[k], starts, vectors.coefficients);
  }
  parts.calibration = calibration_from(header, parts.type, pairs);
  return {Model(std::move(parts)), std::move(order)};
}

}  // namespace softmargin
