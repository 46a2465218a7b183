#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <unordered_map>

#include <softmargin/errors.hpp>

#include "io/table.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

using Role = TableColumn::Role;
using Content = TableColumn::Content;
using Kind = TableColumn::Kind;

constexpr std::array<std::string_view, 5> kLabelHeadings{"label", "labels", "target", "class", "y"};
constexpr std::size_t kShown = 12;  // columns in a message

// A name as people retype it: in any case, and with spaces, hyphens or underscores.
std::string folded(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

class Columns {
 public:
  Columns(TableLayout& layout, const ReadOptions& options)
      : layout_(layout), columns_(layout.columns), options_(options) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (const std::string& name = columns_[column].name; !name.empty()) {
        exact_[name].push_back(column);
        loose_[folded(name)].push_back(column);
      }
    }
  }

  void assign() {
    for (const std::string& list : options_.ignore) {
      for (const std::size_t column : listed(list, "--ignore")) {
        give(column, Role::ignored, "--ignore");
      }
    }
    if (options_.id != "none") {
      const auto column = choose(options_.id, Role::ignored, "--id");
      layout_.id_column = options_.take_ids ? column : std::nullopt;
    }
    choose(options_.label, Role::label, "--label");
    choose(options_.weight, Role::weight, "--weight");
    if (options_.schema && !options_.schema->column_names.empty() && has_header()) {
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
  bool has_header() const { return !layout_.header.empty(); }

  void note(const std::string& message) const {
    if (options_.note) {
      options_.note(message);
    }
  }

  std::vector<std::size_t> with(Role role) const {
    std::vector<std::size_t> found;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (columns_[column].role == role) {
        found.push_back(column);
      }
    }
    return found;
  }

  // Columns that are ignored give way to others of the same name.
  std::optional<std::size_t> named(const std::string& name) const {
    const auto exact = exact_.find(name);
    const auto loose = loose_.find(folded(name));
    if (loose == loose_.end() || name.empty()) {
      return std::nullopt;
    }
    const std::vector<std::size_t>& all = exact != exact_.end() ? exact->second : loose->second;
    std::vector<std::size_t> used = all;
    std::erase_if(used, [&](std::size_t column) { return columns_[column].role == Role::ignored; });
    if (used.size() > 1) {
      throw InvalidArgument(
          fmt::format("columns {} and {} are both named {}; rename one, or leave it out with --ignore {}",
                      used[0] + 1, used[1] + 1, excerpt(name), used[1] + 1));
    }
    return used.empty() ? all.front() : used.front();
  }

  std::optional<std::size_t> positioned(std::string_view text) const {
    text = text == "first" ? "1" : text == "last" ? "-1" : text;
    std::ptrdiff_t position = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), position).ptr;
    const auto count = std::ssize(columns_);
    if (end != text.data() + text.size() || position == 0 || position > count || position < -count) {
      return std::nullopt;
    }
    return position > 0 ? position - 1 : count + position;
  }

  std::string listing() const {
    std::string text = fmt::format("the table has columns 1 to {}{}", columns_.size(),
                                   has_header() ? ": " : " and no header");
    for (std::size_t column = 0; has_header() && column < std::min(kShown + 1, columns_.size()); ++column) {
      text += (column > 0 ? ", " : "") + (column < kShown ? excerpt(columns_[column].name) : "...");
    }
    return text;
  }

  std::size_t find(const std::string& text, std::string_view option) const {
    const auto column = named(text) ? named(text) : positioned(text);
    if (!column) {
      throw InvalidArgument(fmt::format("{}: there is no column {}; {}", option, excerpt(text), listing()));
    }
    return *column;
  }

  std::optional<std::size_t> choose(const std::string& text, Role role, std::string_view option) {
    if (text.empty()) {
      return std::nullopt;
    }
    const std::size_t column = find(text, option);
    give(column, role, option);
    return column;
  }

  void give(std::size_t column, Role role, std::string_view option) {
    Role& held = columns_[column].role;
    if (held != Role::feature && held != Role::blank && held != role) {
      throw InvalidArgument(
          fmt::format("{}: another option has already taken {}", option, layout_.describe(column)));
    }
    held = role;
  }

  // A name, or a list of names, positions and ranges such as 3-5.
  std::vector<std::size_t> listed(const std::string& list, std::string_view option) const {
    std::vector<std::size_t> found;
    for (std::size_t from = 0; from < list.size();) {
      const std::size_t comma =
          exact_.contains(list) ? list.size() : std::min(list.size(), list.find(',', from));
      const std::string item = list.substr(from, comma - from);
      from = std::min(list.size(), list.find_first_not_of(' ', comma + 1));
      const std::size_t dash = std::min(item.size(), item.find('-', 1));
      const auto first = positioned(item.substr(0, dash));
      const auto last = dash < item.size() ? positioned(item.substr(dash + 1)) : std::nullopt;
      if (first && last && *first <= *last && !exact_.contains(item)) {
        for (std::size_t column = *first; column <= *last; ++column) {
          found.push_back(column);
        }
      } else if (!item.empty()) {
        found.push_back(find(item, option));
      }
    }
    return found;
  }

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
    for (const std::size_t column : with(Role::feature)) {
      if (options_.id.empty() && columns_[column].content == Content::ids &&
          columns_[column].kind == Kind::numbers) {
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
  std::size_t likeliest_label(std::vector<std::size_t> free) const {
    const std::size_t last = free.back();
    std::erase_if(free, [&](std::size_t column) {
      return columns_[column].content != Content::repeated_words || is_category(columns_[column].kind);
    });
    const Content content = columns_[last].content;
    const bool is_no_label = content == Content::fractions || content == Content::missing ||
                             (content == Content::other_text && !columns_[last].looks_like_categories);
    return free.size() == 1 && is_no_label ? free[0] : last;
  }

  void take_label() {
    const std::vector<std::size_t> free = with(Role::feature);
    if (options_.label.empty() && !free.empty()) {
      const auto headed = headed_as_label();
      columns_[headed.value_or(likeliest_label(free))].role = Role::label;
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
      const auto& [name, role, feature, content, looks_like_categories, kind] = columns_[column];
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

  TableLayout& layout_;
  std::vector<TableColumn>& columns_;
  const ReadOptions& options_;
  std::unordered_map<std::string, std::vector<std::size_t>> exact_;
  std::unordered_map<std::string, std::vector<std::size_t>> loose_;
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
