#pragma once

#include <cstddef>
#include <string>

#include <softmargin/matrix.hpp>

namespace softmargin::learn {

/// The tightest memory limit on this process's control groups (version 1 or 2) and their ancestors, or the
/// largest number if there is none. `root` is put before /proc and /sys.
std::size_t cgroup_memory_limit(const std::string& root = "");

/// The least of the physical memory and the limits on this process.
std::size_t memory_limit();

/// A share of the memory that the process may use, less what these rows need. It does not follow what
/// happens to be free, because the size of the cache can change the last bits of a result.
/// `processes` is how many share the machine, each with as many rows.
std::size_t default_cache_bytes(const Matrix& rows, std::size_t processes = 1);

}  // namespace softmargin::learn
