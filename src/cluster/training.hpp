#pragma once

#include <softmargin/files.hpp>
#include <softmargin/train.hpp>

#include "cluster/ranks.hpp"
#include "io/json.hpp"

namespace softmargin::cluster {

/// Throws InvalidArgument, naming the option, for what ranks cannot do together.
void check_options(const TrainOptions& options, const ReadOptions& reading);

struct JointFit {
  Fit fit;
  double read_seconds = 0;
  Json::Object report;  ///< the ranks, their work and their traffic
};

/// All ranks call this, to read a file and train one model together. Only the leader gets the result, and
/// only its limits and checkpoint count. Before the fit, `inspect` sees the leader's share, without labels.
std::optional<JointFit> train(Ranks& ranks, const std::filesystem::path& path, ReadOptions reading,
                              TrainOptions options, const std::function<void(const Dataset&)>& inspect);

}  // namespace softmargin::cluster
