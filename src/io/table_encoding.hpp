#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include <softmargin/files.hpp>

#include "io/file_part.hpp"
#include "io/table.hpp"

namespace softmargin {

/// What the parser stores for a missing number that is to be filled in.
inline constexpr double kGap = std::numeric_limits<double>::lowest();

/// The schema of a model's table before encoding, with one feature for each input column.
Schema before_encoding(Schema schema);

/// Gives each category of a column a feature of its own, and fills in missing numbers.
/// Training learns the categories and means from its rows; rows for a model take the model's.
class TableEncoder {
 public:
  /// Given a part, it learns from the rows of all parts.
  TableEncoder(std::string file_name, const TableLayout& layout, const ReadOptions& options,
               const FilePart* part);

  /// Replaces each category in a parsed block by a number that holds for the whole file.
  void number_categories(TextRows& block);

  Dataset encode(const Dataset& parsed);

 private:
  struct Column {
    TableColumn::Kind kind{};
    std::string description;
    std::map<std::string, std::size_t, std::less<>> numbers;  ///< from 1, in order of arrival
    bool reported = false;
  };

  /// Of the rows that have a weight.
  struct Tally {
    std::size_t rows = 0;
    std::vector<long double> sums;
    std::vector<std::size_t> gaps;
    std::vector<std::vector<bool>> is_used;  ///< [column][a category's number]
  };

  void learn(const Dataset& parsed);
  void pool_parts(Tally& tally);
  void learn_categories(std::size_t column, const std::vector<bool>& is_used);
  /// For each category's number, its place among the learnt ones, or their count if it is none of them.
  std::vector<std::size_t> places(std::size_t column);
  void note(const std::string& message) const;
  [[noreturn]] void refuse(std::size_t column, const std::string& message) const;

  std::string file_name_;
  const ReadOptions& options_;
  const FilePart* part_;
  std::vector<Column> columns_;
  std::vector<InputColumn> inputs_;
};

}  // namespace softmargin
