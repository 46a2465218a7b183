#include <softmargin/generate.hpp>

#include "cli/options.hpp"
#include "cli/signals.hpp"
#include "io/names.hpp"

namespace softmargin::cli {
namespace {

enum class Example { separable, intruder, checkerboard, noisy };

constexpr std::array<std::string_view, 4> names_of(Example /*kind*/) {
  return {"separable", "intruder", "checkerboard", "noisy"};
}

class Generate : public Command {
 public:
  Options options() override {
    Option output = output_option("Where to write the rows; - is standard output", output_);
    output.required = true;
    return {{"NAME", "", "separable, intruder, checkerboard or noisy",
             [this](const std::string& text) { example_ = named<Example>(text); }},
            output,
            {"--rows", "N", "Rows of checkerboard or noisy (default 10000)",
             [this](const std::string& text) { rows_ = to_count(text); }},
            {"--format", "NAME", "libsvm, csv, tsv or npy (default: by the output's extension, else libsvm)",
             [this](const std::string& text) { format_ = named<DataFormat>(text); }},
            file_option("--labels", "Where a NumPy array's labels go (default: NAME.labels.npy for NAME.npy)",
                        labels_),
            seed_option(seed_)};
  }

  ExitStatus run(Console& console) override {
    if (rows_ == 0U) {
      throw UsageError("--rows must be at least 1");
    }
    const DataFormat format = format_.value_or(format_for(output_));
    place_labels(format, console);
    prepare_files({.outputs = {output_, labels_}}, console);
    const Dataset data = make(rows_.value_or(kDefaultRows));
    if (rows_ && *rows_ != data.rows()) {
      console.warning("--rows has no effect on a set of fixed points");
    }
    write_dataset(
        data, output_,
        {format, labels_, console.output_is_taken ? ProgressCallback(keep_going) : console.progress()});
    console.report(Json::Object{{"rows", data.rows()}, {"features", data.features().columns()}}, "");
    return ExitStatus::done;
  }

 private:
  static constexpr std::size_t kDefaultRows = 10'000;

  // A progress line would get mixed with rows that go to the terminal.
  static bool keep_going(const Progress& /*progress*/) { return stop_signal() == 0; }

  void place_labels(DataFormat format, Console& console) {
    if (format != DataFormat::npy && !labels_.empty()) {
      throw UsageError("--labels needs an output that is a NumPy array");
    }
    if (format == DataFormat::npy && labels_.empty()) {
      if (format_for(output_) != DataFormat::npy) {
        throw UsageError("name a file for the array's labels with --labels");
      }
      labels_ = std::filesystem::path(output_).replace_extension(".labels.npy");
      console.note("the labels go to " + labels_);
    }
  }

  Dataset make(std::size_t rows) const {
    switch (example_) {
      case Example::separable:
        return generate::separable();
      case Example::intruder:
        return generate::intruder();
      case Example::checkerboard:
        return generate::checkerboard(rows, seed_);
      default:
        return generate::noisy(rows, seed_);
    }
  }

  Example example_ = Example::separable;
  std::string output_;
  std::string labels_;
  std::optional<DataFormat> format_;
  std::optional<std::size_t> rows_;
  std::uint64_t seed_ = 1;
};

}  // namespace

std::unique_ptr<Command> generate_command() {
  return std::make_unique<Generate>();
}

}  // namespace softmargin::cli
