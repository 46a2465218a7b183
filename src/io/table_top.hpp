#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <softmargin/files.hpp>

#include "io/table_cells.hpp"

// Which of a table's first rows are a title, a header and data.
namespace softmargin::first_rows {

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

/// The commonest count among the rows that have numbers, or else among all; the larger of equals.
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

/// Line breaks and runs of spaces become one space. NumPy writes "# " before its header.
std::vector<std::string> names_in(const Row& row);

struct Top {
  std::size_t title_rows = 0;
  bool has_header = false;
};

/// There must be a row. Throws InvalidArgument if one may be names or data.
Top find_top(Rows rows, const ReadOptions& options);

}  // namespace softmargin::first_rows
