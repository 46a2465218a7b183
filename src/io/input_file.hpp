#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <softmargin/progress.hpp>

namespace softmargin {

/// The bytes of a file or a pipe, decompressed, in one pass. "-" is standard input.
class InputFile {
 public:
  /// `waiting` is called ten times a second while a pipe is silent. It may throw, to give up.
  explicit InputFile(const std::filesystem::path& path, std::function<void()> waiting = {});
  ~InputFile();

  /// What messages call it.
  const std::string& name() const;

  /// Returns fewer than `count` bytes only at the end. A compressed stream that is cut short is an error.
  std::size_t read(char* out, std::size_t count);

  /// The next `count` bytes, or all that are left, which `read` will give again.
  std::string_view peek(std::size_t count);

  /// From here on, gives UTF-8 for text in an encoding that iconv knows.
  void decode_from(const std::string& encoding);

  /// From here on, gives only the stored bytes from `first` up to `last`, of a file that can be mapped.
  void confine(std::size_t first, std::size_t last);

  struct Mapping {
    std::shared_ptr<const char> bytes;
    std::size_t size = 0;
  };
  /// The file as it is stored. A pipe has no bytes to map.
  Mapping map() const;

  /// Throws FileError if what is made of this file needs more bytes than there is room for.
  void check_room(double bytes, std::size_t room) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The memory that a file's content may take: `bytes`, or if that is 0, most of what the process may use.
std::size_t room_for(std::size_t bytes = 0);

/// Throws Interrupted if the callback asks to stop.
void report_rows(const ProgressCallback& progress, std::string_view phase, std::size_t rows);

}  // namespace softmargin
