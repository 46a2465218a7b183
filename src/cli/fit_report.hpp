#pragma once

#include <string>

#include <softmargin/train.hpp>

#include "cli/command.hpp"

namespace softmargin::cli {

Json::Object fit_json(const Fit& fit, double read_seconds, double write_seconds);
std::string fit_text(const Fit& fit);

ExitStatus exit_status_of(Status status);

/// Writes the model, unless the path is empty, or an interrupted fit would replace an earlier file.
void save_model(const Fit& fit, const std::string& path, Console& console);

/// Warns if a model's training did not converge.
void warn_if_unfinished(const Model& model, Console& console);

/// Notes that a column of a table will swamp the others, unless the options scale them.
void note_unlike_scales(const Dataset& data, const TrainOptions& options, Console& console);

/// Notes that rows have features which the model was not trained on.
void note_extra_features(const Model& model, std::size_t columns, Console& console);

}  // namespace softmargin::cli
