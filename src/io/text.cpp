#include "io/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

namespace softmargin {
namespace {

// The bytes of the first character, or 0 if it is a control character or not UTF-8.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return lead >= ' ' && lead != 0x7f ? 1 : 0;
  }
  if (length == 1 || length > std::min<std::size_t>(4, text.size())) {
    return 0;
  }
  unsigned code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) {
      return 0;
    }
    code = code << 6U | (next & 0x3fU);
  }
  constexpr std::array<unsigned, 5> kLowest{0, 0, 0xa0, 0x800, 0x10000};
  return code >= kLowest.at(length) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

// Apostrophes are skipped, so that a guard can always be told from text that starts with one.
bool needs_formula_guard(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \t\r\n");
  if (first == std::string_view::npos || !std::string_view("=+-@").contains(text[first])) {
    return false;
  }
  return first + 1 < text.size() && !std::isfinite(parse_number(text.substr(first)).value_or(NAN));
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  const char* end = text.data() + text.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) {
    return std::nullopt;
  }
  if (error == std::errc::result_out_of_range) {
    long double wide = 0;
    if (std::from_chars(text.data(), end, wide).ec != std::errc() || std::abs(wide) > 1) {
      return std::nullopt;
    }
    return static_cast<double>(wide);
  }
  return value;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return lower;
}

bool is_printable(std::string_view text) {
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = printable_length(text);
    if (length == 0) {
      return false;
    }
  }
  return true;
}

std::string_view why_unprintable(std::string_view text) {
  if (last_line_ending(text) != std::string_view::npos) {
    return "runs over several lines; is a quote missing?";
  }
  return std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; })
             ? "holds a control character"
             : "is not UTF-8 text; name the file's encoding, as in --encoding windows-1252";
}

std::string with_plain_spaces(std::string text) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool no_break = text[at] == '\xc2' && text[at + 1] == '\xa0';
    const char c = no_break || text[at] == '\t' ? ' ' : text[at];
    at += no_break ? 1 : 0;
    if (c != ' ' || kept == 0 || text[kept - 1] != ' ') {
      text[kept++] = c;
    }
  }
  text.resize(kept);
  return text;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown;
  while (!text.empty() && shown.size() < kLongest) {
    const std::size_t length = printable_length(text);
    shown += length > 0 ? std::string(text.substr(0, length)) : fmt::format("\\x{:02x}", text.front() & 0xff);
    text.remove_prefix(std::max<std::size_t>(1, length));
  }
  return fmt::format("'{}{}'", shown, text.empty() ? "" : "...");
}

bool is_missing_word(std::string_view text) {
  static constexpr std::array<std::string_view, 10> kWords{"?",   "NA",  "N/A",  "n/a",  "#N/A",
                                                           "nan", "NaN", "<NA>", "null", "NULL"};
  return std::find(kWords.begin(), kWords.end(), text) != kWords.end();
}

std::string loosely(std::string_view word) {
  return lower_case(word.size() > 1 && word.ends_with('.') ? word.substr(0, word.size() - 1) : word);
}

std::string csv_field(std::string_view text) {
  std::string field = needs_formula_guard(text) ? "'" : "";
  for (const char c : text) {
    field.append(c == '"' ? 2 : 1, c);
  }
  const bool plain = !text.empty() && text.find_first_of("\",;|\t\r\n") == std::string_view::npos &&
                     !text.starts_with(' ') && !text.ends_with(' ') && !text.starts_with('#') &&
                     !is_missing_word(text);
  return plain ? field : '"' + field + '"';
}

std::string_view without_formula_guard(std::string_view field) {
  return field.starts_with('\'') && needs_formula_guard(field) ? field.substr(1) : field;
}

}  // namespace softmargin
