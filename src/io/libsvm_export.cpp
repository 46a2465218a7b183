#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <tuple>
#include <utility>

#include <softmargin/errors.hpp>

#include "data/parallel.hpp"
#include "data/parameters.hpp"
#include "io/libsvm_model.hpp"
#include "io/libsvm_text.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

// A probB that makes one class of a pair as certain as LIBSVM lets it be.
constexpr double kCertain = 50;

template <class Names, class Enum>
std::string_view name_in(const Names& names, Enum value) {
  return std::find_if(names.begin(), names.end(), [&](auto entry) { return entry.value == value; })->name;
}

template <class Number = double>
void append_line(std::string& text, std::string_view key, const std::vector<Number>& values) {
  text += key;
  for (const Number value : values) {
    fmt::format_to(std::back_inserter(text), " {}", value + Number{0});  // -0 becomes 0
  }
  text += '\n';
}

// One coefficient, and where it goes.
struct Entry {
  std::size_t group = 0;  // the listed class
  std::int64_t vector = 0;
  std::size_t slot = 0;
  double value = 0;

  auto line() const { return std::pair(group, vector); }
};

// The model's numbers, as the file arranges them.
struct Layout {
  std::vector<double> rho;
  std::vector<double> slopes;
  std::vector<double> offsets;
  std::vector<Entry> entries;            // by line, then by slot
  std::vector<std::size_t> line_starts;  // into the entries; lines + 1

  Layout(const ModelParts& parts, std::span<const std::size_t> order) {
    for (const ListedPair& pair : listed_pairs(parts, order)) {
      const auto has_weight = [&](std::size_t position) {
        return order.empty() || !std::binary_search(parts.weightless_classes.begin(),
                                                    parts.weightless_classes.end(), order[position]);
      };
      if (has_weight(pair.first) && has_weight(pair.second)) {
        add_function(parts, pair);
      } else {
        add_constant(has_weight(pair.first) ? 1 : -1);
      }
    }
    std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
      return std::tie(a.group, a.vector, a.slot) < std::tie(b.group, b.vector, b.slot);
    });
    for (std::size_t k = 0; k < entries.size(); ++k) {
      if (k == 0 || entries[k].line() != entries[k - 1].line()) {
        line_starts.push_back(k);
      }
    }
    line_starts.push_back(entries.size());
  }

  std::size_t lines() const { return line_starts.size() - 1; }

  void add_function(const ModelParts& parts, const ListedPair& pair) {
    const DecisionFunction& function = parts.functions[pair.function];
    const bool has_classes = is_classifier(parts.type);
    rho.push_back(-pair.sign * function.bias);
    for (std::size_t k = 0; k < function.support.size(); ++k) {
      const double value = pair.sign * function.coefficients[k];
      entries.push_back(value > 0 || !has_classes
                            ? Entry{pair.first, function.support[k], pair.second - 1, value}
                            : Entry{pair.second, function.support[k], pair.first, value});
    }
    if (has_classes && parts.calibration) {
      slopes.push_back(parts.calibration->sigmoids[pair.function].a);
      offsets.push_back(pair.sign * parts.calibration->sigmoids[pair.function].b);
    }
  }

  // The format has no mark for a class of weight 0, so such a class loses its pairs outright.
  void add_constant(double value) {
    rho.push_back(-value);
    slopes.push_back(0);
    offsets.push_back(-value * kCertain);
  }
};

std::string header_text(const ModelParts& parts, std::span<const std::size_t> order, const Layout& layout) {
  const auto& [kernel, gamma, coef0, degree] = parts.kernel;
  const bool has_classes = is_classifier(parts.type);
  std::string text = fmt::format("svm_type {}\nkernel_type {}\n", name_in(kLibsvmTypes, parts.type),
                                 name_in(kLibsvmKernels, kernel));
  text += kernel == KernelType::poly ? fmt::format("degree {}\n", degree) : "";
  text += has_gamma(kernel) ? fmt::format("gamma {}\n", gamma) : "";
  text += has_coef0(kernel) ? fmt::format("coef0 {}\n", coef0) : "";
  text += fmt::format("nr_class {}\ntotal_sv {}\n", has_classes ? order.size() : 2, layout.lines());
  append_line(text, "rho", layout.rho);
  if (has_classes) {
    std::vector<int> labels;
    for (const std::size_t k : order) {
      labels.push_back(static_cast<int>(parts.classes.values[k]));
    }
    append_line(text, "label", labels);
    if (parts.calibration) {
      append_line(text, "probA", layout.slopes);
      append_line(text, "probB", layout.offsets);
    }
    std::vector<int> counts(order.size());
    for (std::size_t line = 0; line < layout.lines(); ++line) {
      ++counts[layout.entries[layout.line_starts[line]].group];
    }
    append_line(text, "nr_sv", counts);
  } else if (parts.calibration && is_regression(parts.type)) {
    append_line(text, "probA", {parts.calibration->noise_scale});
  } else if (parts.calibration) {
    append_line(text, "prob_density_marks", parts.calibration->density_marks);
  }
  return text + "SV\n";
}

void append_vector(std::string& text, const ModelParts& parts, const Layout& layout, std::size_t line,
                   std::size_t slots) {
  std::size_t at = layout.line_starts[line];
  const auto vector = static_cast<std::size_t>(layout.entries[at].vector);
  for (std::size_t slot = 0; slot < slots; ++slot) {
    text += slot == 0 ? "" : " ";
    if (at < layout.line_starts[line + 1] && layout.entries[at].slot == slot) {
      fmt::format_to(std::back_inserter(text), "{}", layout.entries[at++].value);
    } else {
      text += '0';
    }
  }
  if (parts.kernel.type == KernelType::precomputed) {
    parts.support_vectors.for_each_value(vector, [&](std::size_t column, double value) {
      text += value != 0 ? fmt::format(" 0:{}\n", column + parts.schema.index_base) : "";
    });
  } else {
    append_features(text, parts.support_vectors, vector, parts.schema.index_base, line == 0);
  }
}

}  // namespace

ListedModel in_sorted_order(Model model) {
  std::vector<std::size_t> order(model.parts().classes.size());
  std::ranges::iota(order, 0);
  return {std::move(model), std::move(order)};
}

void check_libsvm_labels(const Labels& labels) {
  for (std::size_t k = 0; k < labels.size(); ++k) {
    if (!labels.words.empty() || !is_int(labels.values[k])) {
      throw InvalidArgument(
          fmt::format("LIBSVM's format cannot hold the label {}: its classes are 32-bit whole numbers",
                      excerpt(labels.text(k))));
    }
  }
}

std::string encode_libsvm(const ListedModel& listed) {
  constexpr std::size_t kLargestIndex = std::numeric_limits<int>::max();
  constexpr std::size_t kLinesPerTask = 256;
  const ModelParts& parts = listed.model.parts();
  check_libsvm_labels(parts.classes);
  if (const std::size_t end = parts.features + parts.schema.index_base; end > kLargestIndex + 1) {
    throw InvalidArgument(
        fmt::format("LIBSVM's format cannot hold the index {}: its largest is {}", end - 1, kLargestIndex));
  }
  const Layout layout(parts, listed.order);
  const std::size_t slots = listed.order.empty() ? 1 : listed.order.size() - 1;
  std::vector<std::string> blocks(blocks_of(layout.lines(), kLinesPerTask));
  for_each_block(layout.lines(), kLinesPerTask, [&](std::size_t first, std::size_t last) {
    for (std::size_t line = first; line < last; ++line) {
      append_vector(blocks[first / kLinesPerTask], parts, layout, line, slots);
    }
  });
  std::string text = header_text(parts, listed.order, layout);
  for (std::string& block : blocks) {
    text += std::exchange(block, {});
  }
  return text;
}

// svm-scale maps each listed range to [-1, 1], and every other column to 0.
std::string encode_libsvm_range(const ModelParts& parts) {
  const Scaling& scaling = parts.scaling;
  if (scaling.method == ScaleMethod::none) {
    throw InvalidArgument("the model has no scaling, so it needs no range file");
  }
  if (parts.schema.index_base == 0) {
    throw InvalidArgument("svm-scale cannot scale data whose indices count from 0");
  }
  std::string text = "x\n-1 1\n";
  for (std::size_t k = 0; k < scaling.columns.size(); ++k) {
    const double radius = 1 / scaling.factors[k];
    text += fmt::format("{} {} {}\n", scaling.columns[k] + 1, scaling.shifts[k] - radius,
                        scaling.shifts[k] + radius);
  }
  return text;
}

}  // namespace softmargin
