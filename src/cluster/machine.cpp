#include "cluster/machine.hpp"

#include <sched.h>

#include "data/parallel.hpp"

namespace softmargin::cluster {

Seat find_seat(Ranks& ranks) {
  struct Place {
    int machine;
    cpu_set_t cores;
  };
  Place own{ranks.machine(), {}};
  sched_getaffinity(0, sizeof(own.cores), &own.cores);

  Seat seat{.neighbours = 0};
  std::size_t sharers = 0;
  const std::vector<Place> places = ranks.collect(own);
  for (std::size_t rank = 0; rank < places.size(); ++rank) {
    if (places[rank].machine == own.machine) {
      ++seat.neighbours;
      seat.turn += rank < ranks.rank() ? 1 : 0;
      sharers += CPU_EQUAL(&places[rank].cores, &own.cores) ? 1 : 0;
    }
  }
  seat.threads = static_cast<int>(std::max<std::size_t>(1, thread_count() / sharers));
  return seat;
}

}  // namespace softmargin::cluster
