#include "cli/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include <softmargin/errors.hpp>

#include "cli/command.hpp"
#include "io/output_file.hpp"

namespace softmargin::cli {
namespace {

namespace fs = std::filesystem;

void prepare_output(const std::string& output, const std::vector<std::string>& inputs, Console& console) {
  const fs::path written = output == "-" ? "/dev/stdout" : output;
  for (const std::string& input : inputs) {
    if (std::error_code error; fs::is_regular_file(written, error) &&
                               fs::equivalent(written, input == "-" ? "/dev/stdin" : input, error)) {
      throw FileError(fmt::format("the output {} would overwrite the input {}", output, input));
    }
  }
  if (OutputFile::is_standard_output(output)) {
    if (console.json) {
      throw UsageError("the output and the report of --json cannot both go to standard output");
    }
    console.output_is_taken = true;
  }
  OutputFile::check(output);
}

}  // namespace

void prepare_files(const Files& files, Console& console) {
  if (std::ranges::count(files.inputs, "-") > 1) {
    throw UsageError("only one input can be standard input");
  }
  for (const std::string& output : files.outputs) {
    if (output.empty()) {
      continue;
    }
    const auto is_same = [&](const std::string& other) {
      return is_same_file(output, other) ||
             (OutputFile::is_standard_output(output) && OutputFile::is_standard_output(other));
    };
    if (output != "/dev/null" && std::ranges::count_if(files.outputs, is_same) > 1) {
      throw UsageError(fmt::format("two outputs cannot both go to {}; name different files", output));
    }
    prepare_output(output, files.inputs, console);
  }
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(link_target(path), error), error);
  };
  return !a.empty() && (fs::equivalent(a, b, error) || (!resolved(a).empty() && resolved(a) == resolved(b)));
}

}  // namespace softmargin::cli
