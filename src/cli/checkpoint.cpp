#include "cli/checkpoint.hpp"

#include <fmt/format.h>

#include <softmargin/errors.hpp>

#include "cli/options.hpp"

namespace softmargin::cli {
Option CheckpointOption::option() {
  return file_option("--checkpoint", "Save progress there every minute and when stopped; resume if it exists",
                     path_);
}

void CheckpointOption::open(const Files& files, Resources& resources, Console& console) {
  if (path_.empty()) {
    return;
  }
  for (const auto& names : {files.inputs, files.outputs}) {
    for (const std::string& other : names) {
      if (is_same_file(path_, other)) {
        throw FileError(fmt::format("the checkpoint {} would overwrite {}", path_, other));
      }
    }
  }
  resources.checkpoint = &file_.emplace(path_);
  if (file_->has_job()) {
    console.note(fmt::format("resuming from {}", path_));
  }
}

ExitStatus CheckpointOption::close(ExitStatus status, Console& console) {
  if (file_ && status == ExitStatus::done) {
    file_->remove();
  } else if (file_) {
    console.note(fmt::format("run the same command again to go on from {}", path_));
  }
  return status;
}

}  // namespace softmargin::cli
