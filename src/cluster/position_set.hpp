#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/variable.hpp"

namespace softmargin::cluster {

using solver::Index;

/// Some of the positions below a size, a bit for each, numbered in rising order.
class PositionSet {
 public:
  using Words = std::vector<std::uint64_t>;

  static Words words_of(std::span<const Index> positions, Index size) {
    Words words(size / kBits + 1);
    for (const Index position : positions) {
      words[position / kBits] |= bit(position);
    }
    return words;
  }

  explicit PositionSet(Words words) : words_(std::move(words)), before_(words_.size() + 1) {
    for (std::size_t k = 0; k < words_.size(); ++k) {
      before_[k + 1] = before_[k] + std::popcount(words_[k]);
    }
  }

  Index count() const { return before_.back(); }

  /// kNone if it is no member.
  Index number_of(Index position) const {
    const std::uint64_t word = words_[position / kBits];
    return (word & bit(position)) == 0
               ? solver::kNone
               : before_[position / kBits] + std::popcount(word & (bit(position) - 1));
  }

 private:
  static constexpr Index kBits = 64;

  static std::uint64_t bit(Index position) { return std::uint64_t{1} << (position % kBits); }

  Words words_;
  std::vector<Index> before_;  ///< the members before each word
};

}  // namespace softmargin::cluster
