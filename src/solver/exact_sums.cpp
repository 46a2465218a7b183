#include <algorithm>
#include <array>
#include <cmath>

#include "data/parallel.hpp"
#include "solver/kernel_sums.hpp"
#include "solver/row_measures.hpp"

namespace softmargin::solver {
namespace {

constexpr std::size_t kChunkQueries = 64;  // laid out together, so that a vector is looked up once for all
// Past this gamma |x|^2, an RBF distance is not taken from |x|^2, whose rounding would show.
constexpr double kLargestExpanded = 64;
constexpr double kUnderflow = 700;

struct Entry {
  std::size_t slot;
  double value;
};

/// From the squared distance for an RBF, and otherwise from the dot product.
double kernel_value(const Kernel& kernel, double argument) {
  switch (kernel.type) {
    case KernelType::rbf:
      return kernel.gamma * argument > kUnderflow ? 0 : std::exp(-kernel.gamma * argument);
    case KernelType::poly:
      return std::pow(kernel.gamma * argument + kernel.coef0, kernel.degree);
    case KernelType::sigmoid:
      return std::tanh(kernel.gamma * argument + kernel.coef0);
    default:
      return argument;
  }
}

/// Some queries for dense vectors, which are read where they lie. Each query is a group of its own.
class QueryRows {
 public:
  using Group = std::array<double, 1>;

  QueryRows(const Kernel& kernel, const Matrix& vectors, const Matrix& queries, std::size_t first,
            std::size_t count)
      : kernel_(kernel), vectors_(vectors), values_(count * vectors.columns()), outside_(count) {
    const std::size_t width = vectors.columns();
    for (std::size_t q = 0; q < count; ++q) {
      queries.for_each_value(first + q, [&](std::size_t column, double value) {
        if (column < width) {
          values_[q * width + column] = value;
        } else if (kernel.type == KernelType::rbf) {
          outside_[q] += value * value;
        }
      });
    }
  }

  std::size_t groups() const { return outside_.size(); }

  template <class Visit>
  void for_each_value(std::size_t first, std::size_t last, const Visit& visit) const {
    Buffer<double> measures((last - first) * groups());
    measure_rows(kernel_.type == KernelType::rbf ? Measure::distance : Measure::product, vectors_, first,
                 last, values_.data(), groups(), measures.data());
    const double* measure = measures.data();
    for (std::size_t vector = first; vector < last; ++vector) {
      for (std::size_t q = 0; q < groups(); ++q) {
        visit(vector, q, Group{kernel_value(kernel_, *measure++ + outside_[q])});
      }
    }
  }

 private:
  const Kernel& kernel_;
  const Matrix& vectors_;
  std::vector<double> values_;   // [queries][the vectors' columns]
  std::vector<double> outside_;  // for an RBF, each query's squared norm over the other columns
};

/// Some queries for sparse vectors: a dense table over the columns that any of them stores, Lanes queries
/// side by side.
template <std::size_t Lanes>
class QueryTable {
 public:
  using Group = std::array<double, Lanes>;

  QueryTable(const Kernel& kernel, const Matrix& vectors, const Matrix& queries, std::size_t first,
             std::size_t count)
      : kernel_(kernel), vectors_(vectors), groups_(blocks_of(count, Lanes)), norms_(groups_) {
    for (std::size_t q = 0; q < (queries.is_sparse() ? count : 1); ++q) {
      queries.for_each_value(first + q,
                             [&](std::size_t column, double /*value*/) { columns_.push_back(column); });
    }
    std::sort(columns_.begin(), columns_.end());
    columns_.erase(std::unique(columns_.begin(), columns_.end()), columns_.end());
    constexpr std::size_t kMostIndexed = 1U << 20U;
    if (!columns_.empty() && columns_.back() < std::min(kMostIndexed, vectors.stored_values())) {
      slots_.assign(columns_.back() + 1, columns_.size());
      for (std::size_t slot = 0; slot < columns_.size(); ++slot) {
        slots_[columns_[slot]] = slot;
      }
    }
    table_.resize(groups_ * columns_.size());
    for (std::size_t q = 0; q < count; ++q) {
      queries.for_each_value(first + q, [&](std::size_t column, double value) {
        table_[q / Lanes * columns_.size() + slot_of(column)][q % Lanes] = value;
        norms_[q / Lanes][q % Lanes] += value * value;
      });
      expands_ = expands_ && kernel.gamma * norms_[q / Lanes][q % Lanes] < kLargestExpanded;
    }
  }

  std::size_t groups() const { return groups_; }

  /// Calls visit(vector, group, its kernel values) for vectors [first, last).
  template <class Visit>
  void for_each_value(std::size_t first, std::size_t last, const Visit& visit) const {
    std::vector<Entry> entries(columns_.size() + 1);
    std::vector<double> dense(columns_.size() + 1);
    for (std::size_t vector = first; vector < last; ++vector) {
      std::size_t count = 0;
      double outside = 0;  // the squared norm over the columns that no query stores
      vectors_.for_each_value(vector, [&](std::size_t column, double value) {
        entries[count] = {slot_of(column), value};
        const bool shared = entries[count].slot < columns_.size();
        outside += shared ? 0 : value * value;
        count += shared && value != 0 ? 1 : 0;
      });
      const std::span<const Entry> own(entries.data(), count);
      const bool differences = kernel_.type == KernelType::rbf && !expands_;
      if (differences) {
        std::fill(dense.begin(), dense.end(), 0);
        for (const auto& [slot, value] : own) {
          dense[slot] = value;
        }
      }
      double norm = outside;
      for (const Entry& entry : own) {
        norm += entry.value * entry.value;
      }
      for (std::size_t group = 0; group < groups_; ++group) {
        const Group* table = table_.data() + group * columns_.size();
        Group measure = differences ? distances(table, dense) : dots(table, own);
        for (std::size_t lane = 0; lane < Lanes; ++lane) {
          const double argument = differences ? measure[lane] + outside
                                  : kernel_.type == KernelType::rbf
                                      ? norms_[group][lane] + norm - 2 * measure[lane]
                                      : measure[lane];
          measure[lane] = kernel_value(kernel_, argument);
        }
        visit(vector, group, measure);
      }
    }
  }

 private:
  /// columns_.size() for a column that no query stores.
  std::size_t slot_of(std::size_t column) const {
    if (!slots_.empty()) {
      return column < slots_.size() ? slots_[column] : columns_.size();
    }
    const auto found = std::lower_bound(columns_.begin(), columns_.end(), column);
    return found != columns_.end() && *found == column ? found - columns_.begin() : columns_.size();
  }

  static Group dots(const Group* table, std::span<const Entry> entries) {
    Group sum = {};
    for (const auto& [slot, value] : entries) {
      for (std::size_t lane = 0; lane < Lanes; ++lane) {
        sum[lane] += table[slot][lane] * value;
      }
    }
    return sum;
  }

  Group distances(const Group* table, const std::vector<double>& dense) const {
    Group sum = {};
    for (std::size_t slot = 0; slot < columns_.size(); ++slot) {
      for (std::size_t lane = 0; lane < Lanes; ++lane) {
        const double difference = table[slot][lane] - dense[slot];
        sum[lane] += difference * difference;
      }
    }
    return sum;
  }

  const Kernel& kernel_;
  const Matrix& vectors_;
  std::size_t groups_;
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> slots_;  // by column, if they are few enough
  std::vector<Group> table_;        // [groups][columns]
  std::vector<Group> norms_;
  bool expands_ = true;
};

template <std::size_t Lanes>
void add_scaled(std::array<double, Lanes>& sum, double weight, const std::array<double, Lanes>& values) {
  for (std::size_t lane = 0; lane < Lanes; ++lane) {
    sum[lane] += weight * values[lane];
  }
}

/// How many vectors make a task. A single query is not worth waking a thread for, unless the model is large.
std::size_t task_vectors(const Matrix& vectors, std::size_t queries) {
  constexpr std::size_t kTaskOperations = std::size_t{1} << 19U;
  constexpr std::size_t kFunctionCost = 32;
  const std::size_t length = vectors.stored_values() / std::max<std::size_t>(1, vectors.rows());
  return std::max<std::size_t>(8, kTaskOperations / (queries * (length + kFunctionCost)));
}

template <class Table>
void sum_chunk(const KernelExpansion& expansion, const Table& table, std::size_t count, double* out) {
  constexpr std::size_t kLanes = std::tuple_size_v<typename Table::Group>;
  const std::size_t block = task_vectors(expansion.vectors, count);
  std::vector<std::vector<typename Table::Group>> parts(blocks_of(expansion.vectors.rows(), block));
  for_each_block(expansion.vectors.rows(), block, [&](std::size_t first, std::size_t last) {
    auto& part = parts[first / block];
    part.resize(table.groups());
    table.for_each_value(first, last, [&](std::size_t vector, std::size_t group, const auto& values) {
      add_scaled(part[group], expansion.weights[vector], values);
    });
  });
  for (const auto& part : parts) {
    for (std::size_t q = 0; q < count; ++q) {
      out[q] += part[q / kLanes][q % kLanes];
    }
  }
}

template <class Table>
void sum_chunk(const KernelExpansions& expansions, const Table& table, std::size_t count, double* out) {
  constexpr std::size_t kLanes = std::tuple_size_v<typename Table::Group>;
  const std::size_t vectors = expansions.vectors.rows();
  Buffer<typename Table::Group> values(table.groups() * vectors);
  for_each_block(vectors, task_vectors(expansions.vectors, count), [&](std::size_t first, std::size_t last) {
    table.for_each_value(first, last, [&](std::size_t vector, std::size_t group, const auto& own) {
      values[group * vectors + vector] = own;
    });
  });
  const std::size_t outputs = expansions.combinations.size();
  for (std::size_t group = 0; group < table.groups(); ++group) {
    for (std::size_t output = 0; output < outputs; ++output) {
      const auto& [support, weights] = expansions.combinations[output];
      typename Table::Group sum = {};
      for (std::size_t k = 0; k < support.size(); ++k) {
        add_scaled(sum, weights[k], values[group * vectors + support[k]]);
      }
      for (std::size_t q = group * kLanes; q < std::min(count, (group + 1) * kLanes); ++q) {
        out[q * outputs + output] = sum[q % kLanes];
      }
    }
  }
}

template <class Expansion>
std::vector<double> sum_chunks(const Expansion& expansion, const Matrix& queries, std::size_t outputs) {
  std::vector<double> sums(queries.rows() * outputs);
  for_each_block(queries.rows(), kChunkQueries, [&](std::size_t first, std::size_t last) {
    const std::size_t count = last - first;
    double* out = sums.data() + first * outputs;
    if (!expansion.vectors.is_sparse()) {
      sum_chunk(expansion, QueryRows(expansion.kernel, expansion.vectors, queries, first, count), count, out);
    } else if (count <= 2) {
      sum_chunk(expansion, QueryTable<1>(expansion.kernel, expansion.vectors, queries, first, count), count,
                out);
    } else {
      sum_chunk(expansion, QueryTable<8>(expansion.kernel, expansion.vectors, queries, first, count), count,
                out);
    }
  });
  return sums;
}

}  // namespace

std::vector<double> exact_kernel_sums(const KernelExpansion& expansion, const Matrix& queries) {
  return sum_chunks(expansion, queries, 1);
}

std::vector<double> exact_kernel_sums(const KernelExpansions& expansions, const Matrix& queries) {
  return sum_chunks(expansions, queries, expansions.combinations.size());
}

}  // namespace softmargin::solver
