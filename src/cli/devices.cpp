#include <fmt/format.h>

#include <softmargin/devices.hpp>

#include "cli/command.hpp"

namespace softmargin::cli {
namespace {

class Devices : public Command {
 public:
  Options options() override { return {}; }

  ExitStatus run(Console& console) override {
    Json::Array items;
    std::string text;
    for (const auto& [name, usable, detail] : list_devices()) {
      items.emplace_back(Json::Object{{"name", name}, {"usable", usable}, {"detail", detail}});
      text += fmt::format("{:<11}{:<12}{}\n", name, usable ? "usable" : "not usable", detail);
    }
    console.report(items, text);
    return ExitStatus::done;
  }
};

}  // namespace

std::unique_ptr<Command> devices_command() {
  return std::make_unique<Devices>();
}

}  // namespace softmargin::cli
