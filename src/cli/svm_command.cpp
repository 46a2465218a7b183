#include "cli/svm_command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <span>

#include <softmargin/errors.hpp>

#include "cli/options.hpp"
#include "io/text.hpp"

namespace softmargin::cli {
namespace {

constexpr std::string_view kAnyEnding = "LABEL";

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-';
}

std::string usage_of(const CommandEntry& entry, const Options& options) {
  std::string files;
  std::string lines;
  for (const Option& option : options) {
    files += is_flag(option.names) ? "" : ' ' + option.names;
    lines += fmt::format("  {:<19}{}\n", option.names + ' ' + option.value_name, option.help);
  }
  return fmt::format("{}\nUsage: {} [options]{}\n\n{}", entry.summary, entry.name, files, lines);
}

void set(const Option& option, const std::string& name, const std::string& value) {
  try {
    option.set(value);
  } catch (const InvalidArgument& error) {
    throw UsageError(fmt::format("{}: {}", name, error.what()));
  }
}

// Returns how many words the first flag takes up.
std::size_t take_flag(std::span<const std::string> words, const Options& options) {
  const std::string& word = words[0];
  for (const Option& option : options) {
    const bool has_ending = option.names.ends_with(kAnyEnding) && word.starts_with(option.names.substr(0, 2));
    if (option.names != word && !has_ending) {
      continue;
    }
    if (option.value_name.empty()) {
      set(option, word, "");
      return 1;
    }
    if (words.size() < 2) {
      throw UsageError(word + " needs a value");
    }
    set(option, word, has_ending ? word.substr(2) + ' ' + words[1] : words[1]);
    return 2;
  }
  throw UsageError("unknown option " + excerpt(word));
}

void parse(std::span<const std::string> words, const Options& options) {
  while (!words.empty() && is_flag(words[0])) {
    words = words.subspan(take_flag(words, options));
  }
  if (const auto late = std::find_if(words.begin(), words.end(), is_flag); late != words.end()) {
    throw UsageError(fmt::format("options come before the files, but {} follows one", excerpt(*late)));
  }
  for (const Option& option : options) {
    if (is_flag(option.names)) {
      continue;
    }
    if (!words.empty()) {
      set(option, option.names, words[0]);
      words = words.subspan(1);
    } else if (!option.names.starts_with('[')) {
      throw UsageError(option.names + " is required");
    }
  }
  if (!words.empty()) {
    throw UsageError(fmt::format("{} is one file too many", excerpt(words[0])));
  }
}

ExitStatus run(const CommandEntry& entry, SvmCommand& command, std::span<const std::string> words,
               Console& console) {
  const Options options = command.svm_options();
  if (words.empty() || std::find(words.begin(), words.end(), "--help") != words.end()) {
    console.print(usage_of(entry, options));
    return words.empty() ? ExitStatus::failure : ExitStatus::done;
  }
  try {
    parse(words, options);
    return command.run(console);
  } catch (const UsageError& error) {
    // LIBSVM's programs have one exit status for every fault.
    throw Error(fmt::format("{}\nRun {} --help for usage.", error.what(), entry.name));
  }
}

}  // namespace

std::optional<ExitStatus> run_svm_command(const std::vector<std::string>& words,
                                          std::vector<CommandEntry>& commands, Console& console) {
  for (std::size_t at = 0; at < std::min<std::size_t>(2, words.size()); ++at) {
    const std::string name = at == 0 ? std::filesystem::path(words[0]).filename().string() : words[at];
    for (const CommandEntry& entry : commands) {
      if (auto* command = dynamic_cast<SvmCommand*>(entry.command.get());
          command != nullptr && entry.name == name) {
        return run(entry, *command, std::span(words).subspan(at + 1), console);
      }
    }
  }
  return std::nullopt;
}

Option binary_option(std::string name, std::string help, bool& target) {
  return {std::move(name), "0|1", std::move(help),
          [&target](const std::string& text) { target = to_count(text, 1) == 1; }};
}

void SvmScore::add(const Labels& truth, const Labels& predicted) {
  for (std::size_t row = 0; row < truth.size(); ++row, ++rows) {
    if (predicted.words.empty()) {
      const double actual =
          truth.words.empty() ? truth.values[row] : parse_number(truth.text(row)).value_or(NAN);
      correct += actual == predicted.values[row] ? 1 : 0;
      errors.add(actual, predicted.values[row]);
    } else {
      correct += truth.text(row) == predicted.text(row) ? 1 : 0;
    }
  }
}

}  // namespace softmargin::cli
