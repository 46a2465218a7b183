#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <softmargin/dataset.hpp>
#include <softmargin/model.hpp>
#include <softmargin/progress.hpp>

// Any file that is read may be compressed (gzip, bzip2, xz, zstd) or a pipe, and "-" is standard input.
// Any file that is written appears whole or not at all, and "-" is standard output. Failures throw FileError.

namespace softmargin {

/// What a missing number in a table becomes: an error, its column's mean, or 0.
enum class Fill { none, mean, zero };

struct ReadOptions {
  /// A model's schema, to read rows for that model. Labels may then be dummies, or missing.
  std::optional<Schema> schema = {};
  /// The index of the first column. By default it is the schema's; without one, 0 if the file has a 0,
  /// else 1.
  std::optional<int> index_base = {};
  int threads = 0;                 ///< 0: every core that the process may use
  ProgressCallback progress = {};  ///< returning false throws Interrupted

  /// Columns of a table, by name or by position from 1. The label is by default the model's; without one,
  /// the column named label, target, class or y, or else the last. It may be "none".
  std::string label = {};
  std::string weight = {};
  std::vector<std::string> ignore = {};  ///< each may be a list, such as "id,3-5"
  /// The column that names each row, and so is no feature; or "none". By default, training leaves out
  /// columns with a heading such as "Patient ID" whose first cells all differ.
  std::string id = {};
  /// By default, a table's first rows settle these.
  std::optional<bool> header = {};
  char delimiter = 0;  ///< ',', ';', '|', a tab, or ' ' for any run of blanks
  char decimal = 0;    ///< '.' or ','

  std::string encoding = {};               ///< of text, as iconv names it; by default UTF-8
  std::filesystem::path labels_file = {};  ///< for a NumPy array: another, or text with a label on each line
  std::size_t memory_bytes = 0;            ///< the most that rows may take; 0: three quarters of the memory
  /// Hears what was decided about a table, such as which column is the label.
  std::function<void(const std::string&)> note = {};
  /// Receives the cells of the column `id` in order, a run at a time, before their rows are passed on.
  std::function<void(std::span<const std::string>)> take_ids = {};
  /// Columns of categories, besides those of plain, repeated words; each may be a list, as for `ignore`.
  /// Rows for a model take the model's categories and fill instead.
  std::vector<std::string> categories = {};
  Fill fill = Fill::none;
  /// For one-class, which ignores labels: an array needs none, and a last column of fractions is a feature.
  bool labels_are_optional = false;
};

/// Reads LIBSVM text or a table (CSV, TSV), into dense or sparse rows as is smaller, or maps a NumPy array,
/// whose file must then not change while the rows are in use. The content decides, not the name.
Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options = {});

/// Passes the rows to `consume` in order, some tens of megabytes at a time. Each batch stands alone: it has
/// its own width, storage and label words. A schema or an index base is required, so that they agree.
void read_batches(const std::filesystem::path& path, const ReadOptions& options,
                  const std::function<void(const Dataset&)>& consume);

enum class DataFormat { libsvm, csv, tsv, npy };

/// The format that a name's extension stands for: .csv, .tsv, .npy, or else LIBSVM text.
DataFormat format_for(const std::filesystem::path& path);

struct WriteOptions {
  std::optional<DataFormat> format = {};   ///< by default, format_for(path)
  std::filesystem::path labels_file = {};  ///< for a NumPy array: another if it ends in .npy, else text
  ProgressCallback progress = {};
};

/// Writes numbers that read back exactly. Throws InvalidArgument if the format cannot hold the data.
void write_dataset(const Dataset& data, const std::filesystem::path& path, const WriteOptions& options = {});

enum class ModelFormat { native, libsvm };

/// Reads a model of either format.
Model read_model(const std::filesystem::path& path);

/// Throws InvalidArgument if LIBSVM's format cannot hold the model.
void write_model(const Model& model, const std::filesystem::path& path,
                 ModelFormat format = ModelFormat::native);

/// Writes a model that scales its rows in LIBSVM's format, which has no place for a scaling. The scaling goes
/// to `range_path`, and rows must pass through `svm-scale -r` with it before they meet the written model.
void write_scaled_libsvm_model(const Model& model, const std::filesystem::path& path,
                               const std::filesystem::path& range_path);

}  // namespace softmargin
