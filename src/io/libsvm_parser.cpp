#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/libsvm_text.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

constexpr std::string_view kTableAdvice =
    "the file was taken for LIBSVM text (label index:value ...); if it is a table, name its --delimiter";
constexpr std::ptrdiff_t kIndexDigits = 18;

using Fault = TextRows::Fault;

// A DOS end-of-file mark counts as a blank.
constexpr bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\x1a';
}

constexpr bool ends_number(char c) {
  return is_blank(c) || ends_line(c) || c == '#';
}

const char* skip_blanks(const char* at) {
  while (is_blank(*at)) {
    ++at;
  }
  return at;
}

std::string_view token_at(const char* first) {
  const char* last = first;
  while (!is_blank(*last) && !ends_line(*last)) {
    ++last;
  }
  return {first, last};
}

// Returns the end of the finite number at `at`, or null.
inline const char* parse_finite(const char* at, double& value) {
  if (const char* end = parse_short_decimal(at, value); end != nullptr && ends_number(*end)) {
    return end;
  }
  const char* end = at;
  while (!ends_number(*end)) {
    ++end;
  }
  const auto number = parse_number({at, end});
  value = number.value_or(0);
  return number && std::isfinite(value) ? end : nullptr;
}

// One pass over a block. The line ending at its end stops every scan, so none needs a bound.
class PairParser {
 public:
  PairParser(TextRows& rows, const TextRules& rules) : rows_(rows), rules_(rules) {}

  void parse(std::string_view text) {
    const char* end = text.data() + text.size();
    for (const char* at = text.data(); at < end; ++rows_.lines) {
      // Files that were joined have byte-order marks in their middle.
      at = skip_blanks(without_byte_order_mark({at, end}).data());
      if (!ends_number(*at)) {
        at = parse_features(parse_label(at));
      }
      while (!ends_line(*at)) {
        ++at;
      }
      at = after_line_ending(at, end);
    }
  }

 private:
  const char* parse_label(const char* at) {
    double value = 0;
    if (const char* end = parse_finite(at, value)) {
      rows_.add_number(value, {at, end});
      return end;
    }
    const std::string_view token = token_at(at);
    const bool is_feature = is_digit(*at) && token.contains(':') && !has_separator(token);
    if (!is_label_word(token) && !(rules_.any_labels && (is_feature || parse_number(token)))) {
      refuse_label(token, is_feature);
    }
    rows_.add_word(is_feature ? kNoLabel : token);
    return is_feature ? at : at + token.size();
  }

  [[noreturn]] static void refuse_label(std::string_view token, bool is_feature) {
    const std::string shown = excerpt(token);
    if (is_feature) {
      throw Fault{fmt::format("the line starts with {} and has no label", shown)};
    }
    if (has_separator(token)) {
      const bool pairs_follow = token_at(skip_blanks(token.data() + token.size())).contains(':');
      throw Fault{
          pairs_follow
              ? fmt::format("{} is not one label; multilabel rows and decimal commas are not read", shown)
              : fmt::format("{} looks like a table: {}", shown, kTableAdvice)};
    }
    throw Fault{
        fmt::format("the label {} {}", shown,
                    is_printable(token) ? "is neither a finite number nor a word" : why_unprintable(token))};
  }

  const char* parse_features(const char* at) {
    std::size_t* const indices = rows_.indices.data();
    double* const values = rows_.values.data();
    const std::size_t first = rows_.offsets.back();
    std::size_t count = first;
    std::size_t index_end = 0;
    bool rising = true;
    bool has_zeros = false;
    for (at = skip_blanks(at); !ends_number(*at); at = skip_blanks(at)) {
      const char* start = at;
      std::size_t index = 0;
      for (; is_digit(*at); ++at) {
        index = index * 10 + static_cast<unsigned>(*at - '0');
      }
      if (*at != ':' || at == start || at - start > kIndexDigits) {
        at = skip_query(start);
        continue;
      }
      at = parse_finite(skip_blanks(at + 1), values[count]);
      if (at == nullptr) {
        throw Fault{fmt::format("the value in {} is not a finite decimal number", excerpt(token_at(start)))};
      }
      if (index == 0) {
        note_index_zero(start);
      }
      rising = rising && index >= index_end;
      index_end = std::max(index_end, index + 1);
      has_zeros = has_zeros || values[count] == 0;
      indices[count++] = index;
    }
    rows_.index_end = std::max(rows_.index_end, index_end);
    if (!rising) {
      sort_row(first, count);
    }
    rows_.offsets.push_back(has_zeros ? drop_zeros(first, count) : count);
    return at;
  }

  // "qid:N" is the only other token that a row may hold.
  static const char* skip_query(const char* at) {
    const std::string_view token = token_at(at);
    if (double query = 0; token.starts_with("qid:")) {
      if (const char* end = parse_finite(at + 4, query)) {
        return end;
      }
    }
    if (!token.contains(':')) {
      throw Fault{fmt::format("expected index:value, got {}; {}", excerpt(token), kTableAdvice)};
    }
    throw Fault{
        fmt::format("the index in {} is not a whole number from 0 to 10^{}", excerpt(token), kIndexDigits)};
  }

  void note_index_zero(const char* at) {
    if (rules_.index_base == 1) {
      throw Fault{
          fmt::format("{} has index 0, but indices count from 1 here. If this file counts from 0 and the "
                      "training file did "
                      "not, read it with --index-base 0; if both do, train with --index-base 0",
                      excerpt(token_at(at)))};
    }
    rows_.has_index_zero = true;
  }

  void sort_row(std::size_t first, std::size_t last) {
    pairs_.clear();
    for (std::size_t at = first; at < last; ++at) {
      pairs_.emplace_back(rows_.indices[at], rows_.values[at]);
    }
    std::sort(pairs_.begin(), pairs_.end());
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
      const auto [index, value] = pairs_[k];
      if (k > 0 && index == pairs_[k - 1].first) {
        throw Fault{fmt::format("index {0} is repeated, in '{0}:{1}' and '{0}:{2}'", index,
                                pairs_[k - 1].second, value)};
      }
      rows_.indices[first + k] = index;
      rows_.values[first + k] = value;
    }
  }

  std::size_t drop_zeros(std::size_t first, std::size_t last) {
    std::size_t kept = first;
    for (std::size_t at = first; at < last; ++at) {
      rows_.indices[kept] = rows_.indices[at];
      rows_.values[kept] = rows_.values[at];
      kept += rows_.values[at] != 0 ? 1 : 0;
    }
    return kept;
  }

  TextRows& rows_;
  const TextRules& rules_;
  std::vector<std::pair<std::size_t, double>> pairs_;
};

}  // namespace

bool is_label_word(std::string_view text) {
  const bool spoilt_number = text.find_first_not_of("0123456789+-./eE") == std::string_view::npos &&
                             std::any_of(text.begin(), text.end(), is_digit) && text[0] != 'e' &&
                             text[0] != 'E';
  return !text.empty() && text[0] != '#' && text.find_first_of(" :") == std::string_view::npos &&
         !has_separator(text) && is_printable(text) && !spoilt_number &&
         !parse_number(text.substr(0, text.find('#')));
}

void TextRows::parse(std::string_view text, const TextRules& rules) {
  constexpr std::size_t kShortestPair = 4;  // "1:1 "
  refill(text.size() / kShortestPair + 1, [&] { PairParser(*this, rules).parse(text); });
}

}  // namespace softmargin
