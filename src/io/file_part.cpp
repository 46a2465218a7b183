#include "io/file_part.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <softmargin/errors.hpp>

#include "io/table_cells.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

/// Of the last line that starts at or before `at`.
std::size_t line_start(std::string_view text, std::size_t at) {
  const bool splits_ending = at > 0 && text.substr(at - 1).starts_with("\r\n");
  return last_line_ending(text.substr(0, splits_ending ? at - 1 : at)) + 1;
}

std::size_t count_lines(std::string_view text) {
  std::size_t lines = text.ends_with('\n') || text.ends_with('\r') ? 1 : 0;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    lines += int{text[at] == '\n'} + int{text[at] == '\r'} * int{text[at + 1] != '\n'};
  }
  return lines;
}

}  // namespace

std::vector<std::size_t> FilePart::exchange(std::size_t own) const {
  std::vector<std::size_t> numbers;
  for (const std::string& text : exchange_texts(std::to_string(own))) {
    numbers.push_back(std::stoull(text));
  }
  return numbers;
}

void check_divisible(InputFile& file, const FilePart& part) {
  constexpr std::size_t kComparedBytes = 64;
  const InputFile::Mapping mapping = file.map();
  const std::string_view stored(mapping.bytes.get(), std::min(mapping.size, kComparedBytes));
  if (file.peek(kComparedBytes) != stored) {
    throw FileError(
        fmt::format("{}: each rank reads its own part, so the file must be uncompressed", file.name()));
  }
  if (stored.starts_with("\xff\xfe") || stored.starts_with("\xfe\xff")) {
    throw FileError(
        fmt::format("{}: each rank starts in the middle of the file, so it must be UTF-8; convert it with "
                    "iconv -f utf-16",
                    file.name()));
  }
  if (const std::size_t first = part.exchange(mapping.size).front(); first != mapping.size) {
    throw FileError(fmt::format("{} has {} bytes here and {} on rank 0; all ranks must read the same file",
                                file.name(), mapping.size, first));
  }
}

std::size_t confine_to_part(InputFile& file, const FilePart& part, std::size_t skipped_bytes,
                            char delimiter) {
  const InputFile::Mapping mapping = file.map();
  const std::string_view text =
      std::string_view(mapping.bytes.get(), mapping.size).substr(std::min(skipped_bytes, mapping.size));
  const bool is_last = part.index + 1 == part.count;
  const std::size_t limit =
      is_last ? text.size() : line_start(text, text.size() * (part.index + 1) / part.count);

  // A line may end within a quoted cell, which only a reader that starts at a row can tell. Each moves its
  // end back to the end of a row, until no start has moved.
  std::vector<std::size_t> ends = part.exchange(limit);
  const auto start = [&] { return part.index == 0 ? 0 : ends[part.index - 1]; };
  for (std::vector<std::size_t> before; delimiter != 0 && ends != before;) {
    const std::size_t end =
        is_last ? limit : start() + last_row_end(text.substr(start(), limit - start()), delimiter) + 1;
    before = std::exchange(ends, part.exchange(end));
  }

  file.confine(skipped_bytes + start(), skipped_bytes + ends[part.index]);
  const std::vector<std::size_t> lines =
      part.exchange(is_last ? 0 : count_lines(text.substr(start(), ends[part.index] - start())));
  return std::accumulate(lines.data(), lines.data() + part.index, std::size_t{0});
}

}  // namespace softmargin
