#pragma once

#include <optional>
#include <string>

#include <softmargin/checkpoint.hpp>
#include <softmargin/options.hpp>

#include "cli/command.hpp"
#include "cli/files.hpp"

namespace softmargin::cli {

/// A command's --checkpoint. It does nothing unless the option is given.
class CheckpointOption {
 public:
  Option option();

  /// Before any work: refuses a file that cannot serve, or that is another of the command's files.
  void open(const Files& files, Resources& resources, Console& console);
  /// After the results are written: removes the file if nothing is left to do. Returns `status`.
  ExitStatus close(ExitStatus status, Console& console);

 private:
  std::string path_;
  std::optional<Checkpoint> file_;
};

}  // namespace softmargin::cli
