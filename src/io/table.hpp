#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <softmargin/files.hpp>

#include "io/text_rows.hpp"

// Tables: CSV, TSV and their kin. The first lines settle the layout, and then blocks are parsed
// independently.

namespace softmargin {

struct TableColumn {
  /// The values are the letters of Schema::column_roles, which leaves out blank columns.
  enum class Role : char { feature = 'f', label = 'l', weight = 'w', ignored = 'i', blank = ' ' };
  enum class Content { other, two_whole_numbers, fractions, repeated_words, other_text, missing, ids };
  /// How a feature's cells are read. `words` are categories that no option named.
  enum class Kind { numbers, numbers_with_gaps, words, categories };

  std::string name;  ///< empty if it has none
  Role role = Role::feature;
  std::size_t feature = 0;           ///< its place among the features
  Content content = Content::other;  ///< in the first rows
  bool looks_like_categories = false;
  bool starts_with_number = false;
  Kind kind = Kind::numbers;
};

constexpr bool is_category(TableColumn::Kind kind) {
  return kind == TableColumn::Kind::words || kind == TableColumn::Kind::categories;
}

struct TableLayout {
  char delimiter = ',';
  char decimal = 0;                ///< 0 if unknown: then each number must show its own
  bool point_is_doubtful = false;  ///< without `decimal`, whether 1.234 may be a whole number
  std::string header;              ///< as the file has it, without the line ending; empty if there is none
  std::vector<TableColumn> columns;
  std::optional<std::size_t> id_column;  ///< the column whose cells are kept
  Schema schema;  ///< with one feature for each column, until a TableEncoder has seen the rows
  bool needs_encoding = false;
  std::size_t skipped_bytes = 0;  ///< before the first row
  std::size_t skipped_lines = 0;

  /// For messages: "column 3 ('age')".
  std::string describe(std::size_t column) const;
};

bool has_table_options(const ReadOptions& options);

/// `sample` is whole lines. Throws InvalidArgument if it is ambiguous or does not fit the options.
TableLayout find_layout(std::string_view sample, const ReadOptions& options);

/// Gives each named or blank column its role, and fills the schema. Throws InvalidArgument.
void assign_roles(TableLayout& layout, const ReadOptions& options);

/// Whether a heading is a usual name for the label.
bool is_label_heading(std::string_view name);

/// Whether a heading is "index", or has "id" as its first or last word, as "Patient ID" and "userId" have.
bool is_id_heading(std::string_view name);

/// Whether a row of such cells must be a header, since the options or the model name its columns.
bool has_expected_names(const std::vector<std::string>& names, const ReadOptions& options);

/// `text` must end with a line ending. Stops at the first fault.
void parse_table(std::string_view text, const TableLayout& layout, const TextRules& rules, TextRows& rows);

}  // namespace softmargin
