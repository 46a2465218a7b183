#include "io/json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include <softmargin/errors.hpp>

#include "io/text.hpp"

namespace softmargin {
namespace {

using Tree = nlohmann::ordered_json;

Tree to_tree(const Json& json) {
  return std::visit(
      []<class Held>(const Held& held) {
        Tree tree;
        if constexpr (std::same_as<Held, Json::Array>) {
          tree = Tree::array();
          for (const Json& item : held) {
            tree.push_back(to_tree(item));
          }
        } else if constexpr (std::same_as<Held, Json::Object>) {
          tree = Tree::object();
          for (const auto& [key, member] : held) {
            tree.get_ref<Tree::object_t&>().emplace_back(key, to_tree(member));  // no search for the key
          }
        } else if constexpr (std::same_as<Held, double>) {
          tree = std::isinf(held) ? Tree(held > 0 ? "inf" : "-inf") : Tree(held);
        } else if constexpr (!std::same_as<Held, std::monostate>) {
          tree = held;
        }
        return tree;
      },
      json.value());
}

Json from_tree(const Tree& tree, int depth) {
  constexpr int kDeepest = 32;
  if (depth > kDeepest) {
    throw InvalidArgument("the JSON is nested too deeply");
  }
  if (tree.is_object()) {
    Json::Object members;
    for (const auto& [key, member] : tree.get_ref<const Tree::object_t&>()) {
      members.emplace_back(key, from_tree(member, depth + 1));
    }
    return members;
  }
  if (tree.is_array()) {
    Json::Array items;
    for (const Tree& item : tree) {
      items.push_back(from_tree(item, depth + 1));
    }
    return items;
  }
  switch (tree.type()) {
    case Tree::value_t::boolean:
      return tree.get<bool>();
    case Tree::value_t::number_integer:
      return tree.get<std::int64_t>();
    case Tree::value_t::number_unsigned:
      return tree.get<std::uint64_t>();
    case Tree::value_t::number_float:
      return tree.get<double>();
    case Tree::value_t::string:
      return tree.get_ref<const std::string&>();
    default:
      return {};
  }
}

template <class Held>
const Held& expect(const Json& json, std::string_view kind) {
  if (const auto* held = std::get_if<Held>(&json.value())) {
    return *held;
  }
  throw InvalidArgument(fmt::format("expected {}, got {}", kind, excerpt(json.dump())));
}

}  // namespace

Json::Json() = default;
Json::Json(Value value) : value_(std::move(value)) {}
Json::Json(double number) : value_(number) {}
Json::Json(const char* text) : value_(std::string(text)) {}
Json::Json(std::string_view text) : value_(std::string(text)) {}
Json::Json(const std::string& text) : value_(text) {}
Json::Json(Array items) : value_(std::move(items)) {}
Json::Json(Object members) : value_(std::move(members)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::parse(std::string_view text) {
  const Tree tree = Tree::parse(text.begin(), text.end(), nullptr, false);
  if (tree.is_discarded()) {
    throw InvalidArgument("the JSON is malformed");
  }
  return from_tree(tree, 0);
}

std::string Json::dump(bool indented) const {
  try {
    return to_tree(*this).dump(indented ? 2 : -1);
  } catch (const Tree::type_error&) {
    throw InvalidArgument("labels and column names must be UTF-8 text");
  }
}

const Json* Json::find(std::string_view key) const {
  for (const auto& [name, member] : members()) {
    if (name == key) {
      return &member;
    }
  }
  return nullptr;
}

const Json& Json::operator[](std::string_view key) const {
  if (const Json* member = find(key)) {
    return *member;
  }
  throw InvalidArgument(fmt::format("'{}' is missing", key));
}

double Json::number() const {
  return std::visit(
      [&]<class Held>(const Held& held) {
        if constexpr (std::is_arithmetic_v<Held>) {
          return static_cast<double>(held);
        } else if constexpr (std::same_as<Held, std::monostate>) {
          return std::numeric_limits<double>::quiet_NaN();
        } else {
          if constexpr (std::same_as<Held, std::string>) {
            if (held == "inf" || held == "-inf") {
              return *parse_number(held);
            }
          }
          return expect<double>(*this, "a number");
        }
      },
      value_);
}

std::uint64_t Json::count() const {
  if (const auto* whole = std::get_if<std::int64_t>(&value_); whole != nullptr && *whole >= 0) {
    return static_cast<std::uint64_t>(*whole);
  }
  return expect<std::uint64_t>(*this, "a count");
}

const std::string& Json::text() const {
  return expect<std::string>(*this, "text");
}

const Json::Array& Json::items() const {
  return expect<Array>(*this, "an array");
}

const Json::Object& Json::members() const {
  return expect<Object>(*this, "an object");
}

void append(Json::Object& members, const Json::Object& more) {
  members.insert(members.end(), more.begin(), more.end());
}

}  // namespace softmargin
