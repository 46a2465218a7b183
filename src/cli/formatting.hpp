#pragma once

#include <string>
#include <vector>

namespace softmargin::cli {

/// Lines of equally many cells.
using Table = std::vector<std::vector<std::string>>;

/// As text, with each column aligned to the right.
std::string aligned(const Table& lines);

/// So many significant digits, or `undefined` for NaN.
std::string number_text(double value, int digits = 6, const char* undefined = "-");

/// A number that reads back exactly, or an empty cell for NaN.
std::string csv_number(double value);

}  // namespace softmargin::cli
