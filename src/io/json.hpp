#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace softmargin {

/// A JSON value. It keeps the slow-to-compile library in one file, and the project's conventions with it:
/// infinity is "inf" or "-inf", NaN is null, and numbers read back exactly.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;  ///< in the order of writing
  using Value =
      std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, Array, Object>;

  Json();
  explicit Json(Value value);
  Json(double number);
  Json(const char* text);
  Json(std::string_view text);
  Json(const std::string& text);
  Json(Array items);
  Json(Object members);
  template <std::integral Integer>
  Json(Integer number) : Json(widen(number)) {}
  template <class Held>
  Json(const std::optional<Held>& known) : Json(known ? Json(*known) : Json()) {}

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  template <class Range>
  static Json array_of(const Range& items) {
    return Array(items.begin(), items.end());
  }

  /// This, and each accessor below, throws InvalidArgument when it does not find what it expects.
  static Json parse(std::string_view text);
  std::string dump(bool indented = false) const;

  const Value& value() const { return value_; }
  const Json* find(std::string_view key) const;
  const Json& operator[](std::string_view key) const;
  double number() const;
  std::uint64_t count() const;  ///< a whole number, 0 or more
  const std::string& text() const;
  const Array& items() const;
  const Object& members() const;

 private:
  template <class Integer>
  static Value widen(Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      return number;
    } else {
      return std::conditional_t<std::signed_integral<Integer>, std::int64_t, std::uint64_t>{number};
    }
  }

  Value value_;
};

void append(Json::Object& members, const Json::Object& more);

}  // namespace softmargin
