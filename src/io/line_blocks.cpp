#include "io/line_blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <softmargin/errors.hpp>

#include "io/table_cells.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

void refuse_if_not_text(const std::string& name, std::string_view start) {
  constexpr std::size_t kSniffedBytes = 512;
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw FileError(fmt::format("{}: the text is UTF-16, not UTF-8; read it with --encoding utf-16", name));
  }
  if (start.substr(0, kSniffedBytes).find('\0') != std::string_view::npos) {
    throw FileError(
        fmt::format("{}: this is not UTF-8 text but binary data. Save a spreadsheet as CSV, unpack a zip, "
                    "npz or tar archive, and name "
                    "another encoding with --encoding",
                    name));
  }
}

// A CR at the very end may be the first half of a CRLF.
std::string_view without_final_return(std::string_view text) {
  return text.substr(0, text.size() - (text.ends_with('\r') ? 1 : 0));
}

void assign(Buffer<char>& buffer, std::string_view text) {
  buffer.resize(text.size());
  std::copy(text.begin(), text.end(), buffer.data());
}

}  // namespace

std::string_view LineBlocks::read_more(Buffer<char>& text) {
  const std::size_t held = text.size();
  if (held >= kLongestLine) {
    throw FileError(fmt::format("{}: a line is longer than {} MiB, the most that can be read", file_.name(),
                                kLongestLine >> 20U));
  }
  text.resize(held + kBlockBytes);
  const std::size_t count = file_.read(text.data() + held, kBlockBytes);
  if (count < kBlockBytes) {
    file_ended_ = true;
    text.resize(held + count + 1);
    text.back() = '\n';
  }
  return {text.data() + held, text.size() - held};
}

std::string_view LineBlocks::sample() {
  // Enough for a title, a header and some rows, unless lines are very long.
  constexpr std::size_t kLines = 32;
  constexpr std::size_t kEnoughBytes = std::size_t{32} << 20U;
  std::size_t lines = 0;
  while (!file_ended_ && lines < (rest_.size() < kEnoughBytes ? kLines : 1)) {
    const std::string_view added = read_more(rest_);
    if (added.size() == rest_.size()) {
      refuse_if_not_text(file_.name(), added);
    }
    for (std::string_view text = without_final_return(added);
         lines < kLines && last_line_ending(text) != std::string_view::npos; ++lines) {
      text = without_final_return(text.substr(0, last_line_ending(text)));
    }
  }
  const std::string_view text(rest_.data(), rest_.size());
  return text.substr(0, last_line_ending(without_final_return(text)) + 1);
}

void LineBlocks::start_table(std::size_t skipped_bytes, char delimiter) {
  rest_.erase(rest_.begin(), rest_.begin() + static_cast<std::ptrdiff_t>(skipped_bytes));
  delimiter_ = delimiter;
}

void LineBlocks::next(Buffer<char>& block) {
  // A quote that stays open for longer is a slip, which the parser will report.
  constexpr std::size_t kLongestQuotedRow = std::size_t{16} << 20U;
  assign(block, {rest_.data(), rest_.size()});
  for (std::size_t searched = 0; !file_ended_; read_more(block)) {
    const std::string_view text = without_final_return({block.data(), block.size()});
    std::size_t last = last_line_ending(text.substr(searched));
    if (last != std::string_view::npos) {
      last = delimiter_ != 0 && text.size() < kLongestQuotedRow ? last_row_end(text, delimiter_)
                                                                : searched + last;
    }
    if (last != std::string_view::npos) {
      assign(rest_, {block.data() + last + 1, block.size() - last - 1});
      block.resize(last + 1);
      return;
    }
    searched = text.size();
  }
  ended_ = true;
}

}  // namespace softmargin
