#pragma once

#include <optional>
#include <span>

#include "solver/encoding.hpp"

namespace softmargin::solver {

/// The rows as bytes, if every value lies on one grid of at most 256 points, to within the digits that a
/// text file prints. Pixels, counts and one-hot features do. `ranges` describes the uncentred features.
std::optional<GridRows> find_grid(const Encoding& encoding, std::span<const ColumnRange> ranges,
                                  const Peers& peers);

/// Writes the bytes of some rows. Returns the farthest that one of their values lies from its grid point.
double place_on_grid(const Encoding& encoding, GridRows& grid, Index first_row, Index last_row);

}  // namespace softmargin::solver
