#pragma once

#include <softmargin/explain.hpp>
#include <softmargin/tune.hpp>

#include "io/json.hpp"

// The fields of options and results, under the names that files, --json and Python share. Model files and
// checkpoints hold the first three, so their keys can be added to but never changed.

namespace softmargin {

/// Without the limits and resources.
Json::Object describe(const TrainOptions& options);
Json::Object describe(const Work& work);
/// Without the times and why the device was chosen, so that the same fit gives the same file.
Json::Object describe(const Summary& summary);

/// Without the classes and the rows, which each front counts and names in its own way.
Json::Object describe(const Report& report);
Json::Object describe(const GridPoint& point);
/// Words, or numbers that are whole where they can be.
Json::Array describe(const Labels& classes);

}  // namespace softmargin
