#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <softmargin/matrix.hpp>

#include "data/parallel.hpp"
#include "io/pages.hpp"

namespace softmargin {

/// Builds a matrix, dense or sparse as is smaller, from runs of rows that threads copy at once.
/// It grows in place, so memory peaks near the result's size, and returns to the system with the matrix.
class MatrixBuilder {
 public:
  struct Run {
    std::size_t rows = 0;
    std::size_t nonzeros = 0;
  };

  /// Appends run k from sources[k], which has Matrix's for_each_value, adding `shift` to each column.
  /// The matrix widens to `columns` if it is narrower.
  template <class Source>
  void append(std::span<const Source> sources, std::span<const Run> runs, std::size_t columns,
              std::ptrdiff_t shift = 0) {
    const std::vector<Run> starts = make_room(runs, columns);
    run_tasks(runs.size(), [&](std::size_t k) { fill(starts[k], runs[k].rows, sources[k], shift); });
  }

  /// Puts a column of zeros before the others.
  void prepend_column() { rebuild(dense_, columns_ + 1, 1); }

  std::size_t bytes() const;

  /// Leaves the builder empty.
  Matrix finish();

  /// Of the rows so far.
  template <class Visit>
  void for_each_value(std::size_t row, const Visit& visit) const {
    const double* values = values_.as<double>();
    for (std::size_t at = start_of(row), first = at, end = start_of(row + 1); at < end; ++at) {
      visit(dense_ ? at - first : indices_.as<std::size_t>()[at], values[at]);
    }
  }

 private:
  std::size_t start_of(std::size_t row) const {
    return dense_ ? row * columns_ : offsets_.as<std::size_t>()[row];
  }

  template <class Source>
  void fill(Run start, std::size_t rows, const Source& source, std::ptrdiff_t shift,
            std::size_t first_source_row = 0) {
    auto* const values = values_.as<double>();
    auto* const indices = indices_.as<std::size_t>();
    std::size_t at = start.nonzeros;
    for (std::size_t row = 0; row < rows; ++row) {
      if (dense_) {  // new pages are zero
        double* out = values + (start.rows + row) * columns_;
        source.for_each_value(first_source_row + row,
                              [&](std::size_t column, double value) { out[column + shift] = value; });
      } else {
        source.for_each_value(first_source_row + row, [&](std::size_t column, double value) {
          if (value != 0) {
            indices[at] = column + shift;
            values[at++] = value;
          }
        });
        offsets_.as<std::size_t>()[start.rows + row + 1] = at;
      }
    }
  }

  /// Returns where each run starts.
  std::vector<Run> make_room(std::span<const Run> runs, std::size_t columns);
  void reserve();
  void rebuild(bool dense, std::size_t columns, std::ptrdiff_t shift = 0);

  Run size_;
  std::size_t columns_ = 0;
  bool dense_ = false;
  std::size_t copied_rows_ = 0;  ///< by all rebuilding
  Pages values_;
  Pages indices_;
  Pages offsets_;
};

/// The rows of all parts, in order. Each part is dropped once copied.
Matrix stack(std::vector<Matrix> parts);

}  // namespace softmargin
