#include "cli/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/signals.hpp"
#include "io/names.hpp"

namespace softmargin::cli {
namespace {

std::variant<GammaRule, double> to_gamma(const std::string& text) {
  if (const auto number = parse_number(text)) {
    return *number;
  }
  try {
    return named<GammaRule>(text);
  } catch (const InvalidArgument&) {
    throw InvalidArgument("expected scale, auto or a number, got " + excerpt(text));
  }
}

BiasForm to_bias(const std::string& text) {
  return text == "penalized" ? BiasForm::penalised : named<BiasForm>(text);
}

// Items such as "cat:2" or "cat=2" between commas. A label may hold either sign, since the last one counts.
void add_class_weights(TrainOptions& options, const std::string& text) {
  for (const std::string& item : split(text, ',')) {
    if (const std::size_t sign = item.find_last_of(":="); sign != std::string::npos) {
      options.class_weights.push_back(
          {trimmed(item.substr(0, sign)), to_number(trimmed(item.substr(sign + 1)))});
    } else if (item == "balanced") {
      options.balanced = true;
    } else {
      throw InvalidArgument("expected balanced or LABEL:WEIGHT, got " + excerpt(item));
    }
  }
}

ModelType to_type(std::string text) {
  std::replace(text.begin(), text.end(), '_', '-');  // as LIBSVM spells them
  return named<ModelType>(text);
}

template <class Target, class Convert>
auto into(Target& target, Convert convert) {
  return [&target, convert](const std::string& text) { target = convert(text); };
}

}  // namespace

Option argument(std::string name, std::string help, std::string& target) {
  return {std::move(name), "", std::move(help), into(target, to_name)};
}

Option flag(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Option file_option(std::string names, std::string help, std::string& target) {
  return {std::move(names), "FILE", std::move(help), into(target, to_name)};
}

Option output_option(std::string help, std::string& target) {
  return file_option("-o,--output", std::move(help), target);
}

Option seed_option(std::uint64_t& seed) {
  return {"--seed", "N", fmt::format("Seed of every random choice (default {})", seed),
          into(seed, [](const std::string& text) {
            return to_count(text, std::numeric_limits<std::uint64_t>::max());
          })};
}

Option index_base_option(ReadOptions& reading) {
  return {
      "--index-base", "0|1",
      "Index of the first column (default: the model's; in training, 0 if DATA has a 0)",
      into(reading.index_base, [](const std::string& text) { return static_cast<int>(to_count(text, 1)); })};
}

Option c_option(double& c) {
  return {"-C", "NUMBER", "Price of slack, from 0 to inf (default 1)", into(c, to_number)};
}

Options resource_options(Resources& resources) {
  return {
      {"--device", "NAME", "auto (default), cpu, cuda, cuda:N or reference", into(resources.device, to_name)},
      {"--threads", "N", "Most threads to use (default: one for each core)", into(resources.threads, to_int)},
      {"--memory", "SIZE", "Memory for cached kernel values, such as 500M or 4G; megabytes if it has no unit",
       into(resources.memory_bytes, to_bytes)},
      {"--gpu-memory", "SIZE", "Most GPU memory to use (default: what is free)",
       into(resources.gpu_memory_bytes, to_bytes)}};
}

Options training_options(TrainOptions& options) {
  const auto to_rounds = [](const std::string& text) { return static_cast<std::int64_t>(to_count(text)); };
  return joined(
      {{{"--type", "NAME", "c-svc (default), nu-svc, epsilon-svr, nu-svr or one-class",
         into(options.type, to_type)},
        {"--nu", "NUMBER", "Share of rows that may violate the margin or tube (default 0.5)",
         into(options.nu, to_number)},
        {"--epsilon", "NUMBER", "Error that epsilon-svr ignores (default 0.1)",
         into(options.epsilon, to_number)},
        {"--kernel", "NAME", "rbf (default), linear, poly, sigmoid or precomputed",
         into(options.kernel, named<KernelType>)},
        {"--gamma", "VALUE", "scale (default), auto or a number", into(options.gamma, to_gamma)},
        {"--degree", "N", "Degree of poly (default 3)", into(options.degree, to_int)},
        {"--coef0", "NUMBER", "Constant term of poly and sigmoid (default 0)",
         into(options.coef0, to_number)},
        {"--bias", "FORM", "free (default) or penalised", into(options.bias, to_bias)},
        {"--scale", "METHOD", "none (default), standard, unit or symmetric; kept in the model",
         into(options.scale, named<ScaleMethod>)},
        {"--class-weight", "LIST", "balanced, or factors on C such as cat:2,dog:0.5, or both",
         [&options](const std::string& text) { add_class_weights(options, text); }},
        flag("--probability", "Also fit what predict --probabilities needs", options.probability),
        {"--tol", "NUMBER", "Largest KKT violation (default 0.001)", into(options.tolerance, to_number)},
        {"--time-limit", "TIME", "Stop fitting after so many seconds, or 10m, or 2h",
         into(options.limits.seconds, to_seconds)},
        {"--max-rounds", "N", "Stop fitting after so many rounds", into(options.limits.rounds, to_rounds)},
        seed_option(options.seed)},
       resource_options(options.resources)});
}

Options joined(std::initializer_list<Options> lists) {
  Options all;
  for (const Options& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

void prepare(Resources& resources, ReadOptions& reading, Console& console) {
  TrainOptions options{.resources = resources};
  prepare(options, reading, console);
  resources.progress = reading.progress;
}

void prepare(TrainOptions& options, ReadOptions& reading, Console& console) {
  try {
    check_options(options);
  } catch (const InvalidArgument& error) {
    throw UsageError(error.what());
  }
  reading.threads = options.resources.threads;
  reading.labels_are_optional = options.type == ModelType::one_class;
  reading.progress = console.progress();
  reading.note = [&console](const std::string& message) { console.note(message); };
  options.resources.progress = [show = reading.progress](const Progress& progress) {
    stop_only_on_request();
    return show(progress);
  };
}

}  // namespace softmargin::cli
