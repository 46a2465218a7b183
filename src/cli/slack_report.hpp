#pragma once

#include <string>
#include <vector>

#include <softmargin/explain.hpp>

#include "io/json.hpp"

namespace softmargin::cli {

/// What explain and sweep both print. `labels` are those of the rows that the report is about.
Json::Object report_json(const Report& report, const Labels& labels, const Labels& classes,
                         const std::vector<std::string>& ids = {});

/// The names of the report's negative and positive class; none if the model has no other pair.
std::vector<std::string> pair_names(const Report& report, const Labels& classes);
/// The same as the start of a line of CSV, or of its header if there is no report.
std::string pair_cells(const Report* report, const Labels& classes);
/// The same as the start of a message.
std::string pair_prefix(const Report& report, const Labels& classes);

/// The bias or, if it is not unique, its interval.
std::string bias_text(const Report& report, int digits = 6);

}  // namespace softmargin::cli
