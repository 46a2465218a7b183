#pragma once

#include <vector>

#include "solver/encoding.hpp"

namespace softmargin::solver {

/// Each row's place among the leaves of a k-d tree, so that a run of places fits in a small box.
std::vector<Index> rank_along_tree(const Encoding& encoding);

/// A split of that tree, for rows that it was not grown on.
struct Branch {
  Index feature = 0;
  float value = 0;
  /// For rows up to the value, and above it: another branch, or ~(the first place of a leaf).
  Index sides[2] = {};
};

/// The root is the last.
std::vector<Branch> grow_tree(const Encoding& encoding);
/// For each row, the first place of the leaf that it falls in.
std::vector<Index> find_leaves(const Encoding& encoding, std::span<const Branch> tree);
/// Gives each row a place of its own, in the order of those leaves.
std::vector<Index> rank_by_leaf(std::vector<Index> leaves);

/// The order in which to hold items that lie on `rows`: spatial if the encoding has one, else as given.
std::vector<Index> arrange(const Encoding& encoding, std::span<const Index> rows);

}  // namespace softmargin::solver
