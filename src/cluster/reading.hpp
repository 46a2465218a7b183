#pragma once

#include <softmargin/files.hpp>

#include "cluster/ranks.hpp"

namespace softmargin::cluster {

/// One rank's share of a data file, as Dealing assigns it.
struct DataShare {
  std::size_t all_rows = 0;
  Matrix rows;  ///< of the same width and form on every rank
  /// For the leader: every label and weight, and features of the right shape that hold no values.
  std::optional<Dataset> outline;
  std::uint64_t fingerprint = 0;  ///< of the whole, for the leader
};

/// Each rank reads a stretch of the file, and deals its rows out.
DataShare read_share(Ranks& ranks, const std::filesystem::path& path, const ReadOptions& options);

}  // namespace softmargin::cluster
