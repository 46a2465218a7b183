#include <fmt/format.h>

#include "cli/checkpoint.hpp"
#include "cli/fit_report.hpp"
#include "cli/options.hpp"
#include "cluster/training.hpp"

namespace softmargin::cli {
namespace {

class Train : public Command {
 public:
  explicit Train(cluster::Ranks* ranks) : ranks_(ranks) {}

  Options options() override {
    return joined(
        {{argument("DATA", kDataHelp, data_), output_option("Where to write the model", output_),
          c_option(options_.c)},
         training_options(options_),
         {checkpoint_.option(),
          flag("--distributed", "Under mpirun or srun, train one model on all ranks", is_distributed_)},
         reading_options(reading_)});
  }

  ExitStatus run(Console& console) override {
    prepare(options_, reading_, console);
    if (is_distributed_) {
      return run_on_ranks(console);
    }
    open_files(console);
    const learn::Stopwatch reading;
    const Dataset data = read_dataset(data_, reading_);
    const double read_seconds = reading.seconds();
    note_unlike_scales(data, options_, console);
    return finish(train(data, options_), read_seconds, {}, "", console);
  }

 private:
  ExitStatus run_on_ranks(Console& console) {
    if (ranks_ == nullptr) {
      throw UsageError("--distributed takes no value");
    }
    try {
      cluster::check_options(options_, reading_);
    } catch (const InvalidArgument& error) {
      throw UsageError(error.what());
    }
    if (ranks_->leads()) {
      open_files(console);
    }
    if (ranks_->size() == 1) {
      console.note("this job has one rank; start more with mpirun -n N, or with srun --mpi=pmix");
    }
    const auto joint = cluster::train(*ranks_, data_, reading_, options_, [&](const Dataset& share) {
      note_unlike_scales(share, options_, console);
    });
    if (!joint) {
      return ExitStatus::done;
    }
    return finish(joint->fit, joint->read_seconds, joint->report,
                  fmt::format("{:<17}{}\n", "ranks", ranks_->size()), console);
  }

  void open_files(Console& console) {
    const Files files{{data_, reading_.labels_file}, {output_}};
    prepare_files(files, console);
    checkpoint_.open(files, options_.resources, console);
  }

  ExitStatus finish(const Fit& fit, double read_seconds, const Json::Object& more_json,
                    const std::string& more_text, Console& console) {
    warn_if_unfinished(fit.model, console);
    const learn::Stopwatch writing;
    save_model(fit, output_, console);
    const double write_seconds = writing.seconds();

    Json::Object report = console.json ? fit_json(fit, read_seconds, write_seconds) : Json::Object();
    append(report, more_json);
    console.report(std::move(report), fit_text(fit) + more_text);
    const ExitStatus status = exit_status_of(fit.summary.status);
    // Without -o, the checkpoint is all that is left of the fit.
    return output_.empty() ? status : checkpoint_.close(status, console);
  }

  cluster::Ranks* ranks_;
  bool is_distributed_ = false;
  std::string data_;
  std::string output_;
  TrainOptions options_;
  ReadOptions reading_;
  CheckpointOption checkpoint_;
};

}  // namespace

std::unique_ptr<Command> train_command(cluster::Ranks* ranks) {
  return std::make_unique<Train>(ranks);
}

}  // namespace softmargin::cli
