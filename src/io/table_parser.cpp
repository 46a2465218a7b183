#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "io/table.hpp"
#include "io/table_cells.hpp"
#include "io/table_encoding.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

using Role = TableColumn::Role;
using Kind = TableColumn::Kind;

// The mark that the quick reading of numbers may trust. No run of digits ends at '0', so that stands for
// none.
char trusted_mark(const TableLayout& layout) {
  const char mark = layout.decimal != 0 ? layout.decimal : layout.point_is_doubtful ? '0' : '.';
  return mark == layout.delimiter ? '0' : mark;
}

// How a spreadsheet heads a row that sums up the others.
bool is_summary_word(std::string_view text) {
  constexpr std::array<std::string_view, 7> kWords{"total", "totals",  "grand total", "subtotal",
                                                   "sum",   "average", "mean"};
  text.remove_suffix(text.ends_with(':') ? 1 : 0);
  return std::ranges::any_of(kWords, [&](std::string_view word) {
    return std::ranges::equal(text, word,
                              [](char c, char small) { return c == small || c == small - 'a' + 'A'; });
  });
}

class TableParser {
 public:
  TableParser(std::string_view text, const TableLayout& layout, const TextRules& rules, TextRows& rows)
      : cursor_{without_byte_order_mark(text).data(), text.data() + text.size(), layout.delimiter},
        layout_(layout),
        rules_(rules),
        rows_(rows),
        mark_(trusted_mark(layout)),
        id_column_(layout.id_column.value_or(layout.columns.size())),
        features_(layout.schema.width) {}

  void parse() {
    for (; cursor_.at < cursor_.end; rows_.lines = cursor_.lines) {
      if (!skip_other_line()) {
        parse_row();
        cursor_.next_row();
      }
    }
  }

 private:
  // Passes an empty row, a comment, or the header again where files were joined.
  bool skip_other_line() {
    const std::string_view rest(cursor_.at, cursor_.end);
    if (is_digit(rest[0]) || rest[0] == '-') {
      return false;
    }
    const std::string& header = layout_.header;
    const bool is_header = !header.empty() && rest.size() > header.size() && rest.starts_with(header) &&
                           ends_line(rest[header.size()]);
    CellCursor ahead = cursor_;
    if (is_header || rest[0] == '#') {
      // A line with every cell is a row, such as one whose label is #1.
      const std::vector<Cell> cells = ahead.row();
      if (!is_header &&
          (cells.size() >= layout_.columns.size() && (cells.size() == 1 || layout_.needs_encoding ||
                                                      std::any_of(cells.begin(), cells.end(), is_number)))) {
        return false;
      }
    } else {
      do {
        if (!ahead.cell().empty()) {
          return false;
        }
      } while (ahead.next_cell());
      ahead.next_row();
    }
    cursor_ = ahead;
    return true;
  }

  void parse_row() {
    row_start_ = cursor_;
    rows_.summary.reset();
    const std::size_t labels = rows_.labels.size();
    const std::size_t count = layout_.columns.size();
    bool more = true;
    for (std::size_t column = 0; column < count; ++column) {
      if (!more) {
        refuse_width();
      }
      if (column == id_column_) {
        keep_id(column);
      }
      if (const TableColumn& described = layout_.columns[column]; described.role == Role::feature) {
        features_[described.feature] = is_category(described.kind) ? category(column) : number(column);
      } else {
        parse_other(column);
      }
      if (*cursor_.at == cursor_.delimiter && cursor_.delimiter != ' ') {
        ++cursor_.at;
      } else {
        more = cursor_.next_cell();
      }
    }
    for (; more; more = cursor_.next_cell()) {
      if (!cursor_.cell().empty()) {
        refuse_width();
      }
    }
    if (rows_.labels.size() == labels) {
      rows_.add_word(kNoLabel);
    }
    std::size_t stored = rows_.offsets.back();
    std::size_t* const indices = rows_.indices.data();
    double* const values = rows_.values.data();
    std::size_t index = 0;
    for (const double value : features_) {
      indices[stored] = ++index;
      values[stored] = value;
      stored += value != 0 ? 1 : 0;
    }
    rows_.offsets.push_back(stored);
  }

  void parse_other(std::size_t column) {
    const Role role = layout_.columns[column].role;
    if (role == Role::label) {
      parse_label(column);
    } else if (role == Role::weight) {
      rows_.weights.push_back(number(column));
      if (rows_.weights.back() < 0) {
        refuse(column, fmt::format("the weight {} is negative", rows_.weights.back()));
      }
    } else if (const Cell cell = whole_cell(column); role == Role::ignored) {
      watch_for_summary(cell, column);
    } else if (!cell.empty()) {
      refuse(column,
             fmt::format("{} is in a column that has no name and starts empty; leave it out with --ignore {}",
                         excerpt(cell.text), column + 1));
    }
  }

  [[gnu::noinline]] void keep_id(std::size_t column) {
    const std::string id = CellCursor(cursor_).cell().unescaped();
    if (!is_printable(id)) {
      refuse(column, fmt::format("the id {} {}", excerpt(id), why_unprintable(id)));
    }
    rows_.ids.emplace_back(without_formula_guard(id));
  }

  // In training, a row of sums would pass for a class, a category or an outlier.
  void watch_for_summary(const Cell& cell, std::size_t column) {
    if (rules_.any_labels || !is_summary_word(cell.text)) {
      return;
    }
    if (const TableColumn& described = layout_.columns[column];
        described.role == Role::ignored && described.starts_with_number) {
      refuse(column, fmt::format("{} is among numbers, so the row seems to sum up the others; remove it",
                                 excerpt(cell.text)));
    }
    rows_.summary = {rows_.lines, std::string(cell.text)};
    ++rows_.summary_words[rows_.summary->text];
  }

  void parse_label(std::size_t column) {
    const char* start = cursor_.at;
    if (double value = 0; take_short_number(value)) {
      rows_.add_number(value, {start, cursor_.at});
      return;
    }
    const Cell cell = whole_cell(column);
    if (cell.is_missing()) {
      if (!rules_.any_labels) {
        refuse(column,
               fmt::format("the label is {}; fill it in or remove the row",
                           cell.empty() ? "empty"
                                        : excerpt(cell.text) +
                                              ", which marks a missing value unless it is in quotes"));
      }
      rows_.add_word(kNoLabel);
    } else if (const auto value = number_in(cell, column)) {
      rows_.add_number(*value, cell.text);
    } else if (const std::string word = with_plain_spaces(cell.unescaped()); is_printable(word)) {
      watch_for_summary(cell, column);
      rows_.add_word(without_formula_guard(word));
    } else {
      refuse(column, fmt::format("the label {} {}", excerpt(word), why_unprintable(word)));
    }
  }

  // The cell's place, from 1, among the block's categories.
  [[gnu::noinline]] double category(std::size_t column) {
    const char* start = cursor_.at;
    const Cell cell = whole_cell(column);
    watch_for_summary(cell, column);
    places_.resize(layout_.columns.size());
    double& place = places_[column][{start, cursor_.at}];
    if (place == 0) {
      rows_.categories.push_back(category_in(cell, column));
      place = static_cast<double>(rows_.categories.size());
    }
    return place;
  }

  std::string category_in(const Cell& cell, std::size_t column) const {
    constexpr double kExactBelow = 1e15;
    std::string word = cell.is_missing() ? "" : with_plain_spaces(cell.unescaped());
    if (!is_printable(word)) {
      refuse(column, fmt::format("the category {} {}", excerpt(word), why_unprintable(word)));
    }
    if (layout_.columns[column].kind == Kind::words && is_number(cell)) {
      refuse(column,
             fmt::format("{} is a number, but the first rows have words; mend them, or name the column "
                         "with --categories {}",
                         excerpt(word), column + 1));
    }
    // Programs save the code 7 as 7.0 or 007.
    if (const auto code = parse_number(word);
        code && std::abs(*code) < kExactBelow && *code == std::floor(*code)) {
      word = fmt::format("{}", *code + 0.0);
    }
    return std::string(without_formula_guard(word));
  }

  bool take_short_number(double& value) {
    const char* end = parse_short_decimal(cursor_.at + (*cursor_.at == ' ' ? 1 : 0), value, mark_);
    if (end == nullptr || (*end != cursor_.delimiter && !ends_line(*end)) || end[-1] == ',') {
      return false;
    }
    cursor_.at = end;
    return true;
  }

  double number(std::size_t column) {
    double value = 0;
    return take_short_number(value) ? value : long_number(column);
  }

  [[gnu::noinline]] double long_number(std::size_t column) {
    if (double value = 0; mark_ == '.') {  // many digits, or an exponent
      const auto [end, error] = std::from_chars(cursor_.at, cursor_.end, value);
      if (error == std::errc() && std::isfinite(value) && (*end == cursor_.delimiter || ends_line(*end))) {
        cursor_.at = end;
        return value;
      }
    }
    const Cell cell = whole_cell(column);
    if (const auto value = number_in(cell, column)) {
      return *value;
    }
    if (CellCursor(row_start_).row().size() < layout_.columns.size()) {
      refuse_width();
    }
    const std::string shown = excerpt(cell.text);
    if (cell.is_missing() && layout_.columns[column].kind == Kind::numbers_with_gaps) {
      return kGap;
    }
    if (cell.is_missing()) {
      refuse(
          column,
          fmt::format(
              "the cell is {}; fill it in, remove the row, {}or leave the column out with --ignore {}",
              cell.empty() ? "empty" : shown + ", a missing value",
              layout_.columns[column].role == Role::feature ? "train with --fill mean, " : "", column + 1));
    }
    if (is_number(cell)) {
      refuse(column, fmt::format("{} does not have the decimal mark '{}' of this file; use one mark "
                                 "throughout, or name it with --decimal",
                                 shown, layout_.decimal));
    }
    if (!is_printable(cell.text)) {
      refuse(column, fmt::format("{} {}", shown, why_unprintable(cell.text)));
    }
    refuse(
        column,
        fmt::format(
            "{0} is not a finite number. Write it as a plain one, or remove the row; if the "
            "column is text, name it with --label {1} or --categories {1}, or leave it out with --ignore {1}",
            shown, column + 1));
  }

  std::optional<double> number_in(const Cell& cell, std::size_t column) const {
    if (layout_.decimal != 0) {
      return cell_number(cell.text, layout_.decimal);
    }
    const auto point = cell_number(cell.text, '.');
    if (point && !layout_.point_is_doubtful && !cell.text.contains(',')) {
      return point;
    }
    const auto comma = cell_number(cell.text, ',');
    if (point && comma && *point != *comma) {
      refuse(column, fmt::format("{} may be {} or {}; say which with --decimal point or --decimal comma",
                                 excerpt(cell.text), *point, *comma));
    }
    return point ? point : comma;
  }

  Cell whole_cell(std::size_t column) {
    const Cell cell = cursor_.cell();
    if (cell.broken) {
      refuse(column, fmt::format("the quote that starts {} is not closed at the end of its cell",
                                 excerpt(cell.text)));
    }
    return cell;
  }

  [[noreturn]] void refuse_width() const {
    const std::size_t cells = CellCursor(row_start_).row().size();
    const std::string_view rest(row_start_.at, row_start_.end);
    throw TextRows::Fault{fmt::format("the table has {} columns, but {} has {}; {}", layout_.columns.size(),
                                      excerpt(rest.substr(0, rest.find_first_of("\r\n"))), cells,
                                      cells < layout_.columns.size()
                                          ? "complete the row or remove it"
                                          : "a cell that holds the delimiter needs quotes")};
  }

  [[noreturn]] void refuse(std::size_t column, const std::string& message) const {
    throw TextRows::Fault{message, layout_.describe(column)};
  }

  CellCursor cursor_;
  CellCursor row_start_{};
  const TableLayout& layout_;
  const TextRules& rules_;
  TextRows& rows_;
  char mark_;
  std::size_t id_column_;
  std::vector<double> features_;
  std::vector<std::unordered_map<std::string_view, double>> places_;  ///< by column, and a cell's bytes
};

}  // namespace

void parse_table(std::string_view text, const TableLayout& layout, const TextRules& rules, TextRows& rows) {
  constexpr std::size_t kShortestCell = 2;  // "1,"
  rows.refill(text.size() / kShortestCell + 1, [&] { TableParser(text, layout, rules, rows).parse(); });
  rows.index_end = layout.schema.width + 1;
}

}  // namespace softmargin
