#pragma once

#include <optional>
#include <vector>

#include <softmargin/files.hpp>

#include "io/file_part.hpp"
#include "io/input_file.hpp"
#include "io/line_blocks.hpp"
#include "io/table.hpp"
#include "io/table_encoding.hpp"

namespace softmargin {

/// The blocks that the threads share between two waits.
std::size_t blocks_per_step();

/// Reads LIBSVM text or a table, step by step.
/// One thread reads and decompresses the next blocks while the others parse.
class TextFile {
 public:
  enum class Content { rows, labels };

  TextFile(InputFile& file, const ReadOptions& options, Content content = Content::rows,
           const FilePart* part = nullptr);

  /// Parses some more blocks, or returns false at the end.
  bool advance();

  /// These concern the rows that have been parsed and not taken.
  std::size_t rows() const { return batcher_.rows(); }
  std::size_t bytes() const { return batcher_.bytes(); }
  Dataset take();
  void refuse_summary(const FilePart* part) const { batcher_.refuse_summary(part); }

 private:
  struct Text {
    std::vector<Buffer<char>> blocks;
    std::size_t count = 0;

    void fill(LineBlocks& lines);
  };

  LineBlocks lines_;
  std::optional<TableLayout> table_;
  std::optional<TableEncoder> encoder_;
  TextRules rules_;
  TextBatcher batcher_;
  decltype(ReadOptions::take_ids) take_ids_;
  std::vector<TextRows> parsed_;
  Text text_;
  Text next_;
};

}  // namespace softmargin
