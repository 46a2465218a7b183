#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "cli/console.hpp"

namespace softmargin::cluster {
class Ranks;
}

namespace softmargin::cli {

enum class ExitStatus { done = 0, failure = 1, usage = 2, not_converged = 3, interrupted = 130 };

/// A command line that cannot be followed.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  std::string names;       ///< "-o,--output", or "DATA" for an argument, which is always required
  std::string value_name;  ///< empty for a flag
  std::string help;
  std::function<void(const std::string&)> set;  ///< throws InvalidArgument for a bad value
  bool required = false;
  bool repeats = false;  ///< `set` is called each time that it is given
};

using Options = std::vector<Option>;

/// A subcommand. Its options fill its members, and then it runs. Every command has --json and --quiet.
class Command {
 public:
  virtual ~Command() = default;
  virtual Options options() = 0;
  virtual ExitStatus run(Console& console) = 0;
};

struct CommandEntry {
  std::string name;
  std::string summary;
  std::unique_ptr<Command> command;
};

/// Returns the command to run, or null after printing help or the version. Throws UsageError.
Command* parse_command_line(int argc, const char* const* argv, std::vector<CommandEntry>& commands,
                            Console& console);

/// `ranks` is null unless the command line has --distributed.
std::unique_ptr<Command> train_command(cluster::Ranks* ranks);
std::unique_ptr<Command> predict_command();
std::unique_ptr<Command> explain_command();
std::unique_ptr<Command> sweep_command();
std::unique_ptr<Command> tune_command();
std::unique_ptr<Command> validate_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> convert_command();
std::unique_ptr<Command> generate_command();
std::unique_ptr<Command> devices_command();

}  // namespace softmargin::cli
