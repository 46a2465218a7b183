#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <softmargin/progress.hpp>

#include "io/json.hpp"
#include "learn/stopwatch.hpp"

namespace softmargin::cli {

/// Results go to standard output; progress and messages go to standard error.
class Console {
 public:
  bool json = false;
  bool quiet = false;
  bool output_is_taken = false;  ///< a file goes to standard output, so the report becomes a note
  bool is_silent = false;        ///< another process speaks for the job

  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  /// Throws FileError if standard output cannot take it.
  void print(std::string_view text);
  /// A command's result, in the form that was asked for. `text` is whole lines.
  void report(const Json& as_json, std::string_view text);

  void note(std::string_view message);     ///< not with --quiet
  void warning(std::string_view message);  ///< always
  void error(std::string_view message);

  /// Keeps one line up to date on a terminal, and returns false once a signal has asked to stop.
  ProgressCallback progress();
  void clear_progress();

 private:
  void say(std::string_view prefix, std::string_view message);
  void show(const Progress& progress);

  bool on_terminal_;
  learn::Stopwatch since_start_;
  std::optional<double> shown_at_seconds_;  ///< set while the line is on the screen
};

}  // namespace softmargin::cli
