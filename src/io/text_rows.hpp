#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <softmargin/dataset.hpp>

#include "data/buffer.hpp"
#include "io/label_builder.hpp"
#include "io/matrix_builder.hpp"

// What the parsers of LIBSVM text and of tables make of a block of lines.

namespace softmargin {

struct FilePart;

struct TextRules {
  std::optional<int> index_base;  ///< without it, 0 once an index 0 has been seen, and 1 until then
  bool any_labels = false;        ///< rows for a model may have dummy labels, of mixed kinds, or none
};

/// The label of a row that has none.
inline constexpr std::string_view kNoLabel = "?";

/// The rows of one block of lines, with the file's own indices. Its arrays are reused from block to block.
struct TextRows {
  struct Mark {
    std::size_t line = 0;  ///< from 0, within the block
    std::string text;
  };
  /// What a parser throws, with `lines` at the line to blame.
  struct Fault {
    std::string message;
    std::string column = {};
  };

  /// Reads LIBSVM text, which must end with a line ending. Stops at the first fault.
  void parse(std::string_view text, const TextRules& rules);

  /// Empties the rows, makes room for so many values, and runs a parser.
  void refill(std::size_t most_values, const std::function<void()>& parser);

  /// The label of the next row.
  void add_number(double value, std::string_view text) {
    if (!first_number) {
      first_number = {lines, std::string(text)};
    }
    labels.values.push_back(value + 0.0);
  }
  void add_word(std::string_view word);

  template <class Visit>
  void for_each_value(std::size_t row, const Visit& visit) const {
    for (std::size_t at = offsets[row], end = offsets[row + 1]; at < end; ++at) {
      visit(indices[at], values[at]);
    }
  }

  Labels labels;
  std::vector<double> weights;
  std::vector<std::string> ids;
  std::vector<std::string> categories;  ///< the words of such columns, whose values count into this from 1
  std::vector<std::size_t> offsets;
  Buffer<std::size_t> indices;  ///< of nonzero values only
  Buffer<double> values;
  std::size_t index_end = 0;  ///< one past the largest index, zeros included
  bool has_index_zero = false;
  std::size_t lines = 0;
  std::optional<Mark> first_number;
  std::optional<Mark> first_word;
  std::optional<Mark> summary;                       ///< a word such as "Total" in a table's last row
  std::map<std::string, std::size_t> summary_words;  ///< how often each such word comes in any row
  std::optional<Fault> fault;

 private:
  void number_words();

  WordIndices word_indices_;
  std::vector<const double*> index_of_row_;  ///< null for a number
};

/// Turns the parsed blocks of one file, in order, into batches, and reports the first fault with its line.
class TextBatcher {
 public:
  TextBatcher(std::string file_name, const TextRules& rules, std::size_t first_line = 1);

  void add(std::span<const TextRows> blocks);
  /// These describe what has been added and not taken.
  std::size_t rows() const { return labels_.size(); }
  std::size_t bytes() const {
    return features_.bytes() + sizeof(double) * (labels_.size() + weights_.size());
  }
  /// The schema gets the file's index base.
  Dataset take(Schema schema = {});

  /// At the end of a file, or of each `part` of it: throws FileError if its last row seems to sum up the
  /// others.
  void refuse_summary(const FilePart* part) const;

  Dataset batch(std::span<const TextRows> blocks) {
    add(blocks);
    return take();
  }

 private:
  void check(const TextRows& block);

  std::string file_name_;
  bool any_labels_;
  int index_base_;
  std::size_t line_;
  std::optional<TextRows::Mark> first_number_;
  std::optional<TextRows::Mark> first_word_;
  std::optional<TextRows::Mark> summary_;
  std::map<std::string, std::size_t> summary_words_;
  MatrixBuilder features_;
  LabelBuilder labels_;
  std::vector<double> weights_;
};

}  // namespace softmargin
