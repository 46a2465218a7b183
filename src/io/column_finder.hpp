#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include <softmargin/errors.hpp>

#include "io/table.hpp"
#include "io/text.hpp"

namespace softmargin {

/// A name as people retype it: in any case, and with spaces, hyphens or underscores.
inline std::string folded(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

/// Finds the columns that options and models name, for those who give them their roles.
class ColumnFinder {
 protected:
  using Role = TableColumn::Role;
  static constexpr std::size_t kShown = 12;  // columns in a message

  ColumnFinder(TableLayout& layout, const ReadOptions& options)
      : layout_(layout), columns_(layout.columns), options_(options) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (const std::string& name = columns_[column].name; !name.empty()) {
        exact_[name].push_back(column);
        loose_[folded(name)].push_back(column);
      }
    }
  }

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

  TableLayout& layout_;
  std::vector<TableColumn>& columns_;
  const ReadOptions& options_;
  std::unordered_map<std::string, std::vector<std::size_t>> exact_;
  std::unordered_map<std::string, std::vector<std::size_t>> loose_;
};

}  // namespace softmargin
