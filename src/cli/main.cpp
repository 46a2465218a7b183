#include <fmt/format.h>

#include <algorithm>
#include <new>

#include <softmargin/errors.hpp>

#include "cli/command.hpp"
#include "cli/signals.hpp"
#include "cli/svm_command.hpp"
#include "cluster/ranks.hpp"

namespace softmargin::cli {
namespace {

std::vector<CommandEntry> all_commands(cluster::Ranks* ranks) {
  std::vector<CommandEntry> commands;
  const auto add = [&](const char* name, const char* summary, std::unique_ptr<Command> command) {
    commands.push_back({name, summary, std::move(command)});
  };
  add("train", "Train a model", train_command(ranks));
  add("predict", "Predict a label for each row", predict_command());
  add("explain", "Report the margin, slack and objective of a model on labelled rows", explain_command());
  add("sweep", "Train and explain at each of several values of C", sweep_command());
  add("tune", "Choose C and gamma by cross-validation", tune_command());
  add("validate", "Recompute known results on each device", validate_command());
  add("compare", "Run one job on each device, for time and agreement", compare_command());
  add("convert", "Write a model in softmargin's format or LIBSVM's", convert_command());
  add("generate", "Write an example data set", generate_command());
  add("devices", "List the devices, and why any cannot be used", devices_command());
  add("svm-train", "Train with LIBSVM's flags, defaults and files", svm_train_command());
  add("svm-predict", "Predict with LIBSVM's flags and files", svm_predict_command());
  return commands;
}

ExitStatus run_command(int argc, const char* const* argv, cluster::Ranks* ranks, Console& console) {
  auto commands = all_commands(ranks);
  if (const auto status = run_svm_command({argv, argv + argc}, commands, console)) {
    return *status;
  }
  Command* command = parse_command_line(argc, argv, commands, console);
  return command != nullptr ? command->run(console) : ExitStatus::done;
}

ExitStatus run(int argc, const char* const* argv) {
  std::optional<cluster::Ranks> ranks;  // none may leave before the last message is out
  Console console;
  try {
    // Ranks join before they parse, so that a mistake in the command line too is reported once.
    if (!std::ranges::contains(argv, argv + argc, std::string_view("--distributed"))) {
      return run_command(argc, argv, nullptr, console);
    }
    console.is_silent = !ranks.emplace().leads();
    ExitStatus status = ExitStatus::done;
    ranks->run([&] { status = run_command(argc, argv, &*ranks, console); });
    return status;
  } catch (const UsageError& error) {
    console.error(fmt::format("{}\nRun with --help for usage.", error.what()));
    return ExitStatus::usage;
  } catch (const Interrupted& error) {
    console.error(error.what());
    return ExitStatus::interrupted;
  } catch (const std::bad_alloc&) {
    console.error("out of memory");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return ExitStatus::failure;
}

}  // namespace
}  // namespace softmargin::cli

int main(int argc, char** argv) {
  using namespace softmargin::cli;
  handle_signals();
  const ExitStatus status = run(argc, argv);
  return stop_signal() != 0 ? exit_status_for(stop_signal()) : static_cast<int>(status);
}
