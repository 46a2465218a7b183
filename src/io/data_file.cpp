#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include <softmargin/errors.hpp>
#include <softmargin/files.hpp>

#include "data/parallel.hpp"
#include "data/threads.hpp"
#include "io/file_part.hpp"
#include "io/input_file.hpp"
#include "io/label_builder.hpp"
#include "io/npy.hpp"
#include "io/text.hpp"
#include "io/text_file.hpp"

namespace softmargin {
namespace {

using Consume = std::function<void(Dataset)>;

constexpr std::size_t kValuesPerRow = 4;  // what a row costs besides its features

// The labels that go with an array: another array, or text with one on each line.
class LabelFile {
 public:
  LabelFile(const ReadOptions& options, std::function<void()> waiting, std::size_t rows)
      : file_(options.labels_file, std::move(waiting)), rows_(rows) {
    if (!NpyFile::recognises(file_)) {
      text_.emplace(file_, options, TextFile::Content::labels);
    } else if (array_.emplace(file_, room_for(options.memory_bytes)).columns() != 1) {
      throw FileError(fmt::format("{}: labels must have the shape ({},), but this array has ({}, {})",
                                  file_.name(), rows, array_->rows(), array_->columns()));
    } else if (array_->rows() != rows) {
      refuse_count(std::to_string(array_->rows()));
    }
  }

  Labels take(std::size_t count) {
    if (array_) {
      return array_->labels(count);
    }
    taken_ += count;
    // One label more than is needed shows whether the file has too many.
    while (held_.size() + text_->rows() <= count && text_->advance()) {
    }
    if (const std::size_t size = held_.size() + text_->rows();
        size < count || (taken_ == rows_ && size > count)) {
      refuse_count(size < count ? std::to_string(taken_ - count + size) : "more");
    }
    LabelBuilder joined;
    joined.append(held_);
    joined.append(text_->take().labels());
    Labels all = joined.finish();
    held_ = {{all.values.begin() + static_cast<std::ptrdiff_t>(count), all.values.end()}, all.words};
    all.values.resize(count);
    return all;
  }

 private:
  [[noreturn]] void refuse_count(const std::string& count) const {
    throw FileError(
        fmt::format("{}: the array has {} rows, but this file has {} labels", file_.name(), rows_, count));
  }

  InputFile file_;
  std::size_t rows_;
  std::optional<NpyFile> array_;
  std::optional<TextFile> text_;
  Labels held_;
  std::size_t taken_ = 0;
};

// Passes a file's rows on in batches of about `batch_values`.
class Reading {
 public:
  Reading(const std::filesystem::path& path, const ReadOptions& options, std::size_t batch_values,
          const FilePart* part = nullptr)
      : options_(options), batch_values_(batch_values), part_(part), file_(path, [this] { report(); }) {}

  void run(const Consume& consume) {
    if (part_ != nullptr) {
      check_divisible(file_, *part_);
    }
    const bool is_array = NpyFile::recognises(file_);
    if (is_array && has_table_options(options_)) {
      refuse(
          "this is a NumPy array, whose labels come from --labels FILE; options for columns apply only to "
          "tables");
    }
    if (!is_array && !options_.labels_file.empty()) {
      refuse("--labels FILE goes with a NumPy array, and this is none; --label names a column of a table");
    }
    is_array ? read_array(consume) : read_text(consume);
  }

 private:
  void report() const { report_rows(options_.progress, "reading", rows_); }

  [[noreturn]] void refuse(std::string_view message) const {
    throw FileError(fmt::format("{}: {}", file_.name(), message));
  }

  void read_text(const Consume& consume) {
    // Asking the system would take longer than reading a small file.
    constexpr std::size_t kAlwaysFits = std::size_t{64} << 20U;
    std::size_t room = options_.memory_bytes;
    std::size_t taken = 0;
    TextFile text(file_, options_, TextFile::Content::rows, part_);
    while (text.advance()) {
      rows_ = taken + text.rows();
      report();
      if (room > 0 || text.bytes() > kAlwaysFits) {
        room = room_for(room);
        file_.check_room(static_cast<double>(text.bytes()), room);
      }
      if (text.bytes() / sizeof(double) + kValuesPerRow * text.rows() >= batch_values_) {
        taken = rows_;
        consume(text.take());
      }
    }
    if (rows_ == 0 && part_ == nullptr) {
      refuse("the file has no rows");
    }
    text.refuse_summary(part_);
    if (text.rows() > 0 || part_ != nullptr) {
      Dataset last = text.take();
      note_label_spellings(last.labels());
      consume(std::move(last));
    }
  }

  // Unlike categories, such labels may well be meant: a and A, or Apple and apple.
  void note_label_spellings(const Labels& labels) const {
    if (options_.schema || !options_.note) {
      return;
    }
    std::map<std::string, std::string_view> spellings;
    for (const std::string& word : labels.words) {
      if (const auto [other, is_new] = spellings.try_emplace(loosely(word), word); !is_new) {
        options_.note(
            fmt::format("the labels {} and {} differ only in case or a full stop, and are two classes",
                        excerpt(other->second), excerpt(word)));
        return;
      }
    }
  }

  void read_array(const Consume& consume) {
    NpyFile array(file_, room_for(options_.memory_bytes));
    if (const auto& model = options_.schema; model && model->width != 0 && model->width != array.columns()) {
      refuse(fmt::format("the model has {} features, but the array's shape is ({}, {})", model->width,
                         array.rows(), array.columns()));
    }
    std::optional<LabelFile> labels;
    if (!options_.labels_file.empty()) {
      labels.emplace(options_, [this] { report(); }, array.rows());
    } else if (!options_.schema && !options_.labels_are_optional) {
      refuse("a NumPy array holds only features; name the file of its labels with --labels FILE");
    }
    const auto take_labels = [&](std::size_t count) {
      return labels ? labels->take(count) : Labels{std::vector<double>(count), {std::string(kNoLabel)}};
    };
    if (part_ != nullptr) {
      const std::size_t first = array.rows() * part_->index / part_->count;
      const std::size_t count = array.rows() * (part_->index + 1) / part_->count - first;
      array.skip(first);
      take_labels(first);
      consume({array.matrix(count), take_labels(count)});
      return;
    }
    const std::size_t batch_rows =
        std::max<std::size_t>(1, batch_values_ / (array.columns() + kValuesPerRow));
    while (rows_ < array.rows()) {
      const std::size_t count = std::min(batch_rows, array.rows() - rows_);
      Matrix rows = array.matrix(count);
      Dataset batch(std::move(rows), take_labels(count));
      rows_ += count;
      report();
      consume(std::move(batch));
    }
  }

  const ReadOptions& options_;
  std::size_t batch_values_;
  const FilePart* part_;
  std::size_t rows_ = 0;
  InputFile file_;
};

Dataset read_at_once(const std::filesystem::path& path, const ReadOptions& options, const FilePart* part) {
  return with_threads(options.threads, [&] {
    std::optional<Dataset> whole;
    Reading(path, options, std::numeric_limits<std::size_t>::max(), part).run([&](Dataset all) {
      whole = std::move(all);
    });
    return std::move(*whole);
  });
}

}  // namespace

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options) {
  return read_at_once(path, options, nullptr);
}

Dataset read_part(const std::filesystem::path& path, const ReadOptions& options, const FilePart& part) {
  // Opening a pipe would take its bytes from the other readers, or wait for ever.
  for (const std::filesystem::path& name : {path, options.labels_file}) {
    if (std::error_code error; name == "-" || std::filesystem::is_other(name, error)) {
      throw FileError(fmt::format("{}: each rank reads for itself, which takes a regular file, not a pipe",
                                  name == "-" ? "standard input" : name.string()));
    }
  }
  return read_at_once(path, options, &part);
}

void read_batches(const std::filesystem::path& path, const ReadOptions& options,
                  const std::function<void(const Dataset&)>& consume) {
  // Enough rows to repay a device for taking up a model.
  constexpr std::size_t kBatchValues = std::size_t{4} << 20U;
  if (!options.schema && !options.index_base) {
    throw InvalidArgument("read_batches needs a schema or an index base");
  }
  run_on_threads(options.threads, [&] { Reading(path, options, kBatchValues).run(consume); });
}

}  // namespace softmargin
