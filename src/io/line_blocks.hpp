#pragma once

#include <string>
#include <string_view>

#include "data/buffer.hpp"
#include "io/input_file.hpp"

namespace softmargin {

/// Cuts a text file into blocks of whole lines, for threads to parse. Lines end in LF, CRLF or CR.
class LineBlocks {
 public:
  /// Small enough for a block and its rows to stay in a core's cache.
  static constexpr std::size_t kBlockBytes = std::size_t{128} << 10U;
  static constexpr std::size_t kLongestLine = std::size_t{256} << 20U;

  explicit LineBlocks(InputFile& file) : file_(file) {}

  bool ended() const { return ended_; }

  /// Before any block: some whole lines from the start, which `next` will give again.
  std::string_view sample();

  /// Drops the first bytes of the sample, and from then on cuts no quoted cell.
  void start_table(std::size_t skipped_bytes, char delimiter);

  /// Forgets the sample, for a file that goes on elsewhere.
  void restart() {
    rest_.clear();
    file_ended_ = false;
  }

  /// Replaces `block` by the next lines, of which even the file's last has its ending.
  void next(Buffer<char>& block);

 private:
  /// Returns what it added, which ends with a line ending if the file has ended.
  std::string_view read_more(Buffer<char>& text);

  InputFile& file_;
  Buffer<char> rest_;   ///< the start of the next block
  char delimiter_ = 0;  ///< of a table
  bool file_ended_ = false;
  bool ended_ = false;
};

}  // namespace softmargin
