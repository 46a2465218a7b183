#include <fmt/format.h>

#include "cli/fit_report.hpp"
#include "cli/options.hpp"
#include "io/names.hpp"

namespace softmargin::cli {
namespace {

class Convert : public Command {
 public:
  Options options() override {
    return {argument("MODEL", "A softmargin or LIBSVM model", model_),
            argument("OUT", "Where to write it", output_),
            {"--to", "FORMAT", "libsvm or native",
             [this](const std::string& text) { format_ = named<ModelFormat>(text); }, true},
            file_option("--range-file",
                        "With --to libsvm: where to write the model's scaling, for svm-scale -r", range_)};
  }

  ExitStatus run(Console& console) override {
    if (!range_.empty() && format_ != ModelFormat::libsvm) {
      throw UsageError("--range-file needs --to libsvm");
    }
    prepare_files({{model_}, {output_, range_}}, console);
    const Model model = read_model(model_);
    warn_if_unfinished(model, console);
    if (range_.empty()) {
      write_model(model, output_, format_);
    } else {
      write_scaled_libsvm_model(model, output_, range_);
      console.note(fmt::format("{} takes rows that have passed through svm-scale -r {}", output_, range_));
    }
    console.report(
        Json::Object{{"format", name_of(format_)}, {"support_vectors", model.parts().support_vectors.rows()}},
        "");
    return ExitStatus::done;
  }

 private:
  std::string model_;
  std::string output_;
  std::string range_;
  ModelFormat format_ = ModelFormat::native;
};

}  // namespace

std::unique_ptr<Command> convert_command() {
  return std::make_unique<Convert>();
}

}  // namespace softmargin::cli
