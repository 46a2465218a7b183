#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <softmargin/validate.hpp>

#include "cli/options.hpp"

namespace softmargin::cli {
namespace {

std::string validation_text(const Validation& validation) {
  // Rounding far below a check's tolerance would only make an exact 0 hard to see.
  const auto shown = [](double value) {
    return fmt::format("{:.9g}", std::abs(value) < 1e-10 ? 0.0 : value);
  };
  std::string text;
  std::string heading;
  for (const Check& check : validation.checks) {
    if (const std::string next = check.table + " on " + check.device; next != heading) {
      heading = next;
      text += fmt::format("{:<54}{:>15}{:>15}\n", heading, "expected", "computed");
    }
    text += fmt::format("  {:<52}{:>15}{:>15}  {}\n", check.setting + ": " + check.quantity,
                        shown(check.expected), shown(check.computed), check.passed() ? "ok" : "MISMATCH");
  }
  text += '\n';
  for (const std::string& skipped : validation.skipped) {
    text += fmt::format("skipped {}\n", skipped);
  }
  const auto failed = std::count_if(validation.checks.begin(), validation.checks.end(),
                                    [](const Check& check) { return !check.passed(); });
  return text + (failed == 0 ? fmt::format("all {} checks passed\n", validation.checks.size())
                             : fmt::format("{} of {} checks FAILED\n", failed, validation.checks.size()));
}

Json validation_json(const Validation& validation) {
  Json::Array checks;
  for (const Check& check : validation.checks) {
    checks.emplace_back(Json::Object{{"device", check.device},
                                     {"table", check.table},
                                     {"setting", check.setting},
                                     {"quantity", check.quantity},
                                     {"expected", check.expected},
                                     {"computed", check.computed},
                                     {"tolerance", check.tolerance},
                                     {"passed", check.passed()}});
  }
  return Json::Object{
      {"passed", validation.passed()}, {"checks", checks}, {"skipped", Json::array_of(validation.skipped)}};
}

class Validate : public Command {
 public:
  Options options() override {
    Option data = file_option(
        "--data", "A folder with heart_scale, svmguide1(.t) and ijcnn1(.t), whose figures to check too",
        folder_);
    data.value_name = "FOLDER";
    return joined({{data}, resource_options(resources_)});
  }

  ExitStatus run(Console& console) override {
    ReadOptions unused;
    prepare(resources_, unused, console);
    const Validation validation = validate({folder_, resources_});
    console.report(validation_json(validation), validation_text(validation));
    return validation.passed() ? ExitStatus::done : ExitStatus::failure;
  }

 private:
  std::string folder_;
  Resources resources_;
};

}  // namespace

std::unique_ptr<Command> validate_command() {
  return std::make_unique<Validate>();
}

}  // namespace softmargin::cli
