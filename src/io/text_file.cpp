#include "io/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <softmargin/errors.hpp>

#include "data/parallel.hpp"
#include "io/table_cells.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

std::string_view take_token(std::string_view& line) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\x1a'; };
  const auto* first = std::find_if_not(line.begin(), line.end(), is_blank);
  const auto* last = std::find_if(first, line.end(), is_blank);
  line = {last, line.end()};
  return {first, last};
}

bool is_pair(std::string_view token) {
  const auto* colon = std::find_if_not(token.begin(), token.end(), is_digit);
  return (token.starts_with("qid:") || (colon != token.begin() && colon != token.end() && *colon == ':')) &&
         !has_separator(token);
}

// Whether text that starts with `sample` is a table, and not LIBSVM text.
bool is_table(std::string_view sample, const ReadOptions& options) {
  constexpr std::size_t kLines = 40;
  std::size_t pair_lines = 0;
  std::size_t cell_lines = 0;
  while (!sample.empty() && pair_lines + cell_lines < kLines && options.delimiter == 0) {
    const auto* ending = std::find_if(sample.begin(), sample.end(), ends_line);
    std::string_view line = without_byte_order_mark({sample.begin(), std::find(sample.begin(), ending, '#')});
    sample = {ending + 1, sample.end()};
    const std::string_view first = take_token(line);
    const std::string_view second = take_token(line);
    if (is_pair(second) && parse_number(first) && !has_table_options(options)) {
      return false;
    }
    const std::string_view third = take_token(line);
    if (is_pair(second.empty() ? first : second) &&
        (third.empty() || is_pair(third) || second.ends_with(':'))) {
      ++pair_lines;
    } else if (!second.empty() || has_separator(first)) {
      ++cell_lines;
    }
  }
  if (pair_lines + cell_lines > 0) {
    return cell_lines > pair_lines;
  }
  // One word a line: a lone column, or the labels of rows that are all zero.
  return has_table_options(options) || (options.schema && !options.schema->column_roles.empty());
}

// One label a line, perhaps under a heading.
TableLayout layout_of_labels(std::string_view sample) {
  TableLayout layout{.delimiter = '\t', .columns = {{.role = TableColumn::Role::label}}};
  CellCursor cursor{without_byte_order_mark(sample).data(), sample.data() + sample.size(), layout.delimiter};
  const Cell first = cursor.row().front();
  if (cursor.at < cursor.end && !is_number(first) &&
      ((is_label_heading(first.text) && first.text.size() > 1) || is_number(CellCursor(cursor).cell()))) {
    layout.skipped_bytes = static_cast<std::size_t>(cursor.at - sample.data());
    layout.skipped_lines = cursor.lines;
  }
  return layout;
}

std::optional<TableLayout> open_table(InputFile& file, LineBlocks& lines, const ReadOptions& options,
                                      TextFile::Content content) {
  if (!options.encoding.empty()) {
    file.decode_from(options.encoding);
  }
  const std::string_view sample = lines.sample();
  try {
    std::optional<TableLayout> layout;
    if (content == TextFile::Content::labels) {
      layout = layout_of_labels(sample);
    } else if (is_table(sample, options)) {
      ReadOptions plain = options;
      if (plain.schema) {
        plain.schema = before_encoding(*plain.schema);
      }
      layout = find_layout(sample, plain);
    } else if (has_table_options(options)) {
      throw InvalidArgument(
          "this is LIBSVM text, and options for columns, headers and decimal marks apply only to tables");
    }
    if (layout) {
      lines.start_table(layout->skipped_bytes, layout->delimiter);
    }
    return layout;
  } catch (const InvalidArgument& error) {
    throw FileError(fmt::format("{}: {}", file.name(), error.what()));
  }
}

// Returns the number of the first line that will be read.
std::size_t go_to_rows(InputFile& file, LineBlocks& lines, const std::optional<TableLayout>& table,
                       const FilePart* part) {
  const std::size_t first = 1 + (table ? table->skipped_lines : 0);
  if (part == nullptr) {
    return first;
  }
  lines.restart();
  return first +
         confine_to_part(file, *part, table ? table->skipped_bytes : 0, table ? table->delimiter : '\0');
}

TextRules rules_for(const ReadOptions& options, bool is_table) {
  TextRules rules{is_table ? 1 : options.index_base, options.schema.has_value()};
  if (!rules.index_base && options.schema) {
    rules.index_base = options.schema->index_base;
  }
  Schema{rules.index_base.value_or(1)}.check(0);
  return rules;
}

}  // namespace

// More would cost memory, and fewer would cost time.
std::size_t blocks_per_step() {
  return std::clamp<std::size_t>(4 * thread_count(), 4, 128);
}

bool has_table_options(const ReadOptions& options) {
  return !options.label.empty() || !options.weight.empty() || !options.ignore.empty() ||
         !options.id.empty() || !options.categories.empty() || options.fill != Fill::none || options.header ||
         options.delimiter != 0 || options.decimal != 0;
}

// Long lines make long blocks, so then a step has fewer.
void TextFile::Text::fill(LineBlocks& lines) {
  constexpr std::size_t kMostBytes = std::size_t{32} << 20U;
  blocks.resize(blocks_per_step());
  std::size_t bytes = 0;
  for (count = 0; count < blocks.size() && bytes < kMostBytes && !lines.ended(); ++count) {
    lines.next(blocks[count]);
    bytes += blocks[count].size();
  }
}

TextFile::TextFile(InputFile& file, const ReadOptions& options, Content content, const FilePart* part)
    : lines_(file),
      table_(open_table(file, lines_, options, content)),
      rules_(rules_for(options, table_.has_value())),
      batcher_(file.name(), rules_, go_to_rows(file, lines_, table_, part)),
      take_ids_(options.take_ids) {
  if (table_ && table_->needs_encoding) {
    encoder_.emplace(file.name(), *table_, options, part);
  }
  text_.fill(lines_);
}

Dataset TextFile::take() {
  Dataset parsed = batcher_.take(table_ ? table_->schema : Schema{});
  return encoder_ ? encoder_->encode(parsed) : parsed;
}

bool TextFile::advance() {
  if (text_.count == 0) {
    return false;
  }
  const std::size_t readers = lines_.ended() ? 0 : 1;
  next_.count = 0;
  parsed_.resize(text_.count);
  run_tasks(readers + text_.count, [&](std::size_t task) {
    if (task < readers) {
      next_.fill(lines_);
      return;
    }
    const Buffer<char>& block = text_.blocks[task - readers];
    if (table_) {
      parse_table({block.data(), block.size()}, *table_, rules_, parsed_[task - readers]);
    } else {
      parsed_[task - readers].parse({block.data(), block.size()}, rules_);
    }
  });
  std::swap(text_, next_);
  if (encoder_) {
    for (TextRows& block : parsed_) {
      encoder_->number_categories(block);
    }
  }
  batcher_.add(parsed_);
  for (const TextRows& block : parsed_) {
    if (!block.ids.empty()) {
      take_ids_(block.ids);
    }
  }
  return true;
}

}  // namespace softmargin
