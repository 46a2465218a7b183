#pragma once

#include <cstring>
#include <ranges>
#include <string>
#include <type_traits>
#include <vector>

namespace softmargin::cluster {

/// Values one after another, as they lie in memory: all ranks run the same program.
class Message {
 public:
  template <class... Values>
  explicit Message(const Values&... values) {
    (put(values), ...);
  }

  /// A plain value, or a list of them with its length.
  template <class Value>
  void put(const Value& value) {
    if constexpr (std::ranges::contiguous_range<Value>) {
      put(std::ranges::size(value));
      put_run(std::ranges::data(value), std::ranges::size(value));
    } else {
      put_run(&value, 1);
    }
  }

  template <class Value>
  void put_run(const Value* values, std::size_t count) {
    static_assert(std::is_trivially_copyable_v<Value>);
    bytes_.append(reinterpret_cast<const char*>(values), count * sizeof(Value));
  }

  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

/// Takes the values of a Message in order. It borrows the bytes.
class Reader {
 public:
  explicit Reader(const char* bytes) : at_(bytes) {}

  template <class Value>
  Value get() {
    Value value{};
    if constexpr (std::ranges::contiguous_range<Value>) {
      value.resize(get<std::size_t>());
      get_run(value.data(), value.size());
    } else {
      get_run(&value, 1);
    }
    return value;
  }

  template <class Value>
  std::vector<Value> list() {
    return get<std::vector<Value>>();
  }

  template <class Value>
  void get_run(Value* values, std::size_t count) {
    if (count > 0) {
      std::memcpy(static_cast<void*>(values), at_, count * sizeof(Value));
      at_ += count * sizeof(Value);
    }
  }

 private:
  const char* at_;
};

}  // namespace softmargin::cluster
