#include "solver/spatial_order.hpp"

#include <algorithm>
#include <bitset>
#include <mutex>
#include <numeric>

#include "data/parallel.hpp"

namespace softmargin::solver {
namespace {

constexpr std::size_t kLeafRows = 48;        // a little under a panel: finer order costs more than it saves
constexpr std::size_t kProbeRows = 64;       // the most that decide a split
constexpr std::size_t kParallelRows = 8192;  // smaller subtrees stay on one thread
constexpr int kMostDepth = 200;              // bounds the stack when values fall off geometrically

/// The features along which a subtree is walked backwards, modulo the size of the set.
using Reversed = std::bitset<128>;

class TreeSorter {
 public:
  explicit TreeSorter(const Encoding& encoding, std::vector<Branch>* tree = nullptr)
      : tree_(tree),
        features_(encoding.features()),
        points_(features_ * encoding.rows()),
        order_(encoding.rows()),
        scratch_(encoding.rows()) {
    for_each_block(order_.size(), block_for(features_), [&](std::size_t first, std::size_t last) {
      std::vector<double> values(features_);
      for (std::size_t row = first; row < last; ++row) {
        encoding.read(static_cast<Index>(row), values.data());
        std::copy(values.begin(), values.end(), &points_[row * features_]);
        order_[row] = static_cast<Index>(row);
      }
    });
    sort(0, order_.size(), {}, 0);
  }

  std::span<const Index> order() const { return order_; }

 private:
  struct Split {
    std::size_t feature = 0;
    float value = 0;
  };

  /// At the mean of the widest feature. A median would cut through the equal values of a one-hot feature.
  Split choose_split(std::size_t first, std::size_t last, std::size_t stride) const {
    thread_local std::vector<float> box;
    box.resize(2 * features_);
    float* __restrict low = box.data();
    float* __restrict high = low + features_;
    std::copy_n(point(first), features_, low);
    std::copy_n(point(first), features_, high);
    for (std::size_t at = first; at < last; at += stride) {
      const float* values = point(at);
      for (std::size_t f = 0; f < features_; ++f) {
        low[f] = std::min(low[f], values[f]);
        high[f] = std::max(high[f], values[f]);
      }
    }
    std::size_t widest = 0;
    for (std::size_t f = 1; f < features_; ++f) {
      widest = high[f] - low[f] > high[widest] - low[widest] ? f : widest;
    }
    double sum = 0;
    for (std::size_t at = first; at < last; at += stride) {
      sum += point(at)[widest];
    }
    return {widest, static_cast<float>(sum / static_cast<double>(blocks_of(last - first, stride)))};
  }

  /// A stable partition without branches. Returns where the second part starts.
  std::size_t partition(std::size_t first, std::size_t last, const Split& split, bool backwards) {
    const float* values = &points_[split.feature];
    std::size_t kept = first;
    std::size_t deferred = first;
    for (std::size_t at = first; at < last; ++at) {
      const Index row = order_[at];
      const auto later = static_cast<std::size_t>((values[row * features_] > split.value) != backwards);
      order_[kept] = row;
      scratch_[deferred] = row;
      kept += 1 - later;
      deferred += later;
    }
    std::copy(scratch_.data() + first, scratch_.data() + deferred, order_.data() + kept);
    return kept;
  }

  /// Returns the subtree as one of Branch::sides.
  Index sort(std::size_t first, std::size_t last, Reversed reversed, int depth) {
    if (last - first <= kLeafRows || depth == kMostDepth) {
      return ~static_cast<Index>(first);
    }
    // If the probed rows are all equal, the others still may not be.
    for (const std::size_t stride : {std::max<std::size_t>(4, (last - first) / kProbeRows), std::size_t{1}}) {
      const Split split = choose_split(first, last, stride);
      const std::size_t bit = split.feature % reversed.size();
      const std::size_t middle = partition(first, last, split, reversed[bit]);
      if (middle == first || middle == last) {
        continue;
      }
      // The second half is walked back along the other features, so that it starts near the first's end.
      Branch branch{static_cast<Index>(split.feature), split.value};
      const auto sort_half = [&](std::size_t half) {
        branch.sides[reversed[bit] ? 1 - half : half] =
            half == 0 ? sort(first, middle, reversed, depth + 1)
                      : sort(middle, last, (~reversed).flip(bit), depth + 1);
      };
      if (last - first >= kParallelRows) {
        run_tasks(2, sort_half);
      } else {
        sort_half(0);
        sort_half(1);
      }
      return keep(branch);
    }
    return ~static_cast<Index>(first);
  }

  Index keep(const Branch& branch) {
    if (tree_ == nullptr) {
      return kNone;
    }
    const std::scoped_lock lock(tree_mutex_);
    tree_->push_back(branch);
    return static_cast<Index>(tree_->size() - 1);
  }

  const float* point(std::size_t at) const { return &points_[order_[at] * features_]; }

  std::vector<Branch>* tree_;
  std::mutex tree_mutex_;
  std::size_t features_;
  Buffer<float> points_;  // [rows][features]
  Buffer<Index> order_;
  Buffer<Index> scratch_;
};

}  // namespace

std::vector<Index> rank_along_tree(const Encoding& encoding) {
  const TreeSorter sorter(encoding);
  auto rank = large_vector<Index>(encoding.rows());
  for_each_block(rank.size(), block_for(4), [&](std::size_t first, std::size_t last) {
    for (std::size_t place = first; place < last; ++place) {
      rank[sorter.order()[place]] = static_cast<Index>(place);
    }
  });
  return rank;
}

std::vector<Branch> grow_tree(const Encoding& encoding) {
  std::vector<Branch> tree;
  const TreeSorter sorter(encoding, &tree);
  return tree;
}

std::vector<Index> find_leaves(const Encoding& encoding, std::span<const Branch> tree) {
  std::vector<Index> leaves(encoding.rows());
  for_each_block(
      leaves.size(), block_for(encoding.features() + 64), [&](std::size_t first, std::size_t last) {
        std::vector<double> values(encoding.features());
        for (std::size_t row = first; row < last; ++row) {
          encoding.read(static_cast<Index>(row), values.data());
          auto at = static_cast<Index>(tree.size()) - 1;
          while (at >= 0) {
            at = tree[at].sides[static_cast<float>(values[tree[at].feature]) > tree[at].value ? 1 : 0];
          }
          leaves[row] = ~at;
        }
      });
  return leaves;
}

std::vector<Index> rank_by_leaf(std::vector<Index> leaves) {
  std::vector<Index> next(leaves.size() + 1);
  for (const Index leaf : leaves) {
    ++next[leaf + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (Index& place : leaves) {
    place = next[place]++;
  }
  return leaves;
}

std::vector<Index> arrange(const Encoding& encoding, std::span<const Index> rows) {
  const std::span<const Index> rank = encoding.spatial_rank();
  auto order = large_vector<Index>(rows.size());
  std::ranges::iota(order, 0);
  if (rank.empty()) {
    return order;
  }
  constexpr std::size_t kSortedShare = 32;  // a smaller share of the matrix is sorted faster than counted
  if (rows.size() * kSortedShare < rank.size()) {
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return rank[rows[a]] < rank[rows[b]]; });
    return order;
  }
  auto start = large_vector<Index>(rank.size() + 1);
  if (std::ranges::adjacent_find(rows, std::greater_equal<>()) == rows.end()) {  // one item to a rank at most
    for_each_block(rows.size(), block_for(4), [&](std::size_t first, std::size_t last) {
      for (std::size_t item = first; item < last; ++item) {
        start[rank[rows[item]]] = static_cast<Index>(item + 1);
      }
    });
    std::erase(start, 0);
    std::ranges::transform(start, order.begin(), [](Index number) { return number - 1; });
    return order;
  }
  for (const Index row : rows) {
    ++start[rank[row] + 1];
  }
  std::partial_sum(start.begin(), start.end(), start.begin());
  for (std::size_t item = 0; item < rows.size(); ++item) {
    order[start[rank[rows[item]]]++] = static_cast<Index>(item);
  }
  return order;
}

}  // namespace softmargin::solver
