#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace softmargin {

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool ends_line(char c) {
  return c == '\n' || c == '\r';
}

constexpr const char* after_line_ending(const char* at, const char* end) {
  return at + (at[0] == '\r' && at + 1 < end && at[1] == '\n' ? 2 : 1);
}

/// The position of the last CR or LF, or npos.
constexpr std::size_t last_line_ending(std::string_view text) {
  std::size_t end = text.size();
  while (end > 0 && !ends_line(text[end - 1])) {
    --end;
  }
  return end - 1;
}

/// Whether a word holds a mark that separates the cells of a table.
constexpr bool has_separator(std::string_view word) {
  return word.find_first_of(",;|") != std::string_view::npos;
}

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

/// The whole of `text` as a decimal number, "inf" or "nan", in any locale. Too small a number is 0.
std::optional<double> parse_number(std::string_view text);

/// Reads a short decimal without an exponent, the bulk of any data file, and returns where it ends, or null
/// if `at` holds none. Digits and power of ten are both exact, so one division rounds correctly.
/// The text must end in a character that is no part of a number.
inline const char* parse_short_decimal(const char* at, double& value, char mark = '.') {
  static constexpr std::array<double, 20> kPowers{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
  static constexpr std::array<double, 2> kSigns{1, -1};
  const bool negative = *at == '-';
  at += static_cast<int>(negative || *at == '+');
  std::uint64_t mantissa = 0;
  const auto take_digits = [&] {
    const char* first = at;
    for (; is_digit(*at); ++at) {
      mantissa = mantissa * 10 + static_cast<unsigned>(*at - '0');
    }
    return static_cast<std::size_t>(at - first);
  };
  const std::size_t whole = take_digits();
  std::size_t decimals = 0;
  if (*at == mark) {
    ++at;
    decimals = take_digits();
  }
  if (whole + decimals == 0 || whole + decimals >= kPowers.size() || mantissa > std::uint64_t{1} << 53U) {
    return nullptr;
  }
  value =
      kSigns[negative ? 1 : 0] * static_cast<double>(static_cast<std::int64_t>(mantissa)) / kPowers[decimals];
  return at;
}

/// With A to Z made small.
std::string lower_case(std::string_view text);
/// What two typings of one word have in common.
std::string loosely(std::string_view word);

/// What a message says of text that is not printable.
std::string_view why_unprintable(std::string_view text);

/// Runs of spaces, of any kind, become one plain space.
std::string with_plain_spaces(std::string text);

/// Whether `text` is UTF-8 without control characters.
bool is_printable(std::string_view text);

/// A file's text for a message: in quotes, shortened, and with odd bytes spelled out.
std::string excerpt(std::string_view text);

/// Whether programs write this for a missing value.
bool is_missing_word(std::string_view text);

/// A label or a name as one field of a CSV file: quoted if it needs to be, and after an apostrophe if a
/// spreadsheet would take it for a formula. Numbers stay as they are.
std::string csv_field(std::string_view text);

/// Drops the apostrophe that `csv_field` adds.
std::string_view without_formula_guard(std::string_view field);

}  // namespace softmargin
