#pragma once

#include <cstdint>

#include <softmargin/dataset.hpp>

namespace softmargin {

/// A hash of the labels, the nonzero features and any weights, in row order. It does not depend on the
/// storage or the threads. Model files hold it, so its definition must not change.
std::uint64_t fingerprint(const Dataset& data);

/// The same from a digest of each row's features, which stands in for them.
std::uint64_t fingerprint(const Dataset& data, std::span<const std::uint64_t> digests);
std::vector<std::uint64_t> row_digests(const Matrix& features);

}  // namespace softmargin
