#include "cluster/holders.hpp"

#include <algorithm>

#include "cluster/row_messages.hpp"

namespace softmargin::cluster {

void Holders::unite(std::vector<std::size_t>& items) const {
  for (Reader& part : ranks.all_gather(Message(items))) {
    std::vector<std::size_t> both;
    std::ranges::set_union(items, part.list<std::size_t>(), std::back_inserter(both));
    items = std::move(both);
  }
}

Matrix Holders::take(const Matrix& share, std::span<const std::size_t> rows) const {
  return joined(share, rows, ranks.all_gather(own_among(share, rows)));
}

Matrix Holders::take_to_leader(const Matrix& share, std::span<const std::size_t> rows) const {
  return joined(share, rows, ranks.gather(own_among(share, rows)));
}

Message Holders::own_among(const Matrix& share, std::span<const std::size_t> rows) const {
  Message message;
  RowForm::of(share).reserve(message, share,
                             std::ranges::count_if(rows, [&](std::size_t row) { return holds(row); }));
  for (const std::size_t row : rows) {
    if (holds(row)) {
      RowForm::of(share).put(message, share, dealing.place(row));
    }
  }
  return message;
}

Matrix Holders::joined(const Matrix& share, std::span<const std::size_t> rows,
                       std::vector<Reader> parts) const {
  return RowForm::of(share).get(parts.empty() ? 0 : rows.size(),
                                [&](std::size_t k) -> Reader& { return parts[dealing.holder(rows[k])]; });
}

}  // namespace softmargin::cluster
