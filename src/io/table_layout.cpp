#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include <softmargin/errors.hpp>

#include "io/table.hpp"
#include "io/table_cells.hpp"
#include "io/table_top.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

using Role = TableColumn::Role;
using Content = TableColumn::Content;
using first_rows::Row;
using first_rows::Rows;
using first_rows::Top;

// More rows would settle a few more doubts, and slow the reading of small files.
constexpr std::size_t kDelimiterRows = 40;
constexpr std::size_t kLayoutRows = 200;

// The first rows that are not empty. Comments come with them, but are not counted.
std::vector<Row> split(std::string_view sample, char delimiter, std::size_t count) {
  std::vector<Row> rows;
  CellCursor cursor{without_byte_order_mark(sample).data(), sample.data() + sample.size(), delimiter};
  while (cursor.at < cursor.end && count > 0) {
    Row row{.start = cursor.at, .line = cursor.lines};
    row.cells = cursor.row();
    if (delimiter == ' ' && row.cells.front().text == "#") {
      row.cells.erase(row.cells.begin());
    }
    row.next = cursor.at;
    if (row.cells.size() > kMostTableColumns) {
      throw InvalidArgument(fmt::format("line {} has more than {} columns, the most that a table may have",
                                        row.line + 1, kMostTableColumns));
    }
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (!row.cells[column].empty()) {
        ++row.filled;
        row.numbers += is_number(row.cells[column]) ? 1 : 0;
        row.width = column + 1;
      }
    }
    if (row.filled > 0) {
      count -= row.is_comment() ? 0 : 1;
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

// Of the delimiters that split the usual row, the one that leaves the most numbers.
char find_delimiter(std::string_view sample) {
  char best = 0;
  std::size_t most = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (!sample.contains(delimiter) || (delimiter == ' ' && best != 0)) {
      continue;
    }
    const std::vector<Row> rows = split(sample, delimiter, kDelimiterRows);
    std::size_t numbers = 0;
    for (const Row& row : rows) {
      numbers += row.numbers;
    }
    if (usual(rows, [](const Row& row) { return row.cells.size(); }) > 1 && (best == 0 || numbers > most)) {
      best = delimiter;
      most = numbers;
    }
  }
  return best != 0 ? best : ',';
}

TableColumn::Content content_of(std::size_t column, Rows rows) {
  std::set<std::string_view> words;
  std::set<double> wholes;
  for (const Row& row : rows) {
    const Cell cell = row.at(column);
    if (const auto point = cell_number(cell.text, '.'), number = point ? point : cell_number(cell.text, ',');
        !number) {
      words.insert(cell.text);
    } else if (!words.empty() || *number != std::floor(*number)) {
      return words.empty() ? Content::fractions : Content::other;
    } else if (wholes.size() <= 2) {
      wholes.insert(*number);
    }
  }
  if (is_number(rows.front().at(column))) {
    return wholes.size() <= 2 ? Content::two_whole_numbers : Content::other;
  }
  const auto gaps = std::ranges::count_if(rows, [&](const Row& row) { return row.at(column).is_missing(); });
  if (gaps == std::ssize(rows)) {
    return Content::missing;
  }
  return 2 * gaps < std::ssize(rows) && words.size() > 1 && words.size() < rows.size()
             ? Content::repeated_words
             : Content::other_text;
}

// With a digit, a cell may be a date or an amount; and names or remarks seldom repeat.
bool looks_like_categories(std::size_t column, Rows rows) {
  std::set<std::string_view> words;
  std::size_t filled = 0;
  for (const Row& row : rows) {
    if (const Cell cell = row.at(column); !cell.is_missing() && !row.is_comment()) {
      if (std::ranges::any_of(cell.text, is_digit)) {
        return false;
      }
      words.insert(cell.text);
      ++filled;
    }
  }
  return 2 * filled > rows.size() && 2 * words.size() <= filled;
}

bool all_differ(std::size_t column, Rows rows) {
  std::set<std::string_view> seen;
  return std::ranges::all_of(rows, [&](const Row& row) { return seen.insert(row.at(column).text).second; });
}

// A spreadsheet saves its margins as columns with no name and no value.
void find_columns(TableLayout& layout, const Row* header, Rows rows, const ReadOptions& options) {
  std::vector<std::string> names = header != nullptr ? names_in(*header) : std::vector<std::string>();
  const std::size_t cells = usual(rows, [](const Row& row) { return row.cells.size(); });
  // Where a model expects just so many cells, an empty one is a missing value and no margin.
  const bool all_count = header == nullptr && options.schema &&
                         (cells == options.schema->width ||
                          cells == std::max(options.schema->width + 1, options.schema->column_roles.size()));
  const std::size_t width = all_count ? cells
                                      : std::max(header != nullptr ? header->width : 0,
                                                 usual(rows, [](const Row& row) { return row.width; }));
  if (header != nullptr && header->cells.size() < width) {
    throw InvalidArgument(
        fmt::format("the header on line {} has {} cells, but the rows have {}; name every column",
                    header->line + 1, header->cells.size(), width));
  }
  names.resize(width);
  bool in_margin = !all_count;
  for (std::size_t column = 0; column < width; ++column) {
    const bool blank =
        (in_margin || header != nullptr) && names[column].empty() &&
        std::all_of(rows.begin(), rows.end(), [&](const Row& row) { return row.at(column).empty(); });
    in_margin = in_margin && blank;
    if (!is_printable(names[column])) {
      throw InvalidArgument(fmt::format("line {}: the name {} {}", header->line + 1, excerpt(names[column]),
                                        why_unprintable(names[column])));
    }
    layout.columns.push_back({std::move(names[column]), blank ? Role::blank : Role::feature});
    TableColumn& added = layout.columns.back();
    added.content = content_of(column, rows);
    added.looks_like_categories = looks_like_categories(column, rows);
    added.starts_with_number = is_number(rows.front().at(column));
    if (added.content != TableColumn::Content::fractions && is_id_heading(added.name) &&
        all_differ(column, rows)) {
      added.content = TableColumn::Content::ids;
    }
  }
}

// 0,5 and 1.25 each show the decimal mark; 1,234 and 1.234 do not.
void find_decimal(TableLayout& layout, Rows rows) {
  std::map<char, std::size_t> shown;
  std::map<char, std::size_t> doubtful;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < std::min(row.width, layout.columns.size()); ++column) {
      const std::string_view text = row.cells[column].text;
      const auto* mark = std::find_if(text.begin(), text.end(), [](char c) { return c == '.' || c == ','; });
      if (layout.columns[column].role == Role::ignored || is_category(layout.columns[column].kind) ||
          mark == text.end()) {
        continue;
      }
      const bool point = cell_number(text, '.').has_value();
      const bool comma = cell_number(text, ',').has_value();
      if (point || comma) {
        ++(point && comma ? doubtful[*mark] : shown[point ? '.' : ',']);
      }
    }
  }
  const char likelier = shown[','] > shown['.'] ? ',' : '.';
  const bool settled = shown[likelier] > 0 && (likelier == '.' || shown[','] >= doubtful['.']);
  layout.decimal = settled ? likelier : '\0';
  layout.point_is_doubtful = layout.delimiter == ';' || shown[','] > 0;
}

}  // namespace

TableLayout find_layout(std::string_view sample, const ReadOptions& options) {
  TableLayout layout{.delimiter = options.delimiter != 0 ? options.delimiter : find_delimiter(sample),
                     .decimal = options.decimal};
  const std::vector<Row> all = split(sample, layout.delimiter, kLayoutRows);
  const auto [title_rows, has_header] = all.empty() ? Top{} : find_top(all, options);
  const Rows rows = Rows(all).subspan(title_rows + (has_header ? 1 : 0));
  if (rows.empty()) {
    throw InvalidArgument("the file has no rows of data");
  }
  const Row* header = has_header ? &all[title_rows] : nullptr;
  if (has_header) {
    layout.header = {header->start, header->next};
    layout.header.erase(layout.header.find_last_of("\r\n"));
    layout.header.erase(layout.header.find_last_not_of('\r') + 1);
  }
  if (title_rows > 0 && options.note) {
    options.note(fmt::format("the table starts on line {}; what is above it was taken as a title",
                             all[title_rows].line + 1));
  }
  layout.skipped_bytes = static_cast<std::size_t>(rows.front().start - sample.data());
  layout.skipped_lines = rows.front().line;
  find_columns(layout, header, rows, options);
  assign_roles(layout, options);
  if (layout.decimal == 0) {
    find_decimal(layout, rows);
  }
  return layout;
}

}  // namespace softmargin
