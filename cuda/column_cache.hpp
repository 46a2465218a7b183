#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "cuda/workspace.hpp"

namespace softmargin::cuda {

/// Columns of products over all of one back end's variables, by Encoding::key(). The oldest leave first, so
/// new columns lie side by side and cuBLAS writes them in place.
class ColumnCache {
 public:
  ColumnCache() = default;
  /// Takes what can be spared for up to `columns` columns, which may be nothing.
  ColumnCache(Workspace& workspace, std::size_t column_bytes, std::size_t columns);

  bool exists() const { return block_ != nullptr; }
  std::byte* column(Index slot) const {
    return block_.get() + static_cast<std::size_t>(slot) * column_bytes_;
  }

  /// The slot of a row's column, or kNone.
  Index find(Index row) const;

  /// The slot that the next column gets, and how many follow it in a run, itself included.
  Index next() const { return next_; }
  Index run() const { return static_cast<Index>(row_in_slot_.size()) - next_; }
  /// Records that slot next() holds a row's column.
  void add(Index row);

 private:
  DeviceArray<std::byte> block_;
  std::size_t column_bytes_ = 0;
  std::vector<Index> row_in_slot_;
  std::unordered_map<Index, Index> slot_of_row_;
  Index next_ = 0;
};

}  // namespace softmargin::cuda
