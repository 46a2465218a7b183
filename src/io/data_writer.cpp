#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <softmargin/errors.hpp>
#include <softmargin/files.hpp>

#include "data/parallel.hpp"
#include "io/libsvm_text.hpp"
#include "io/npy.hpp"
#include "io/output_file.hpp"
#include "io/text.hpp"
#include "io/text_file.hpp"

namespace softmargin {
namespace {

// append(text, row) adds a row's bytes.
template <class Append>
void write_rows(OutputFile& file, const Dataset& data, const ProgressCallback& progress,
                std::size_t values_per_row, const Append& append) {
  const std::size_t block = block_for(8 * (1 + values_per_row));
  std::vector<std::string> texts(blocks_per_step());
  for (std::size_t done = 0; done < data.rows(); done += block * texts.size()) {
    report_rows(progress, "writing", done);
    const std::size_t count = std::min(block * texts.size(), data.rows() - done);
    for_each_block(count, block, [&](std::size_t first, std::size_t last) {
      std::string text;
      for (std::size_t row = done + first; row < done + last; ++row) {
        append(text, row);
      }
      texts[first / block] = std::move(text);
    });
    for (const std::string& text : std::span(texts).first(blocks_of(count, block))) {
      file.write(text);
    }
  }
}

// Calls visit(value) for every column of a row, zeros included.
template <class Visit>
void for_each_column(const Matrix& rows, std::size_t row, const Visit& visit) {
  std::size_t next = 0;
  const auto fill_to = [&](std::size_t column) {
    for (; next < column; ++next) {
      visit(0.0);
    }
  };
  rows.for_each_value(row, [&](std::size_t column, double value) {
    fill_to(column);
    visit(value);
    ++next;
  });
  fill_to(rows.columns());
}

void refuse_weights(const Dataset& data) {
  if (!data.weights().empty()) {
    throw InvalidArgument("only a table can hold the rows' weights; write a .csv or .tsv file");
  }
}

void write_libsvm(OutputFile& file, const Dataset& data, const ProgressCallback& progress) {
  refuse_weights(data);
  for (const std::string& word : data.labels().words) {
    if (!is_label_word(word)) {
      throw InvalidArgument(fmt::format("LIBSVM text cannot hold the label {}", excerpt(word)));
    }
  }
  const Matrix& rows = data.features();
  write_rows(file, data, progress, rows.stored_values() / std::max<std::size_t>(1, data.rows()),
             [&](std::string& text, std::size_t row) {
               text += data.labels().text(row);
               append_features(text, rows, row, data.schema().index_base, row == 0);
             });
}

void write_table(OutputFile& file, const Dataset& data, const ProgressCallback& progress, char delimiter) {
  const Schema& schema = data.schema();
  const auto heading = [](const std::string& name, const char* usual) {
    return name.empty() ? usual : csv_field(name);
  };
  std::string header;
  for (std::size_t column = 0; column < data.features().columns(); ++column) {
    header += (schema.column_names.empty() ? fmt::format("x{}", column + 1)
                                           : csv_field(schema.column_names[column])) +
              delimiter;
  }
  header += data.weights().empty() ? "" : heading(schema.weight_name, "weight") + delimiter;
  file.write(header + heading(schema.label_name, "label") + '\n');
  write_rows(file, data, progress, data.features().columns(), [&](std::string& text, std::size_t row) {
    const auto append = [&](double value) {
      std::array<char, 32> digits{};
      text.append(digits.data(),
                  std::to_chars(digits.data(), digits.data() + digits.size(), value + 0.0).ptr) += delimiter;
    };
    for_each_column(data.features(), row, append);
    if (!data.weights().empty()) {
      append(data.weights()[row]);
    }
    text.append(csv_field(data.labels().text(row))) += '\n';
  });
}

}  // namespace

DataFormat format_for(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".csv"   ? DataFormat::csv
         : extension == ".tsv" ? DataFormat::tsv
         : extension == ".npy" ? DataFormat::npy
                               : DataFormat::libsvm;
}

void write_dataset(const Dataset& data, const std::filesystem::path& path, const WriteOptions& options) {
  const DataFormat format = options.format.value_or(format_for(path));
  if ((format == DataFormat::npy) == options.labels_file.empty()) {
    throw InvalidArgument("a NumPy array needs a file for its labels, and no other format takes one");
  }
  OutputFile file(path);
  if (format == DataFormat::libsvm) {
    write_libsvm(file, data, options.progress);
  } else if (format != DataFormat::npy) {
    write_table(file, data, options.progress, format == DataFormat::csv ? ',' : '\t');
  } else {
    refuse_weights(data);
    const auto append_bytes = [](std::string& text, double value) {
      text.append(reinterpret_cast<const char*>(&value), sizeof value);
    };
    const bool as_array = format_for(options.labels_file) == DataFormat::npy;
    if (as_array && !data.labels().words.empty()) {
      throw InvalidArgument(
          "labels that are words are written as text; give their file a name that does not end in .npy");
    }
    OutputFile labels(options.labels_file);
    labels.write(as_array ? NpyFile::header(fmt::format("({},)", data.rows())) : "");
    write_rows(labels, data, options.progress, 1, [&](std::string& text, std::size_t row) {
      if (as_array) {
        append_bytes(text, data.labels().values[row]);
      } else {
        text.append(csv_field(data.labels().text(row))) += '\n';
      }
    });
    file.write(NpyFile::header(fmt::format("({}, {})", data.rows(), data.features().columns())));
    write_rows(file, data, options.progress, data.features().columns(),
               [&](std::string& text, std::size_t row) {
                 for_each_column(data.features(), row, [&](double value) { append_bytes(text, value); });
               });
    labels.commit();
  }
  file.commit();
}

}  // namespace softmargin
