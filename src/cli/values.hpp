#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

// The values of options, from their text. Failures are InvalidArgument.

namespace softmargin::cli {

std::string trimmed(const std::string& text);
/// Each part is trimmed.
std::vector<std::string> split(const std::string& text, char separator);

double to_number(std::string_view text);
/// A list such as 1,10,inf, in which FIRST:LAST:COUNT stands for a logarithmic range.
std::vector<double> to_numbers(const std::string& text);
std::uint64_t to_count(std::string_view text, std::uint64_t most = std::numeric_limits<std::int64_t>::max());
int to_int(const std::string& text);
/// Megabytes, unless it has a unit.
std::size_t to_bytes(const std::string& text);
double to_seconds(const std::string& text);
/// Any text that is not empty.
std::string to_name(const std::string& text);

}  // namespace softmargin::cli
