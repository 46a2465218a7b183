#pragma once

#include <cstddef>

#include "solver/hash.hpp"

namespace softmargin::cluster {

/// Which rank holds which row. Each run of as many rows as there are ranks is dealt one to a rank, starting
/// with a rank picked by a hash. So every share is an even sample, whether the file is sorted or periodic.
struct Dealing {
  std::size_t rows = 0;
  std::size_t ranks = 1;

  std::size_t holder(std::size_t row) const { return (row + turn(place(row))) % ranks; }
  /// Within the holder's share.
  std::size_t place(std::size_t row) const { return row / ranks; }
  std::size_t row(std::size_t rank, std::size_t place) const {
    return place * ranks + (rank + ranks - turn(place)) % ranks;
  }
  /// How many of the rows before `end` a rank holds.
  std::size_t held(std::size_t rank, std::size_t end) const {
    return place(end) + (row(rank, place(end)) < end ? 1 : 0);
  }

 private:
  std::size_t turn(std::size_t place) const { return solver::hash(place) % ranks; }
};

}  // namespace softmargin::cluster
