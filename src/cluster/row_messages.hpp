#pragma once

#include <functional>

#include <softmargin/matrix.hpp>

#include "cluster/message.hpp"

namespace softmargin::cluster {

/// How all ranks hold their rows, and send them.
struct RowForm {
  std::size_t columns = 0;
  bool is_sparse = false;

  static RowForm of(const Matrix& rows) { return {rows.columns(), rows.is_sparse()}; }

  /// Makes room for `count` typical rows more, since a long message is slow to grow.
  void reserve(Message& message, const Matrix& rows, std::size_t count) const;
  /// Takes a row of any form, and adds `shift` to its columns.
  void put(Message& message, const Matrix& rows, std::size_t row, std::size_t shift = 0) const;
  /// Row k is the next that source(k) has.
  Matrix get(std::size_t count, const std::function<Reader&(std::size_t)>& source) const;
};

}  // namespace softmargin::cluster
