#include <algorithm>
#include <array>

#include "cli/options.hpp"
#include "io/names.hpp"

namespace softmargin::cli {
namespace {

struct Mark {
  std::string_view name;
  char character;
};

// By its name, or as itself.
char to_mark(const std::string& text, std::initializer_list<Mark> marks, const std::string& expected) {
  for (const auto& [name, character] : marks) {
    if (text == name || text == std::string(1, character)) {
      return character;
    }
  }
  throw InvalidArgument("expected " + expected + ", got " + excerpt(text));
}

Option text_option(std::string names, std::string value_name, std::string help, std::string& target) {
  Option option = file_option(std::move(names), std::move(help), target);
  option.value_name = std::move(value_name);
  return option;
}

Option header_flag(std::string name, std::string help, ReadOptions& reading, bool has_header) {
  return {std::move(name), "", std::move(help), [&reading, has_header](const std::string&) {
            if (reading.header == !has_header) {
              throw InvalidArgument("--header and --no-header exclude each other");
            }
            reading.header = has_header;
          }};
}

}  // namespace

bool collect_ids(ReadOptions& reading, std::vector<std::string>& ids) {
  if (reading.id.empty() || reading.id == "none") {
    return false;
  }
  reading.take_ids = [&ids](std::span<const std::string> run) {
    ids.insert(ids.end(), run.begin(), run.end());
  };
  return true;
}

Options reading_options(ReadOptions& reading) {
  const std::string delimiters = "comma, semicolon, tab, bar or space";
  return {
      text_option(
          "--label", "COLUMN",
          "A table's label, by name or position from 1, or none (default: the model's; in training, the "
          "column named label, target, class or y, else the last)",
          reading.label),
      text_option("--weight", "COLUMN", "A table's column of row weights", reading.weight),
      text_option(
          "--id", "COLUMN",
          "A table's column that names the rows, for predict and explain to repeat; or none (default: "
          "training leaves out a column such as 'Patient ID')",
          reading.id),
      {.names = "--ignore",
       .value_name = "COLUMNS",
       .help = "A table's columns to leave out, such as id,name or 1,4-6",
       .set = [&reading](const std::string& text) { reading.ignore.push_back(text); },
       .repeats = true},
      {.names = "--categories",
       .value_name = "COLUMNS",
       .help = "A table's columns of categories, besides those of plain, repeated words",
       .set = [&reading](const std::string& text) { reading.categories.push_back(text); },
       .repeats = true},
      {"--fill", "RULE",
       "mean or zero: what a table's missing numbers become, now and for the model's later rows",
       [&reading](const std::string& text) {
         if (text != "mean" && text != "zero") {
           throw InvalidArgument("expected mean or zero, got " + excerpt(text));
         }
         reading.fill = text == "mean" ? Fill::mean : Fill::zero;
       }},
      header_flag("--header", "The table has column names, even if they look like a row", reading, true),
      header_flag("--no-header", "The table has no column names", reading, false),
      {"--delimiter", "MARK", delimiters + " (default: as the table shows)",
       [&reading, delimiters](const std::string& text) {
         reading.delimiter = to_mark(
             text,
             {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"\\t", '\t'}, {"bar", '|'}, {"space", ' '}},
             delimiters);
       }},
      {"--decimal", "MARK", "point or comma (default: as the table shows)",
       [&reading](const std::string& text) {
         reading.decimal = to_mark(text, {{"point", '.'}, {"comma", ','}}, "point or comma");
       }},
      text_option("--encoding", "NAME", "Encoding of DATA, such as windows-1252 or utf-16 (default UTF-8)",
                  reading.encoding),
      {"--labels", "FILE", "The labels of a NumPy array: another, or text with one on each line",
       [&reading](const std::string& text) { reading.labels_file = text; }},
      index_base_option(reading)};
}

}  // namespace softmargin::cli
