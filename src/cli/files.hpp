#pragma once

#include <string>
#include <vector>

#include "cli/console.hpp"

namespace softmargin::cli {

/// All that a command reads and writes. An empty name stands for no file.
struct Files {
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
};

/// Before any work: refuses an output that cannot be written or that is another of the files, and keeps the
/// report off an output that is standard output.
void prepare_files(const Files& files, Console& console);

/// Whether writing to one would replace the other. Neither need exist.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace softmargin::cli
