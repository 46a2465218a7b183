#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <softmargin/matrix.hpp>

namespace softmargin {

/// One label per row: numbers, or words.
struct Labels {
  std::vector<double> values;           ///< the numbers, or indices into `words`
  std::vector<std::string> words = {};  ///< sorted and distinct; empty when the labels are numbers

  std::size_t size() const { return values.size(); }
  /// A row's label as text. Numbers take the shortest form that reads back exactly.
  std::string text(std::size_t row) const;
  /// Throws InvalidArgument if a value is not finite, or is no index into the words.
  void check() const;
};

/// How a column of a table becomes features.
struct InputColumn {
  std::string name;
  /// Sorted. Each has a feature, which is 1 in its rows; "" stands for a missing cell. None for numbers.
  std::vector<std::string> categories = {};
  std::optional<double> fill = {};  ///< what a missing number becomes
};

/// How a file named its columns. A model keeps this, so that later files are read the same way.
struct Schema {
  int index_base = 1;                          ///< the index that LIBSVM text gives to the first column
  std::vector<std::string> column_names = {};  ///< empty if the columns have none
  std::string label_name = {};                 ///< a table's headings, if it has them
  std::string weight_name = {};
  /// A letter for each column of a table: f for a feature, l the label, w the weight, i one that is ignored.
  std::string column_roles = {};
  std::size_t width = 0;  ///< the number of features, which Dataset and read_model fill in; 0 if unknown
  /// The columns that the features come from. Empty if each feature is a column as it stands.
  std::vector<InputColumn> inputs = {};

  /// Throws InvalidArgument unless this can describe so many columns.
  void check(std::size_t columns) const;
};

class Dataset {
 public:
  /// Throws InvalidArgument unless there is one finite label per row and, if there are weights, one
  /// weight per row that is finite and not negative.
  Dataset(Matrix features, Labels labels, Schema schema = {}, std::vector<double> weights = {});

  const Matrix& features() const { return features_; }
  const Labels& labels() const { return labels_; }
  const Schema& schema() const { return schema_; }
  /// How many times each row counts. Empty if every row counts once.
  std::span<const double> weights() const { return weights_; }
  std::size_t rows() const { return features_.rows(); }

 private:
  Matrix features_;
  Labels labels_;
  Schema schema_;
  std::vector<double> weights_;
};

}  // namespace softmargin
