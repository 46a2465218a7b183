#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include <softmargin/files.hpp>
#include <softmargin/options.hpp>

#include "cli/command.hpp"
#include "cli/files.hpp"
#include "cli/values.hpp"

// The options that commands share. Each keeps a reference to its target.

namespace softmargin::cli {

Option argument(std::string name, std::string help, std::string& target);
Option flag(std::string names, std::string help, bool& target);
Option file_option(std::string names, std::string help, std::string& target);
Option output_option(std::string help, std::string& target);
Option seed_option(std::uint64_t& seed);
Option index_base_option(ReadOptions& reading);
Option c_option(double& c);

/// How DATA is read: its columns, marks, encoding, labels and index base.
Options reading_options(ReadOptions& reading);
/// If --id names a column, has its cells appended to `ids` as they are read, and returns true.
bool collect_ids(ReadOptions& reading, std::vector<std::string>& ids);
inline constexpr const char* kDataHelp =
    "CSV, TSV, LIBSVM text or a NumPy array, plain or compressed; - is standard input";

/// The device, threads and memory.
Options resource_options(Resources& resources);
/// All of TrainOptions but C, resources included.
Options training_options(TrainOptions& options);

Options joined(std::initializer_list<Options> lists);

/// These refuse bad values as a UsageError, and connect the job and its reading to the console and threads.
void prepare(Resources& resources, ReadOptions& reading, Console& console);
void prepare(TrainOptions& options, ReadOptions& reading, Console& console);

}  // namespace softmargin::cli
