#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include <softmargin/errors.hpp>

#include "io/table.hpp"
#include "io/table_cells.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

using Role = TableColumn::Role;
using Content = TableColumn::Content;

// More rows would settle a few more doubts, and slow the reading of small files.
constexpr std::size_t kDelimiterRows = 40;
constexpr std::size_t kLayoutRows = 200;

struct Row {
  std::vector<Cell> cells;
  const char* start = nullptr;
  const char* next = nullptr;  ///< the start of the following line
  std::size_t line = 0;        ///< from 0
  std::size_t filled = 0;
  std::size_t numbers = 0;
  std::size_t width = 0;  ///< up to the last filled cell

  Cell at(std::size_t column) const { return column < cells.size() ? cells[column] : Cell{}; }
  bool is_comment() const { return *start == '#'; }
  bool starts_with_text() const {
    return !is_number(
        *std::find_if(cells.begin(), cells.end(), [](const Cell& cell) { return !cell.empty(); }));
  }
};

using Rows = std::span<const Row>;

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

// The commonest count among the rows that have numbers, or else among all; the larger of equals.
template <class Count>
std::size_t usual(Rows rows, const Count& count) {
  std::map<std::size_t, std::size_t> votes;
  for (const Row& row : rows) {
    votes[count(row)] += row.numbers > 0 && !row.is_comment() ? rows.size() : 1;
  }
  const auto best =
      std::max_element(votes.rbegin(), votes.rend(), [](auto& a, auto& b) { return a.second < b.second; });
  return best == votes.rend() ? 0 : best->first;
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

// Line breaks and runs of spaces become one space. NumPy writes "# " before its header.
std::vector<std::string> names_in(const Row& row) {
  std::vector<std::string> names;
  for (const Cell& cell : row.cells) {
    std::string text = cell.unescaped();
    std::replace_if(text.begin(), text.end(), ends_line, ' ');
    text = with_plain_spaces(std::move(text));
    text.erase(0, names.empty() && !cell.quoted && text.starts_with("# ") ? 2 : 0);
    names.emplace_back(without_formula_guard(text));
  }
  return names;
}

// Whether the row is 0, 1, 2, ..., as pandas names columns that have no names, and unlike the other rows.
bool counts_columns(const Row& row, Rows below) {
  constexpr std::size_t kBeyondChance = 5;
  std::size_t count = 0;
  for (const Cell& cell : row.cells) {
    if (is_number(cell) && cell.text != std::to_string(count++)) {
      return false;
    }
  }
  const auto has_fraction = [](const Row& other) {
    return other.at(0).text.find_first_of(".,") != std::string_view::npos;
  };
  return count >= kBeyondChance ||
         (count >= 3 && !below.empty() && std::all_of(below.begin(), below.end(), has_fraction));
}

// Whether the row has a word above a column of numbers, or one that a last column of few words never repeats.
bool has_stray_word(const Row& row, Rows below) {
  for (std::size_t column = 0; column < row.width && !below.empty(); ++column) {
    const Cell cell = row.cells[column];
    if (cell.is_missing() || is_number(cell)) {
      continue;
    }
    if (std::all_of(below.begin(), below.end(),
                    [&](const Row& other) { return is_number(other.at(column)); })) {
      return true;
    }
  }
  std::map<std::string_view, std::size_t> counts;
  for (const Row& other : below) {
    ++counts[other.at(row.width - 1).text];
  }
  constexpr std::size_t kRepeats = 10;
  const Cell last = row.cells[row.width - 1];
  const auto is_whole = [](const Cell& cell) {
    return !is_number(cell) || std::all_of(cell.text.begin(), cell.text.end(), is_digit);
  };
  return !is_number(last) && !last.is_missing() && !counts.contains(last.text) && !counts.empty() &&
         counts.size() * kRepeats <= below.size() &&
         std::all_of(row.cells.begin(), row.cells.end(), is_whole);
}

// In a table without numbers, whether most of the row's words come again in their columns.
bool recurs(const Row& row, Rows below) {
  std::size_t count = 0;
  for (std::size_t column = 0; column < row.width; ++column) {
    const auto is_same = [&](const Row& other) { return other.at(column).text == row.cells[column].text; };
    count += std::ranges::any_of(below, is_same) ? 1 : 0;
  }
  return 2 * count > row.width &&
         std::ranges::all_of(below, [](const Row& other) { return other.numbers == 0; });
}

// What a model's categories say of a row without numbers: that it is data, that it may be, or nothing.
enum class Familiarity { data, doubtful, none };

Familiarity familiarity(const std::vector<std::string>& cells, const Schema& model) {
  std::size_t columns = 0;
  std::size_t known = 0;
  for (const InputColumn& input : model.inputs) {
    columns += input.categories.empty() ? 0 : 1;
    known += std::ranges::any_of(cells,
                                 [&](const std::string& cell) {
                                   return !cell.empty() && std::ranges::binary_search(input.categories, cell);
                                 })
                 ? 1
                 : 0;
  }
  if (2 * known > columns) {
    return Familiarity::data;
  }
  // Where the model has names, a row that is wrongly taken for a header fails to match them.
  const bool may_be_data = known > 0 || (columns > 0 && columns == model.inputs.size());
  return may_be_data && model.column_names.empty() ? Familiarity::doubtful : Familiarity::none;
}

bool is_header(const Row& row, Rows below, const ReadOptions& options) {
  const std::vector<std::string> names = names_in(row);
  if (has_expected_names(names, options)) {
    return true;
  }
  const Familiarity familiar =
      row.numbers == 0 && options.schema ? familiarity(names, *options.schema) : Familiarity::none;
  if (familiar == Familiarity::data) {
    return false;
  }
  if (row.numbers == 0 && familiar == Familiarity::none && !recurs(row, below)) {
    return !std::ranges::all_of(row.cells, &Cell::is_missing);
  }
  const bool stray = has_stray_word(row, below);
  if (stray && std::any_of(names.begin(), names.end(), is_label_heading)) {
    return true;
  }
  if (stray || row.numbers == 0 || counts_columns(row, below)) {
    throw InvalidArgument(
        fmt::format("line {} may be column names or a row: {}; say which with "
                    "--header or --no-header",
                    row.line + 1, excerpt({row.start, row.cells[row.width - 1].text.end()})));
  }
  return false;
}

struct Top {
  std::size_t title_rows = 0;
  bool has_header = false;
};

// A title is comments, and rows that start with text and fill fewer cells than usual.
Top find_top(Rows rows, const ReadOptions& options) {
  const std::size_t filled = usual(rows, [](const Row& row) { return row.filled; });
  const std::size_t width = usual(rows, [](const Row& row) { return row.width; });
  const auto may_be_title = [&](const Row& row) {
    return row.is_comment() ? row.numbers == 0 || row.filled < filled
                            : row.filled < filled && row.starts_with_text();
  };
  const auto first =
      static_cast<std::size_t>(std::find_if_not(rows.begin(), rows.end() - 1, may_be_title) - rows.begin());
  const auto is_heading_row = [&](const Row& row) {
    return row.numbers == 0 && row.filled > 1 && (row.is_comment() ? row.width == width : row.width >= width);
  };
  if (options.header != false) {
    // A header may have gaps, or be written as a comment.
    if (first > 0 && rows[first].numbers > 0 && is_heading_row(rows[first - 1]) &&
        !has_expected_names(names_in(rows[first]), options)) {
      return {first - 1, true};
    }
    if (options.header == true || is_header(rows[first], rows.subspan(first + 1), options)) {
      return {first, true};
    }
  }
  const auto is_title = [&](const Row& row) {
    return row.is_comment() || (row.numbers == 0 && row.filled == 1) ||
           (row.numbers == 0 && row.cells.size() < width);
  };
  return {static_cast<std::size_t>(
      std::find_if_not(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(first), is_title) -
      rows.begin())};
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
