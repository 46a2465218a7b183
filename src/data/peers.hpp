#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <softmargin/matrix.hpp>

namespace softmargin {

/// The processes that each hold a share of a matrix's rows. All make the same calls in the same order, and
/// all get the same results. This class itself stands for one process that holds every row.
class Peers {
 public:
  virtual ~Peers() = default;

  virtual bool is_alone() const { return true; }

  /// These replace each value by its sum, or its maximum, over all processes.
  virtual void sum(std::span<double> /*values*/) const {}
  virtual void maximum(std::span<double> /*values*/) const {}
  /// Replaces a rising list by the union of all.
  virtual void unite(std::vector<std::size_t>& /*items*/) const {}
  /// Rows of the whole matrix, of which `share` is the caller's part.
  virtual Matrix take(const Matrix& share, std::span<const std::size_t> rows) const {
    return share.take(rows);
  }

  std::size_t total(std::size_t count) const {
    auto value = static_cast<double>(count);
    sum({&value, 1});
    return static_cast<std::size_t>(value);
  }
  double largest(double value) const {
    maximum({&value, 1});
    return value;
  }

  /// Makes each range, which has `low`, `high` and `nonzeros`, that of all processes.
  template <class Range>
  void join_ranges(std::vector<Range>& ranges) const {
    if (is_alone()) {
      return;
    }
    std::vector<double> ends;
    std::vector<double> counts;
    for (const Range& range : ranges) {
      ends.insert(ends.end(), {-range.low, range.high});
      counts.push_back(static_cast<double>(range.nonzeros));
    }
    maximum(ends);
    sum(counts);
    for (std::size_t k = 0; k < ranges.size(); ++k) {
      ranges[k].low = -ends[2 * k];
      ranges[k].high = ends[2 * k + 1];
      ranges[k].nonzeros = static_cast<decltype(Range::nonzeros)>(counts[k]);
    }
  }

  /// Makes one member of each item its sum over all processes.
  template <class Item>
  void sum_member(std::vector<Item>& items, double Item::* member) const {
    if (is_alone()) {
      return;
    }
    std::vector<double> values(items.size());
    for (std::size_t k = 0; k < items.size(); ++k) {
      values[k] = items[k].*member;
    }
    sum(values);
    for (std::size_t k = 0; k < items.size(); ++k) {
      items[k].*member = values[k];
    }
  }
};

}  // namespace softmargin
