#include "cli/formatting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace softmargin::cli {

std::string aligned(const Table& lines) {
  std::vector<std::size_t> widths(lines[0].size());
  for (const auto& cells : lines) {
    for (std::size_t k = 0; k < widths.size(); ++k) {
      widths[k] = std::max(widths[k], cells[k].size() + (k > 0 ? 2 : 0));
    }
  }
  std::string text;
  for (const auto& cells : lines) {
    for (std::size_t k = 0; k < widths.size(); ++k) {
      text += fmt::format("{:>{}}", cells[k], widths[k]);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string number_text(double value, int digits, const char* undefined) {
  return std::isnan(value) ? undefined : fmt::format("{:.{}g}", value + 0.0, digits);
}

std::string csv_number(double value) {
  return std::isnan(value) ? "" : fmt::format("{}", value + 0.0);
}

}  // namespace softmargin::cli
