#pragma once

#include <functional>
#include <vector>

#include <softmargin/files.hpp>

#include "io/input_file.hpp"

// Reading one file with several processes, each a stretch of it.

namespace softmargin {

struct FilePart {
  std::size_t index = 0;
  std::size_t count = 1;
  /// All readers call this together, and each gets the texts of all.
  std::function<std::vector<std::string>(const std::string&)> exchange_texts;

  /// The same for numbers.
  std::vector<std::size_t> exchange(std::size_t own) const;
};

/// The rows of one part, which may be none. Its width, index base and label words are its own.
Dataset read_part(const std::filesystem::path& path, const ReadOptions& options, const FilePart& part);

/// Throws FileError unless all readers have the same file, and can start in the middle of it.
void check_divisible(InputFile& file, const FilePart& part);

/// Confines a text file to the whole rows of one part, and returns the number of lines in the earlier parts.
/// The rows start after `skipped_bytes`. `delimiter` is a table's, or 0.
std::size_t confine_to_part(InputFile& file, const FilePart& part, std::size_t skipped_bytes, char delimiter);

}  // namespace softmargin
