#include "data/fingerprint.hpp"

#include <xxhash.h>

#include <array>
#include <bit>

#include "data/mix.hpp"
#include "data/parallel.hpp"

namespace softmargin {
namespace {

constexpr std::size_t kRowsPerHash = 512;

std::uint64_t key_of(std::size_t column) {
  return mix_bits(kMixStep * (column + 1)) | 1U;
}

std::uint64_t bits_of(double value) {
  return std::bit_cast<std::uint64_t>(value + 0.0);  // -0 becomes 0
}

// The sum, over a row, of the folded 128-bit product of each value and its column's key. Zeros add nothing,
// so dense rows need no branch to agree with sparse ones.
template <class Key>
std::uint64_t row_digest(const Matrix& matrix, std::size_t row, const Key& key) {
  std::uint64_t sum = 0;
  matrix.for_each_value(row, [&](std::size_t column, double value) {
    const __uint128_t product = static_cast<__uint128_t>(bits_of(value)) * key(column);
    sum += static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  });
  return sum;
}

/// Returns use(a function from a row to its digest).
template <class Use>
auto with_digests(const Matrix& matrix, const Use& use) {
  if (matrix.is_sparse() || matrix.rows() == 0) {
    return use([&](std::size_t row) {
      return row_digest(matrix, row, [](std::size_t column) { return key_of(column); });
    });
  }
  std::vector<std::uint64_t> keys(matrix.columns());
  for (std::size_t column = 0; column < keys.size(); ++column) {
    keys[column] = key_of(column);
  }
  return use([&, table = keys.data()](std::size_t row) {
    return row_digest(matrix, row, [table](std::size_t column) { return table[column]; });
  });
}

template <class Digest>
std::uint64_t hash_all(const Dataset& data, const Digest& digest_of) {
  std::vector<std::uint64_t> hashes(blocks_of(data.rows(), kRowsPerHash));
  const std::size_t cost = data.features().stored_values() / std::max<std::size_t>(1, hashes.size());
  for_each_block(hashes.size(), block_for(cost), [&](std::size_t first, std::size_t last) {
    std::array<std::uint64_t, 2 * kRowsPerHash> digests{};
    for (std::size_t block = first; block < last; ++block) {
      const std::size_t end = std::min(data.rows(), (block + 1) * kRowsPerHash);
      std::size_t count = 0;
      for (std::size_t row = block * kRowsPerHash; row < end; ++row) {
        digests[count++] = digest_of(row);
        digests[count++] = bits_of(data.labels().values[row]);
      }
      hashes[block] = XXH3_64bits(digests.data(), count * sizeof(std::uint64_t));
    }
  });
  for (const std::string& word : data.labels().words) {
    hashes.push_back(XXH3_64bits(word.data(), word.size()));
  }
  if (!data.weights().empty()) {
    hashes.push_back(XXH3_64bits(data.weights().data(), data.weights().size_bytes()));
  }
  return XXH3_64bits(hashes.data(), hashes.size() * sizeof(std::uint64_t));
}

}  // namespace

std::uint64_t fingerprint(const Dataset& data) {
  return with_digests(data.features(), [&](const auto& digest_of) { return hash_all(data, digest_of); });
}

std::uint64_t fingerprint(const Dataset& data, std::span<const std::uint64_t> digests) {
  return hash_all(data, [&](std::size_t row) { return digests[row]; });
}

std::vector<std::uint64_t> row_digests(const Matrix& features) {
  return with_digests(features, [&](const auto& digest_of) {
    std::vector<std::uint64_t> digests(features.rows());
    for (std::size_t row = 0; row < digests.size(); ++row) {
      digests[row] = digest_of(row);
    }
    return digests;
  });
}

}  // namespace softmargin
