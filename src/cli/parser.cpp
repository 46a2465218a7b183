#include <CLI/CLI.hpp>
#include <algorithm>

#include <softmargin/errors.hpp>

#include "cli/command.hpp"
#include "cli/options.hpp"

namespace softmargin::cli {
namespace {

void add(CLI::App& app, const Option& option) {
  const bool is_argument = !option.names.starts_with('-');
  const auto set = [option](const std::string& text) {
    try {
      option.set(text);
    } catch (const InvalidArgument& error) {
      throw UsageError(option.names.substr(option.names.rfind(',') + 1) + ": " + error.what());
    }
  };
  if (option.value_name.empty() && !is_argument) {
    app.add_flag_callback(option.names, [set] { set(""); }, option.help);
  } else if (option.repeats) {
    app.add_option_function<std::string>(option.names, set, option.help)
        ->type_name(option.value_name)
        ->trigger_on_parse();
  } else {
    app.add_option_function<std::string>(option.names, set, option.help)
        ->type_name(option.value_name)
        ->required(option.required || is_argument);
  }
}

}  // namespace

Command* parse_command_line(int argc, const char* const* argv, std::vector<CommandEntry>& commands,
                            Console& console) {
  CLI::App app("Trains soft-margin support vector machines, on a GPU or the CPU.", "softmargin");
  app.set_version_flag("--version", "softmargin " SOFTMARGIN_VERSION);
  app.require_subcommand(0, 1);
  const Options common{flag("--json", "Print the report as JSON", console.json),
                       flag("-q,--quiet", "Show no progress and no notes", console.quiet)};
  std::string names;
  for (const CommandEntry& entry : commands) {
    CLI::App& subcommand = *app.add_subcommand(entry.name, entry.summary);
    // Declaring every command's options would take longer than a small job does.
    if (std::ranges::contains(argv, argv + argc, entry.name)) {
      for (const Option& option : joined({entry.command->options(), common})) {
        add(subcommand, option);
      }
    }
    names += (names.empty() ? "" : ", ") + entry.name;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    console.print(text.str());
    return nullptr;
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) {
      throw UsageError(error.what());
    }
  }
  for (const CommandEntry& entry : commands) {
    if (app.got_subcommand(entry.name)) {
      return entry.command.get();
    }
  }
  throw UsageError("expected a command (" + names + ")" +
                   (argc > 1 ? ", got '" + std::string(argv[1]) + "'" : ""));
}

}  // namespace softmargin::cli
