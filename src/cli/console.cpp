#include "cli/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "cli/signals.hpp"
#include "io/output_file.hpp"

namespace softmargin::cli {
namespace {

constexpr double kRedrawSeconds = 0.1;
constexpr std::string_view kEraseLine = "\r\x1b[K";

// If this fails, there is nowhere left to say so.
void write_message(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Console::Console() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

Console::~Console() {
  clear_progress();
}

void Console::print(std::string_view text) {
  clear_progress();
  if (!is_silent) {
    write_file("-", text);
  }
}

void Console::report(const Json& as_json, std::string_view text) {
  if (!output_is_taken) {
    print(json ? as_json.dump(true) + '\n' : text);
  } else if (!quiet) {
    clear_progress();
    write_message(text);
  }
}

void Console::note(std::string_view message) {
  if (!quiet) {
    say("note", message);
  }
}

void Console::warning(std::string_view message) {
  say("warning", message);
}

void Console::error(std::string_view message) {
  say("softmargin", message);
}

void Console::say(std::string_view prefix, std::string_view message) {
  clear_progress();
  if (!is_silent) {
    write_message(fmt::format("{}: {}\n", prefix, message));
  }
}

ProgressCallback Console::progress() {
  return [this](const Progress& progress) {
    if (on_terminal_ && !quiet && !is_silent) {
      show(progress);
    }
    return stop_signal() == 0;
  };
}

void Console::show(const Progress& progress) {
  const double seconds = since_start_.seconds();
  if (shown_at_seconds_ && seconds - *shown_at_seconds_ < kRedrawSeconds) {
    return;
  }
  shown_at_seconds_ = seconds;
  std::string line = fmt::format("{:.1f} s  {}: {} rows", seconds, progress.phase, progress.rows);
  if (progress.work.rounds > 0) {
    line += fmt::format(", round {}, violation {:.3g}", progress.work.rounds, progress.violation);
  }
  write_message(fmt::format("{}{}", kEraseLine, line.substr(0, terminal_width() - 1)));
}

void Console::clear_progress() {
  if (shown_at_seconds_) {
    shown_at_seconds_.reset();
    write_message(kEraseLine);
  }
}

}  // namespace softmargin::cli
