#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include <softmargin/errors.hpp>

#include "io/column_finder.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

using Content = TableColumn::Content;
using Kind = TableColumn::Kind;

constexpr std::array<std::string_view, 5> kLabelHeadings{"label", "labels", "target", "class", "y"};

class Columns : ColumnFinder {
 public:
  Columns(TableLayout& layout, const ReadOptions& options) : ColumnFinder(layout, options) {}

  void assign() {
    for (const std::string& list : options_.ignore) {
      for (const std::size_t column : listed(list, "--ignore")) {
        give(column, Role::ignored, "--ignore");
      }
    }
    const bool goes_by_names = options_.schema && !options_.schema->column_names.empty() && has_header();
    if (options_.id != "none") {
      // Names settle what a model uses, and any column may be repeated.
      const auto column = goes_by_names && !options_.id.empty() ? find(options_.id, "--id")
                                                                : choose(options_.id, Role::ignored, "--id");
      layout_.id_column = options_.take_ids ? column : std::nullopt;
    }
    if (options_.label != "none" || exact_.contains(options_.label)) {
      choose(options_.label, Role::label, "--label");
    }
    choose(options_.weight, Role::weight, "--weight");
    if (goes_by_names) {
      match_names(*options_.schema);
    } else {
      skip_row_names();
      if (options_.schema) {
        match_positions(*options_.schema);
      } else {
        take_for_training();
      }
    }
    if (options_.schema) {
      take_kinds(*options_.schema);
    }
    layout_.needs_encoding =
        std::ranges::any_of(columns_, [](const auto& c) { return c.kind != Kind::numbers; });
  }

 private:
  // pandas and R write row numbers first, under no name.
  void skip_row_names() {
    const std::vector<std::size_t> free = with(Role::feature);
    if (has_header() && !free.empty() && with(Role::blank).size() >= free[0] &&
        (columns_[free[0]].name.empty() || columns_[free[0]].name == "Unnamed: 0")) {
      columns_[free[0]].role = Role::ignored;
      note(fmt::format("column {} has no name, so it was taken for row numbers and left out", free[0] + 1));
    }
  }

  // As a feature, a serial number would swamp the others, or give the class away in a sorted file.
  void skip_ids() {
    const std::vector<std::size_t> free = with(Role::feature);
    for (const std::size_t column : free) {
      if (options_.id.empty() && columns_[column].content == Content::ids &&
          columns_[column].kind == Kind::numbers) {
        if (options_.label.empty() && !options_.labels_are_optional && !headed_as_label() &&
            column == likeliest_label(free) && columns_[column].starts_with_number) {
          throw InvalidArgument(fmt::format(
              "{} may be the label or the rows' ids; name the label with --label", layout_.describe(column)));
        }
        columns_[column].role = Role::ignored;
        note(fmt::format("{} was taken for the rows' ids and left out; --id none keeps it",
                         layout_.describe(column)));
      }
    }
  }

  // The parser would report them one run at a time.
  void refuse_text_columns() const {
    std::vector<std::size_t> text = with(Role::feature);
    std::erase_if(text, [&](std::size_t column) {
      const Content content = columns_[column].content;
      return is_category(columns_[column].kind) ||
             (content != Content::repeated_words && content != Content::other_text);
    });
    if (text.size() < 2) {
      return;
    }
    std::string names;
    std::string positions;
    for (const std::size_t column : std::span(text).first(std::min(kShown, text.size()))) {
      names += (names.empty() ? "" : ", ") + layout_.describe(column);
      positions += fmt::format("{}{}", positions.empty() ? "" : ",", column + 1);
    }
    throw InvalidArgument(
        fmt::format("features must be numbers, but the first rows have none in {}{}; write numbers, name one "
                    "with --label, name categories with --categories, or leave them out with --ignore {}",
                    names, text.size() > kShown ? " and others" : "", positions));
  }

  void take_named_categories() {
    for (const std::string& list : options_.categories) {
      for (const std::size_t column : listed(list, "--categories")) {
        if (columns_[column].role == Role::feature) {
          columns_[column].kind = Kind::categories;
        }
      }
    }
  }

  // Any column of repeated words may be the real label.
  void refuse_guessed_label() const {
    for (const std::size_t column : with(Role::feature)) {
      if (columns_[column].looks_like_categories && columns_[column].kind == Kind::numbers) {
        throw InvalidArgument(
            fmt::format("the label may be {} or {}; name it with --label, and the other columns of "
                        "repeated words become categories",
                        layout_.describe(with(Role::label).at(0)), layout_.describe(column)));
      }
    }
  }

  void choose_kinds() {
    for (TableColumn& column : columns_) {
      if (column.role != Role::feature) {
        column.kind = Kind::numbers;
      } else if (column.kind == Kind::numbers) {
        column.kind = column.looks_like_categories  ? Kind::words
                      : options_.fill != Fill::none ? Kind::numbers_with_gaps
                                                    : Kind::numbers;
      }
    }
  }

  void take_kinds(const Schema& model) {
    for (const std::size_t column : model.inputs.empty() ? std::vector<std::size_t>() : with(Role::feature)) {
      const InputColumn& input = model.inputs.at(columns_[column].feature);
      columns_[column].kind = !input.categories.empty() ? Kind::categories
                              : input.fill              ? Kind::numbers_with_gaps
                                                        : Kind::numbers;
    }
  }

  std::optional<std::size_t> headed_as_label() const {
    for (const std::string_view heading : kLabelHeadings) {
      const auto column = named(std::string(heading));
      const bool is_coordinate = heading == "y" && loose_.contains("x");
      if (column && columns_[*column].role == Role::feature && !is_coordinate) {
        return column;
      }
    }
    return std::nullopt;
  }

  // The last column, unless it holds fractions or remarks and just one other column looks like them.
  std::size_t likeliest_label(const std::vector<std::size_t>& columns) const {
    const std::size_t last = columns.back();
    std::vector<std::size_t> free = columns;
    std::erase_if(free, [&](std::size_t column) {
      return columns_[column].content != Content::repeated_words || is_category(columns_[column].kind);
    });
    const Content content = columns_[last].content;
    const bool is_no_label = content == Content::fractions || content == Content::missing ||
                             (content == Content::other_text && !columns_[last].looks_like_categories);
    return free.size() == 1 && is_no_label ? free[0] : last;
  }

  // Where a table need have no label, whether this column is rather a feature.
  bool is_measured(std::size_t column) const {
    if (columns_[column].content == Content::other) {
      throw InvalidArgument(
          fmt::format("{} may be a label or a feature; say which with --label {} or --label none",
                      layout_.describe(column), column + 1));
    }
    return columns_[column].content == Content::fractions;
  }

  void take_label() {
    const std::vector<std::size_t> free = with(Role::feature);
    if (options_.label.empty() && !free.empty()) {
      const auto headed = headed_as_label();
      const std::size_t label = headed.value_or(likeliest_label(free));
      if (!headed && !options_.schema && options_.labels_are_optional && is_measured(label)) {
        note("no column was taken for a label; --label names one to leave out");
        return;
      }
      columns_[label].role = Role::label;
      if (!headed && !options_.schema) {
        refuse_guessed_label();
      }
    }
    for (const std::size_t column : with(Role::label)) {
      note(fmt::format("the label is {}{}", layout_.describe(column),
                       options_.label.empty() ? "; --label names another" : ""));
    }
  }

  void number_features() {
    for (const std::size_t column : with(Role::feature)) {
      columns_[column].feature = layout_.schema.width++;
    }
  }

  void take_for_training() {
    take_named_categories();
    skip_ids();
    take_label();
    choose_kinds();
    refuse_text_columns();
    number_features();
    Schema& schema = layout_.schema;
    if (schema.width == 0) {
      throw InvalidArgument(fmt::format(
          "a label and at least one feature are needed, but {}; --delimiter names what separates them",
          listing()));
    }
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const auto& [name, role, feature, content, looks_like_categories, starts_with_number, kind] =
          columns_[column];
      schema.column_roles.append(role == Role::blank ? 0 : 1, static_cast<char>(role));
      if (!has_header() || role == Role::blank || role == Role::ignored) {
        continue;
      }
      if (role == Role::feature && !named(name)) {
        throw InvalidArgument(fmt::format(
            "column {0} has no name; give it one, or leave it out with --ignore {0}", column + 1));
      }
      (role == Role::label    ? schema.label_name
       : role == Role::weight ? schema.weight_name
                              : schema.column_names.emplace_back()) = name;
      if (role == Role::feature && options_.id.empty() && content != Content::fractions &&
          !is_category(kind) && is_id_heading(name)) {
        note(fmt::format("{} is used as a feature; --ignore {} leaves it out", layout_.describe(column),
                         column + 1));
      }
    }
  }

  void match_names(const Schema& model) {
    const std::vector<std::size_t> free = with(Role::feature);
    std::vector<bool> matched(columns_.size());
    for (const std::string& name : model.column_names) {
      const auto column = named(name);
      if (!column || columns_[*column].role != Role::feature || matched[*column]) {
        throw InvalidArgument(
            fmt::format("the model needs the column {} as a feature; {}", excerpt(name), listing()));
      }
      matched[*column] = true;
      columns_[*column].feature = layout_.schema.width++;
    }
    const auto label = options_.label.empty() ? named(model.label_name) : std::nullopt;
    const auto weight = options_.weight.empty() ? named(model.weight_name) : std::nullopt;
    for (const std::size_t column : free) {
      columns_[column].role = matched[column]    ? Role::feature
                              : column == label  ? Role::label
                              : column == weight ? Role::weight
                                                 : Role::ignored;
    }
    layout_.schema.column_names = model.column_names;
  }

  // Without names, the table must be laid out as in training, or be just the features and perhaps the label.
  void match_positions(const Schema& model) {
    const std::vector<std::size_t> free = with(Role::feature);
    std::string roles = model.column_roles;
    const bool chosen = !options_.label.empty() || !options_.weight.empty() || !with(Role::ignored).empty();
    if (chosen) {
      std::erase_if(roles,
                    [&](char role) { return role != 'f' && (role != 'l' || !options_.label.empty()); });
    } else if (free.size() + 1 == roles.size() && free.size() > model.width + 1) {
      std::erase(roles, 'l');
    }
    if (model.width == 0 || (options_.label.empty() && headed_as_label()) ||
        (roles.empty() && free.size() == model.width + 1)) {
      take_label();
    } else if (free.size() == roles.size()) {
      for (std::size_t k = 0; k < free.size(); ++k) {
        columns_[free[k]].role = static_cast<Role>(roles[k]);
      }
    }
    number_features();
    if (model.width != 0 && layout_.schema.width != model.width) {
      throw InvalidArgument(fmt::format(
          "the model has {} features, but {}; name those that are no features with --label and --ignore",
          model.width, listing()));
    }
    if (!model.column_names.empty()) {
      note("there is no header, so the columns were taken in the order that they had in training");
    }
  }
};

}  // namespace

std::string TableLayout::describe(std::size_t column) const {
  const bool is_named = column < columns.size() && !columns[column].name.empty();
  return fmt::format("column {}{}", column + 1, is_named ? " (" + excerpt(columns[column].name) + ")" : "");
}

bool is_label_heading(std::string_view name) {
  return std::find(kLabelHeadings.begin(), kLabelHeadings.end(), folded(name)) != kLabelHeadings.end();
}

bool is_id_heading(std::string_view name) {
  const std::string small = lower_case(name);
  const auto splits_at = [&](std::size_t at) {
    const auto before = static_cast<unsigned char>(name[at - 1]);
    const auto after = static_cast<unsigned char>(name[at]);
    const auto is_mark = [](unsigned char c) { return c == ' ' || std::ispunct(c) != 0; };
    return is_mark(before) || is_mark(after) || (std::islower(before) != 0 && std::isupper(after) != 0);
  };
  return small == "id" || small == "index" || (small.starts_with("id") && splits_at(2)) ||
         (small.ends_with("id") && splits_at(name.size() - 2));
}

bool has_expected_names(const std::vector<std::string>& names, const ReadOptions& options) {
  std::vector<std::string_view> sorted(names.begin(), names.end());
  std::sort(sorted.begin(), sorted.end());
  const auto has = [&](std::string_view name) {
    return std::binary_search(sorted.begin(), sorted.end(), name);
  };
  const std::string& label = options.label;
  if (!label.empty() && label != "first" && label != "last" && !parse_number(label) && has(label)) {
    return true;
  }
  return options.schema && !options.schema->column_names.empty() &&
         std::all_of(options.schema->column_names.begin(), options.schema->column_names.end(), has);
}

void assign_roles(TableLayout& layout, const ReadOptions& options) {
  Columns(layout, options).assign();
}

}  // namespace softmargin
