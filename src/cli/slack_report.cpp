#include "cli/slack_report.hpp"

#include <fmt/format.h>

#include "cli/formatting.hpp"
#include "io/describe.hpp"
#include "io/text.hpp"

namespace softmargin::cli {

Json::Object report_json(const Report& report, const Labels& labels, const Labels& classes,
                         const std::vector<std::string>& ids) {
  Json::Array most_slack;
  for (const RowReport& row : report.most_slack) {
    Json::Object item{
        {"row", row.row + 1}, {"label", labels.text(row.row)},     {"f", row.decision_value},
        {"slack", row.slack}, {"regime", regime_name(row.regime)}, {"multiplier", row.multiplier}};
    if (!ids.empty()) {
      item.emplace_back("id", ids[row.row]);
    }
    most_slack.emplace_back(std::move(item));
  }
  Json::Object members{{"negative", classes.text(report.negative)},
                       {"positive", classes.text(report.positive)}};
  append(members, describe(report));
  members.emplace_back("most_slack", std::move(most_slack));
  return members;
}

std::vector<std::string> pair_names(const Report& report, const Labels& classes) {
  return classes.size() > 2 ? std::vector{classes.text(report.negative), classes.text(report.positive)}
                            : std::vector<std::string>();
}

std::string pair_cells(const Report* report, const Labels& classes) {
  if (report == nullptr) {
    return classes.size() > 2 ? "negative,positive," : "";
  }
  std::string text;
  for (const std::string& name : pair_names(*report, classes)) {
    text += csv_field(name) + ',';
  }
  return text;
}

std::string pair_prefix(const Report& report, const Labels& classes) {
  const auto names = pair_names(report, classes);
  return names.empty() ? "" : fmt::format("classes {} and {}: ", names[0], names[1]);
}

std::string bias_text(const Report& report, int digits) {
  const std::string low = number_text(report.bias_low, digits, "");
  const std::string high = number_text(report.bias_high, digits, "");
  return low == high ? number_text(report.bias, digits, "") : fmt::format("[{}, {}]", low, high);
}

}  // namespace softmargin::cli
