#include "io/text_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <softmargin/errors.hpp>

#include "io/file_part.hpp"
#include "io/text.hpp"

namespace softmargin {

void TextRows::refill(std::size_t most_values, const std::function<void()>& parser) {
  labels.values.clear();
  labels.words.clear();
  weights.clear();
  ids.clear();
  categories.clear();
  word_indices_.clear();
  index_of_row_.clear();
  offsets.assign(1, 0);
  if (most_values > values.size()) {
    indices = Buffer<std::size_t>(most_values + most_values / 8);
    values = Buffer<double>(indices.size());
  }
  index_end = lines = 0;
  has_index_zero = false;
  first_number.reset();
  first_word.reset();
  summary.reset();
  summary_words.clear();
  fault.reset();
  try {
    parser();
    number_words();
  } catch (Fault& found) {
    fault = std::move(found);
  }
}

void TextRows::add_word(std::string_view word) {
  if (!first_word) {
    first_word = {lines, std::string(word)};
  }
  const auto known = word_indices_.find(word);
  index_of_row_.resize(labels.size());
  index_of_row_.push_back(known != word_indices_.end() ? &known->second : &word_indices_[std::string(word)]);
  labels.values.push_back(0);
}

// If any label is a word, all become indices into the sorted words.
void TextRows::number_words() {
  if (word_indices_.empty()) {
    return;
  }
  index_of_row_.resize(labels.size());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (index_of_row_[row] == nullptr) {
      index_of_row_[row] = &word_indices_[labels.text(row)];
    }
  }
  labels.words = number_in_order(word_indices_);
  std::transform(index_of_row_.begin(), index_of_row_.end(), labels.values.begin(),
                 [](const double* index) { return *index; });
}

TextBatcher::TextBatcher(std::string file_name, const TextRules& rules, std::size_t first_line)
    : file_name_(std::move(file_name)),
      any_labels_(rules.any_labels),
      index_base_(rules.index_base.value_or(1)),
      line_(first_line) {}

void TextBatcher::check(const TextRows& block) {
  const auto keep_first = [&](auto& kept, const auto& seen) {
    if (!kept && seen) {
      kept = {line_ + seen->line, seen->text};
    }
  };
  keep_first(first_number_, block.first_number);
  keep_first(first_word_, block.first_word);
  // A word among numbers is more often a slip or a heading than a class.
  if (first_number_ && first_word_ && !any_labels_) {
    throw FileError(
        fmt::format("{}, line {}: the label {} is a word, but line {} has the number {}; labels must be all "
                    "numbers or all words",
                    file_name_, first_word_->line, excerpt(first_word_->text), first_number_->line,
                    excerpt(first_number_->text)));
  }
  if (block.fault) {
    const auto& [message, column] = *block.fault;
    throw FileError(fmt::format("{}, line {}{}{}: {}", file_name_, line_ + block.lines,
                                column.empty() ? "" : ", ", column, message));
  }
  if (block.labels.size() > 0) {
    summary_.reset();
    keep_first(summary_, block.summary);
  }
  for (const auto& [word, count] : block.summary_words) {
    summary_words_[word] += count;
  }
  line_ += block.lines;
}

void TextBatcher::refuse_summary(const FilePart* part) const {
  const auto exchange = [&](const std::string& own) {
    return part != nullptr ? part->exchange_texts(own) : std::vector{own};
  };
  constexpr const char* kNoRows = "-";
  std::string word;
  for (const std::string& last : exchange(summary_                         ? summary_->text
                                          : part != nullptr && rows() == 0 ? kNoRows
                                                                           : "")) {
    word = last == kNoRows ? word : last;
  }
  std::size_t count = 0;
  for (const std::string& own :
       exchange(std::to_string(summary_words_.contains(word) ? summary_words_.at(word) : 0))) {
    count += std::stoull(own);
  }
  if (count == 1 && summary_ && summary_->text == word) {
    throw FileError(
        fmt::format("{}, line {}: only the last row has {}, so it seems to sum up the others; remove it, or "
                    "move it up if it is an ordinary row",
                    file_name_, summary_->line, excerpt(word)));
  }
}

void TextBatcher::add(std::span<const TextRows> blocks) {
  std::vector<MatrixBuilder::Run> runs;
  std::size_t index_end = 0;
  for (const TextRows& block : blocks) {
    check(block);
    runs.push_back({block.labels.size(), block.offsets.back()});
    labels_.append(block.labels);
    weights_.insert(weights_.end(), block.weights.begin(), block.weights.end());
    index_end = std::max(index_end, block.index_end);
    if (block.has_index_zero && std::exchange(index_base_, 0) == 1) {
      features_.prepend_column();
    }
  }
  features_.append(blocks, runs, index_end == 0 ? 0 : index_end - index_base_, -index_base_);
}

Dataset TextBatcher::take(Schema schema) {
  schema.index_base = index_base_;
  return {features_.finish(), labels_.finish(), std::move(schema), std::exchange(weights_, {})};
}

}  // namespace softmargin
