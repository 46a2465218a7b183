#include "io/table_top.hpp"

#include <fmt/format.h>

#include <softmargin/errors.hpp>

#include "io/table.hpp"
#include "io/text.hpp"

namespace softmargin::first_rows {
namespace {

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

}  // namespace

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

}  // namespace softmargin::first_rows
