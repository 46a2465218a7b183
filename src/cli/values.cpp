#include "cli/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include <softmargin/explain.hpp>

#include "io/text.hpp"

namespace softmargin::cli {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

// A number, then one of the units in either case.
double to_quantity(const std::string& given, std::initializer_list<Unit> units, std::string_view expected) {
  std::string text = lower_case(given);
  std::erase(text, ' ');
  for (const auto& [name, size] : units) {
    if (text.ends_with(name)) {
      if (const auto number = parse_number(text.substr(0, text.size() - name.size()));
          number && *number >= 0) {
        return *number * size;
      }
    }
  }
  throw InvalidArgument(fmt::format("expected {}, got {}", expected, excerpt(given)));
}

}  // namespace

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(trimmed(part));
  }
  return parts;
}

std::vector<double> to_numbers(const std::string& text) {
  std::vector<double> values;
  for (const std::string& item : split(text, ',')) {
    const std::vector<std::string> parts = split(item, ':');
    if (parts.size() == 1) {
      values.push_back(to_number(item));
    } else if (parts.size() == 3) {
      const auto range = log_range(to_number(parts[0]), to_number(parts[1]), to_count(parts[2]));
      values.insert(values.end(), range.begin(), range.end());
    } else {
      throw InvalidArgument("expected a number or FIRST:LAST:COUNT, got " + excerpt(item));
    }
  }
  return values;
}

double to_number(std::string_view text) {
  if (const auto number = parse_number(text)) {
    return *number;
  }
  throw InvalidArgument("expected a number, got " + excerpt(text));
}

std::uint64_t to_count(std::string_view text, std::uint64_t most) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  bool whole = error == std::errc() && end == text.data() + text.size();
  if (const double number = parse_number(text).value_or(-1); !whole && number >= 0 && number < 0x1p53) {
    count = static_cast<std::uint64_t>(number);  // such as 1e6
    whole = number == std::floor(number);
  }
  if (!whole || count > most) {
    throw InvalidArgument(fmt::format("expected a whole number from 0 to {}, got {}", most, excerpt(text)));
  }
  return count;
}

std::size_t to_bytes(const std::string& text) {
  const double bytes = to_quantity(text,
                                   {{"", 0x1p20},
                                    {"b", 1},
                                    {"k", 0x1p10},
                                    {"kb", 0x1p10},
                                    {"kib", 0x1p10},
                                    {"m", 0x1p20},
                                    {"mb", 0x1p20},
                                    {"mib", 0x1p20},
                                    {"g", 0x1p30},
                                    {"gb", 0x1p30},
                                    {"gib", 0x1p30},
                                    {"t", 0x1p40},
                                    {"tb", 0x1p40},
                                    {"tib", 0x1p40}},
                                   "a size such as 500M or 4G");
  return static_cast<std::size_t>(std::ceil(std::min(bytes, 0x1p62)));
}

double to_seconds(const std::string& text) {
  return to_quantity(text, {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}}, "a time such as 30, 10m or 2h");
}

int to_int(const std::string& text) {
  return static_cast<int>(to_count(text, std::numeric_limits<int>::max()));
}

std::string to_name(const std::string& text) {
  if (text.empty()) {
    throw InvalidArgument("the name is empty");
  }
  return text;
}

}  // namespace softmargin::cli
