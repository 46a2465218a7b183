#include "io/table_encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <softmargin/errors.hpp>

#include "io/json.hpp"
#include "io/matrix_builder.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

using Kind = TableColumn::Kind;

/// Where one column's values go.
struct Target {
  std::size_t first_feature = 0;
  std::size_t categories = 0;
  std::vector<std::size_t> places;  ///< by the category's number
  double fill = 0;
};

/// A source for MatrixBuilder.
struct EncodedRows {
  const Matrix& parsed;
  std::vector<Target> targets;

  template <class Visit>
  void for_each_value(std::size_t row, const Visit& visit) const {
    parsed.for_each_value(row, [&](std::size_t column, double value) {
      const Target& target = targets[column];
      if (target.categories == 0) {
        visit(target.first_feature, value == kGap ? target.fill : value);
      } else if (const std::size_t place = target.places[static_cast<std::size_t>(value)];
                 place < target.categories) {
        visit(target.first_feature + place, 1.0);
      }
    });
  }

  Matrix build(std::size_t width) const {
    MatrixBuilder::Run run{parsed.rows()};
    for (std::size_t row = 0; row < run.rows; ++row) {
      for_each_value(row, [&](std::size_t, double value) { run.nonzeros += value != 0 ? 1 : 0; });
    }
    MatrixBuilder builder;
    builder.append<EncodedRows>({this, 1}, {&run, 1}, width);
    return builder.finish();
  }
};

std::string listing(const std::vector<std::string>& categories) {
  constexpr std::size_t kShown = 8;
  std::string text;
  for (const std::string& word : std::span(categories).first(std::min(kShown, categories.size()))) {
    text.append(text.empty() ? "" : ", ").append(word.empty() ? "missing" : excerpt(word));
  }
  return categories.size() > kShown ? text + ", ..." : text;
}

std::vector<std::string> feature_names(const std::vector<InputColumn>& inputs) {
  std::vector<std::string> names;
  for (const InputColumn& input : inputs) {
    if (input.categories.empty()) {
      names.push_back(input.name);
    }
    for (const std::string& category : input.categories) {
      names.push_back(input.name + '=' + category);
    }
  }
  return names;
}

}  // namespace

Schema before_encoding(Schema schema) {
  if (!schema.inputs.empty()) {
    schema.width = schema.inputs.size();
    schema.column_names.resize(schema.column_names.empty() ? 0 : schema.width);
    for (std::size_t column = 0; column < schema.column_names.size(); ++column) {
      schema.column_names[column] = schema.inputs[column].name;
    }
  }
  return schema;
}

TableEncoder::TableEncoder(std::string file_name, const TableLayout& layout, const ReadOptions& options,
                           const FilePart* part)
    : file_name_(std::move(file_name)), options_(options), part_(part), columns_(layout.schema.width) {
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    if (const TableColumn& described = layout.columns[column]; described.role == TableColumn::Role::feature) {
      columns_[described.feature] = {described.kind, layout.describe(column)};
    }
  }
  if (options.schema) {
    inputs_ = options.schema->inputs;
  }
}

void TableEncoder::number_categories(TextRows& block) {
  std::vector<std::size_t> numbers(block.categories.size());
  for (std::size_t at = 0; at < block.offsets.back(); ++at) {
    if (Column& column = columns_[block.indices.data()[at] - 1]; is_category(column.kind)) {
      double& value = block.values.data()[at];
      const std::size_t place = static_cast<std::size_t>(value) - 1;
      if (numbers[place] == 0) {
        numbers[place] =
            column.numbers.try_emplace(block.categories[place], column.numbers.size() + 1).first->second;
      }
      value = static_cast<double>(numbers[place]);
    }
  }
}

Dataset TableEncoder::encode(const Dataset& parsed) {
  if (!options_.schema) {
    learn(parsed);
  }
  EncodedRows rows{parsed.features()};
  std::size_t width = 0;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const auto& [name, categories, fill] = inputs_[column];
    rows.targets.push_back({width, categories.size(), places(column), fill.value_or(0)});
    width += std::max<std::size_t>(1, categories.size());
  }
  Schema schema = parsed.schema();
  schema.inputs = inputs_;
  if (!schema.column_names.empty()) {
    schema.column_names = feature_names(inputs_);
  }
  return {rows.build(width), parsed.labels(), std::move(schema),
          std::vector(parsed.weights().begin(), parsed.weights().end())};
}

// A row of weight 0 has no say, as if it were not there.
void TableEncoder::learn(const Dataset& parsed) {
  if (!inputs_.empty()) {
    throw InvalidArgument("batches of a table with categories or filled cells need a model's schema");
  }
  Tally tally{0, std::vector<long double>(columns_.size()), std::vector<std::size_t>(columns_.size())};
  std::vector<long double>& sums = tally.sums;
  std::vector<std::size_t>& gaps = tally.gaps;
  std::vector<std::vector<bool>>& is_used = tally.is_used;
  is_used.reserve(columns_.size());
  for (const Column& column : columns_) {
    is_used.emplace_back(column.numbers.size() + 1);
  }
  for (std::size_t row = 0; row < parsed.rows(); ++row) {
    if (!parsed.weights().empty() && parsed.weights()[row] == 0) {
      continue;
    }
    ++tally.rows;
    parsed.features().for_each_value(row, [&](std::size_t column, double value) {
      if (is_category(columns_[column].kind)) {
        is_used[column][static_cast<std::size_t>(value)] = true;
      } else if (value == kGap) {
        ++gaps[column];
      } else {
        sums[column] += value;
      }
    });
  }
  if (part_ != nullptr) {
    pool_parts(tally);
  }
  const std::size_t rows = tally.rows;
  if (rows == 0) {
    throw FileError(fmt::format("{}: every row has the weight 0", file_name_));
  }
  const std::vector<std::string>& names = parsed.schema().column_names;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    InputColumn& input = inputs_.emplace_back(InputColumn{names.empty() ? "" : names[column]});
    if (is_category(columns_[column].kind)) {
      learn_categories(column, is_used[column]);
    } else if (options_.fill == Fill::zero) {
      input.fill = 0;
    } else if (options_.fill == Fill::mean) {
      if (gaps[column] == rows) {
        refuse(column, "no row has a number, so there is no mean; leave the column out with --ignore");
      }
      input.fill = static_cast<double>(sums[column] / static_cast<long double>(rows - gaps[column]));
    }
    if (input.fill && gaps[column] > 0) {
      note(fmt::format("{} is missing in {} of {} rows, and was filled with {:.6g}",
                       columns_[column].description, gaps[column], rows, *input.fill));
    }
  }
}

void TableEncoder::pool_parts(Tally& tally) {
  Json::Array own;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    Json::Array words;
    for (const auto& [word, number] : columns_[column].numbers) {
      if (tally.is_used[column][number]) {
        words.emplace_back(word);
      }
    }
    // As text, a sum keeps the digits and the range that a double would lose.
    own.emplace_back(Json::Object{{"sum", fmt::format("{:.21e}", std::exchange(tally.sums[column], 0))},
                                  {"gaps", std::exchange(tally.gaps[column], 0)},
                                  {"words", std::move(words)}});
  }
  for (const std::size_t rows : part_->exchange(std::exchange(tally.rows, 0))) {
    tally.rows += rows;
  }
  for (const std::string& text : part_->exchange_texts(Json(std::move(own)).dump())) {
    const Json theirs = Json::parse(text);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const Json& counted = theirs.items().at(column);
      tally.sums[column] += std::strtold(counted["sum"].text().c_str(), nullptr);
      tally.gaps[column] += counted["gaps"].count();
      auto& numbers = columns_[column].numbers;
      for (const Json& word : counted["words"].items()) {
        const std::size_t number = numbers.try_emplace(word.text(), numbers.size() + 1).first->second;
        tally.is_used[column].resize(numbers.size() + 1);
        tally.is_used[column][number] = true;
      }
    }
  }
}

void TableEncoder::learn_categories(std::size_t column, const std::vector<bool>& is_used) {
  std::map<std::string, std::string> spellings;
  std::vector<std::string>& categories = inputs_[column].categories;
  for (const auto& [word, number] : columns_[column].numbers) {
    if (!is_used[number]) {
      continue;
    }
    const auto [other, is_new] = spellings.try_emplace(loosely(word), word);
    if (!is_new && columns_[column].kind == Kind::words) {
      refuse(column,
             fmt::format(
                 "{} and {} differ only in case or a full stop; spell them alike, or name the column with "
                 "--categories to keep them apart",
                 excerpt(other->second), excerpt(word)));
    }
    categories.push_back(word);
  }
  note(fmt::format("{} has {} categories: {}", columns_[column].description, categories.size(),
                   listing(categories)));
}

std::vector<std::size_t> TableEncoder::places(std::size_t column) {
  const std::vector<std::string>& known = inputs_[column].categories;
  // A word typed otherwise is understood, unless training kept such words apart.
  std::map<std::string, std::size_t> loose;
  for (std::size_t place = 0; place < known.size(); ++place) {
    if (const auto [entry, is_new] = loose.try_emplace(loosely(known[place]), place); !is_new) {
      entry->second = known.size();
    }
  }
  Column& seen = columns_[column];
  std::vector<std::size_t> found(seen.numbers.size() + 1, known.size());
  for (const auto& [word, number] : seen.numbers) {
    if (const auto exact = std::ranges::lower_bound(known, word); exact != known.end() && *exact == word) {
      found[number] = static_cast<std::size_t>(exact - known.begin());
    } else if (const auto near = loose.find(loosely(word)); near != loose.end()) {
      found[number] = near->second;
    }
    if (found[number] == known.size() && options_.schema && !std::exchange(seen.reported, true)) {
      note(fmt::format(
          "{} has categories that training never saw, such as {}; they count as none of the known",
          seen.description, word.empty() ? "a missing one" : excerpt(word)));
    }
  }
  return found;
}

void TableEncoder::note(const std::string& message) const {
  if (options_.note) {
    options_.note(message);
  }
}

void TableEncoder::refuse(std::size_t column, const std::string& message) const {
  throw FileError(fmt::format("{}, {}: {}", file_name_, columns_[column].description, message));
}

}  // namespace softmargin
