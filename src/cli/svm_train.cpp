#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <softmargin/tune.hpp>

#include "cli/fit_report.hpp"
#include "cli/options.hpp"
#include "cli/svm_command.hpp"
#include "data/parameters.hpp"
#include "data/threads.hpp"
#include "io/libsvm_model.hpp"
#include "io/output_file.hpp"
#include "io/text.hpp"

namespace softmargin::cli {
namespace {

// A class as LIBSVM lists it.
struct Class {
  double label = 0;
  std::size_t rows = 0;
  double weight = 1;
};

// In order of first appearance, except that 1 precedes -1 if there are no others.
std::vector<Class> list_classes(const Labels& labels) {
  check_libsvm_labels(labels);
  std::vector<Class> classes;
  std::map<double, std::size_t> positions;
  for (const double label : labels.values) {
    const auto [entry, is_new] = positions.try_emplace(label, classes.size());
    ++(is_new ? classes.emplace_back(Class{label}) : classes[entry->second]).rows;
  }
  if (classes.size() == 2 && classes[0].label == -1 && classes[1].label == 1) {
    std::swap(classes[0], classes[1]);
  }
  return classes;
}

ListedModel in_order_of(const std::vector<Class>& classes, const Model& model) {
  const std::vector<double>& sorted = model.parts().classes.values;
  ListedModel listed{model};
  for (const Class& each : classes) {
    listed.order.push_back(std::lower_bound(sorted.begin(), sorted.end(), each.label) - sorted.begin());
  }
  return listed;
}

// The line that says what a type's parameter amounts to in its sibling's terms.
std::string equivalent_line(const Fit& fit, const ListedPair& pair, const std::vector<Class>& classes) {
  const ModelParts& parts = fit.model.parts();
  const FunctionSummary& summary = fit.summary.functions.at(pair.function);
  double multipliers = 0;
  for (const double coefficient : parts.functions[pair.function].coefficients) {
    multipliers += std::abs(coefficient);
  }
  const auto nu_line = [&](double weight, std::size_t rows) {
    return fmt::format("nu = {:f}\n", multipliers / (summary.c * weight * static_cast<double>(rows)));
  };
  if (parts.type == ModelType::c_svc && classes[pair.first].weight == classes[pair.second].weight) {
    return nu_line(classes[pair.first].weight, classes[pair.first].rows + classes[pair.second].rows);
  }
  return parts.type == ModelType::epsilon_svr ? nu_line(1, fit.summary.rows)
         : parts.type == ModelType::nu_svc    ? fmt::format("C = {:f}\n", summary.c)
         : parts.type == ModelType::nu_svr    ? fmt::format("epsilon = {:f}\n", summary.epsilon)
                                              : "";
}

std::string fit_lines(const Fit& fit, const ListedModel& listed, const std::vector<Class>& classes) {
  const ModelParts& parts = fit.model.parts();
  std::string text;
  for (const ListedPair& pair : listed_pairs(parts, listed.order)) {
    const DecisionFunction& function = parts.functions[pair.function];
    const FunctionSummary& summary = fit.summary.functions.at(pair.function);
    text +=
        fmt::format("*\noptimization finished, #iter = {}\n{}obj = {:f}, rho = {:f}\nnSV = {}, nBSV = {}\n",
                    summary.smo_steps, equivalent_line(fit, pair, classes), 0 - summary.dual_objective,
                    0 - pair.sign * function.bias, function.support.size(), summary.bounded_support_vectors);
  }
  if (is_classifier(parts.type)) {
    text += fmt::format("Total nSV = {}\n", parts.support_vectors.rows());
  } else if (is_regression(parts.type) && parts.calibration) {
    text += fmt::format("{} {:g}\n", kNoiseHeading, parts.calibration->noise_scale);
  }
  return text;
}

Option number_option(std::string name, std::string help, double& target) {
  return {std::move(name), "NUMBER", std::move(help),
          [&target](const std::string& text) { target = to_number(text); }};
}

template <class Names, class Enum>
Option choice_option(std::string name, std::string help, const Names& names, Enum& target) {
  for (std::size_t k = 0; k < names.size(); ++k) {
    help += fmt::format("{} {} {}{}", k == 0 ? ":" : ",", k, names[k].name,
                        names[k].value == target ? " (default)" : "");
  }
  return {std::move(name), "N", std::move(help),
          [&](const std::string& text) { target = names[to_count(text, names.size() - 1)].value; }};
}

class SvmTrain : public SvmCommand {
 public:
  Options svm_options() override {
    return joined(
        {{choice_option("-s", "Type", kLibsvmTypes, options_.type),
          choice_option("-t", "Kernel", kLibsvmKernels, options_.kernel),
          {"-d", "N", "Degree of the polynomial (default 3)",
           [this](const std::string& text) { options_.degree = to_int(text); }},
          number_option("-g", "Gamma (default, or 0: one over the largest index)", gamma_),
          number_option("-r", "Constant term of polynomial and sigmoid (default 0)", options_.coef0),
          number_option("-c", "C of c_svc, epsilon_svr and nu_svr (default 1)", options_.c),
          number_option("-n", "Nu of nu_svc, one_class and nu_svr (default 0.5)", options_.nu),
          number_option("-p", "Epsilon of epsilon_svr (default 0.1)", options_.epsilon),
          {"-m", "NUMBER", "Megabytes for cached kernel values (default: a share of the memory)",
           [this](const std::string& text) { set_cache(to_number(text)); }},
          number_option("-e", "Largest KKT violation (default 0.001)", options_.tolerance),
          binary_option("-h", "Shrinking; accepted, but the solver chooses for itself", shrinking_),
          binary_option("-b", "Also fit probabilities (default 0)", options_.probability),
          {"-wLABEL", "NUMBER", "Factor on the C of one class, for c_svc (default 1)",
           [this](const std::string& text) { add_weight(text); }},
          {"-v", "N", "Cross-validate on so many folds, and write no model",
           [this](const std::string& text) { set_folds(to_count(text)); }},
          flag("-q", "Print nothing but the result of -v", quiet_),
          seed_option(options_.seed)},
         resource_options(options_.resources),
         {argument("DATA", kDataHelp, data_),
          argument("[MODEL]", "Default: DATA's own name and .model, in the current folder", output_)}});
  }

  ExitStatus run(Console& console) override {
    console.quiet = quiet_;
    drop_unused_options();
    prepare(options_, reading_, console);
    if (output_.empty()) {
      output_ = (data_ == "-" ? "stdin" : std::filesystem::path(data_).filename().string()) + ".model";
    }
    prepare_files({{data_}, {folds_ == 0 ? output_ : ""}}, console);

    const Dataset data = read_dataset(data_, reading_);
    if (has_gamma(options_.kernel) && gamma_ == 0) {
      const std::size_t index_end = data.features().columns() + data.schema().index_base;
      options_.gamma = gamma_ = index_end > 1 ? 1 / static_cast<double>(index_end - 1) : 0;
    }
    if (is_classifier(options_.type)) {
      classes_ = list_classes(data.labels());
      apply_weights(console);
    }
    return folds_ == 0 ? fit_and_save(data, console) : validate(data, console);
  }

 private:
  void set_cache(double megabytes) {
    if (!(megabytes > 0)) {
      throw InvalidArgument(fmt::format("expected a positive number, got {}", megabytes));
    }
    options_.resources.memory_bytes =
        static_cast<std::size_t>(std::ceil(std::min(megabytes, 0x1p42) * 0x1p20));
  }

  void set_folds(std::size_t folds) {
    if (folds < 2) {
      throw InvalidArgument("cross-validation needs at least 2 folds");
    }
    folds_ = folds;
  }

  void add_weight(const std::string& text) {
    const std::size_t space = text.find(' ');
    const auto label = parse_number(text.substr(0, space));
    if (!label || !is_int(*label)) {
      throw InvalidArgument("expected a whole-number label joined to the flag, as in -w1 5 or -w-1 5");
    }
    weights_.try_emplace(*label, 1).first->second *= to_number(text.substr(space + 1));
  }

  // LIBSVM neither uses nor checks what a type or a kernel has no place for, and scripts pass such values.
  void drop_unused_options() {
    const TrainOptions usual;
    const ModelType type = options_.type;
    options_.c = has_c(type) ? options_.c : usual.c;
    options_.nu = has_nu(type) ? options_.nu : usual.nu;
    options_.epsilon = type == ModelType::epsilon_svr ? options_.epsilon : usual.epsilon;
    options_.gamma = has_gamma(options_.kernel) && gamma_ != 0 ? gamma_ : 1;
    if (options_.c <= 0) {
      throw UsageError(fmt::format("-c must be positive, got {}", options_.c));
    }
  }

  void apply_weights(Console& console) {
    for (const auto& entry : weights_) {
      const auto found = std::find_if(classes_.begin(), classes_.end(),
                                      [&](const Class& each) { return each.label == entry.first; });
      if (found == classes_.end()) {
        console.warning(fmt::format("-w{} has no effect: no row has that label", entry.first));
      } else if (options_.type == ModelType::c_svc) {
        found->weight = entry.second;
        options_.class_weights.push_back({fmt::format("{}", entry.first), entry.second});
      }
    }
    if (options_.type != ModelType::c_svc && !weights_.empty()) {
      console.note("-w has no effect on nu_svc, as in LIBSVM");
    }
    if (classes_.size() == 1) {
      console.warning(
          fmt::format("the data has only one class, {}, which will always be predicted", classes_[0].label));
    }
  }

  ExitStatus fit_and_save(const Dataset& data, Console& console) const {
    if (classes_.size() == 1) {
      const Kernel kernel{options_.kernel, std::get<double>(options_.gamma), options_.coef0, options_.degree};
      save(lone_class_model(classes_[0].label, options_.type, kernel, options_.probability),
           "Total nSV = 0\n", console);
      return ExitStatus::done;
    }
    const Fit fit = train(data, options_);
    if (fit.summary.status == Status::interrupted) {
      throw Interrupted();
    }
    warn_if_unfinished(fit.model, console);
    const ListedModel listed = in_order_of(classes_, fit.model);
    save(listed, quiet_ ? "" : fit_lines(fit, listed, classes_), console);
    return ExitStatus::done;
  }

  void save(const ListedModel& listed, std::string_view report, Console& console) const {
    console.clear_progress();
    write_file(output_, with_threads(options_.resources.threads, [&] { return encode_libsvm(listed); }));
    console.report({}, quiet_ ? "" : report);
  }

  ExitStatus validate(const Dataset& data, Console& console) const {
    const CrossValidation result = classes_.size() == 1 ? CrossValidation{.predictions = data.labels()}
                                                        : cross_validate(data, options_, {.count = folds_});
    if (result.status != Status::converged) {
      console.warning("the fit of a fold has not converged");
    }
    SvmScore score;
    score.add(data.labels(), result.predictions);
    console.print(is_regression(options_.type)
                      ? fmt::format("Cross Validation Mean squared error = {:g}\n"
                                    "Cross Validation Squared correlation coefficient = {:g}\n",
                                    score.errors.mean_squared_error(), score.errors.squared_correlation())
                      : fmt::format("Cross Validation Accuracy = {:g}%\n", score.percent()));
    return ExitStatus::done;
  }

  std::string data_;
  std::string output_;
  TrainOptions options_;
  ReadOptions reading_;
  double gamma_ = 0;
  std::map<double, double> weights_;
  std::size_t folds_ = 0;
  bool shrinking_ = true;
  bool quiet_ = false;

  std::vector<Class> classes_;
};

}  // namespace

std::unique_ptr<Command> svm_train_command() {
  return std::make_unique<SvmTrain>();
}

}  // namespace softmargin::cli
