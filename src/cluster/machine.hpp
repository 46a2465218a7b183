#pragma once

#include "cluster/ranks.hpp"

namespace softmargin::cluster {

/// How a rank stands among those on its machine.
struct Seat {
  std::size_t neighbours = 1;  ///< itself included
  std::size_t turn = 0;        ///< how many of them come before it
  int threads = 1;             ///< its cores, divided among the ranks that may use them
};

Seat find_seat(Ranks& ranks);

}  // namespace softmargin::cluster
