#include "learn/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace softmargin::learn {
namespace {

// The cache's share of the memory that the rows leave: the rest is for the caller and for other programs.
constexpr double kCacheShare = 0.25;
// A cache this small fits anywhere, so small jobs need not ask the system.
constexpr double kSmallCacheBytes = 32 << 20;
// The rows themselves, a scaled copy and the back end's; then the variables and their narrowed copies.
constexpr double kBytesPerValue = 24;
constexpr double kBytesPerRow = 256;

}  // namespace

std::size_t memory_limit() {
  const auto physical =
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({physical, static_cast<std::size_t>(address_space.rlim_cur), cgroup_memory_limit()});
}

std::size_t cgroup_memory_limit(const std::string& root) {
  std::size_t least = std::numeric_limits<std::size_t>::max();
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is "number:controllers:path", and version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool unified = controllers.empty();
    if (!unified && !controllers.contains("memory")) {
      continue;
    }
    const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory");
    const char* file = unified ? "/memory.max" : "/memory.limit_in_bytes";
    // A container sees its own group at the top of the mount, whatever the path says.
    for (path += '/'; path.contains('/');) {
      path.resize(path.rfind('/'));
      if (std::size_t limit = 0; std::ifstream(mount + path + file) >> limit) {
        least = std::min(least, limit);
      }
    }
  }
  return least;
}

std::size_t default_cache_bytes(const Matrix& rows, std::size_t processes) {
  const auto count = static_cast<double>(rows.rows());
  if (count * count * sizeof(double) <= kSmallCacheBytes) {
    return static_cast<std::size_t>(kSmallCacheBytes);
  }
  const double needed = kBytesPerValue * static_cast<double>(rows.stored_values()) + kBytesPerRow * count;
  const double limit = static_cast<double>(memory_limit()) / static_cast<double>(processes);
  return static_cast<std::size_t>(std::max(kSmallCacheBytes, kCacheShare * (limit - needed)));
}

}  // namespace softmargin::learn
