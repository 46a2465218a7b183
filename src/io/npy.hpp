#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include <softmargin/dataset.hpp>

#include "io/input_file.hpp"

namespace softmargin {

/// A NumPy .npy array of one or two dimensions, read from its first row to its last.
/// A plain file is mapped, and its float32 or float64 rows are used where they lie.
class NpyFile {
 public:
  static bool recognises(InputFile& file);
  /// The bytes that come before the values of a float64 array. `shape` is as Python writes it.
  static std::string header(std::string_view shape);

  /// No more than `most_bytes` will be copied into memory at once.
  NpyFile(InputFile& file, std::size_t most_bytes);

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }

  /// Passes over rows of a plain file.
  void skip(std::size_t count) { next_row_ += count; }
  /// These take the next `count` rows.
  Matrix matrix(std::size_t count);
  Labels labels(std::size_t count);

 private:
  /// Rows as the file has them: value (i, j) is at data + (i * row_step + j * column_step) * item_bytes_.
  struct View {
    std::shared_ptr<const char> data;
    std::size_t row_step = 0;
    std::size_t column_step = 0;
  };

  void parse_header(std::string_view header);
  View take(std::size_t count);
  std::shared_ptr<const char> read(std::size_t bytes);
  double number_at(const char* item) const;
  std::string word_at(const char* item) const;
  template <class Real>
  Matrix matrix_of(std::size_t count);
  void check_room(double bytes) const;
  [[noreturn]] void fail(const std::string& message) const;

  InputFile& file_;
  std::size_t most_bytes_;
  char kind_ = 0;  ///< NumPy's letter: f, i, u, b, U or S
  std::size_t item_bytes_ = 0;
  bool big_endian_ = false;
  bool by_columns_ = false;
  std::size_t rows_ = 0;
  std::size_t columns_ = 1;
  std::size_t data_start_ = 0;
  bool mapped_ = false;
  std::size_t next_row_ = 0;
  std::shared_ptr<const char> whole_;  ///< a stream in Fortran order has no row before its end
};

}  // namespace softmargin
