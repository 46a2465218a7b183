#include "cli/checkpoint.hpp"
#include "cli/fit_report.hpp"
#include "cli/options.hpp"

namespace softmargin::cli {
namespace {

class Train : public Command {
 public:
  Options options() override {
    return joined({{argument("DATA", kDataHelp, data_), output_option("Where to write the model", output_),
                    c_option(options_.c)},
                   training_options(options_),
                   {checkpoint_.option()},
                   reading_options(reading_)});
  }

  ExitStatus run(Console& console) override {
    prepare(options_, reading_, console);
    const Files files{{data_, reading_.labels_file}, {output_}};
    prepare_files(files, console);
    checkpoint_.open(files, options_.resources, console);

    const learn::Stopwatch reading;
    const Dataset data = read_dataset(data_, reading_);
    const double read_seconds = reading.seconds();
    note_unlike_scales(data, options_, console);
    const Fit fit = train(data, options_);
    warn_if_unfinished(fit.model, console);
    const learn::Stopwatch writing;
    save_model(fit, output_, console);
    const double write_seconds = writing.seconds();

    console.report(console.json ? fit_json(fit, read_seconds, write_seconds) : Json(), fit_text(fit));
    const ExitStatus status = exit_status_of(fit.summary.status);
    // Without -o, the checkpoint is all that is left of the fit.
    return output_.empty() ? status : checkpoint_.close(status, console);
  }

 private:
  std::string data_;
  std::string output_;
  TrainOptions options_;
  ReadOptions reading_;
  CheckpointOption checkpoint_;
};

}  // namespace

std::unique_ptr<Command> train_command() {
  return std::make_unique<Train>();
}

}  // namespace softmargin::cli
