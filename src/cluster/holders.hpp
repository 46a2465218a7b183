#pragma once

#include "cluster/dealing.hpp"
#include "cluster/ranks.hpp"
#include "data/peers.hpp"

namespace softmargin::cluster {

/// The ranks, as holders of the shares of one matrix.
class Holders final : public Peers {
 public:
  Holders(Ranks& all, std::size_t rows) : ranks(all), dealing{rows, all.size()} {}

  bool is_alone() const override { return false; }
  void sum(std::span<double> values) const override { ranks.reduce(values, Transport::Reduction::sum); }
  void maximum(std::span<double> values) const override {
    ranks.reduce(values, Transport::Reduction::maximum);
  }
  void unite(std::vector<std::size_t>& items) const override;
  Matrix take(const Matrix& share, std::span<const std::size_t> rows) const override;

  bool holds(std::size_t row) const { return dealing.holder(row) == ranks.rank(); }

  /// take(), for the leader alone. The others get no rows.
  Matrix take_to_leader(const Matrix& share, std::span<const std::size_t> rows) const;

  /// For the leader, a value for every row, from each rank's values for its own.
  template <class Value>
  std::vector<Value> gather_by_row(const std::vector<Value>& own) const {
    Message message;
    message.put_run(own.data(), own.size());
    std::vector<Reader> parts = ranks.gather(std::move(message));
    std::vector<Value> values(parts.empty() ? 0 : dealing.rows);
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] = parts[dealing.holder(row)].get<Value>();
    }
    return values;
  }

  /// Sends each of the leader's items to the holder of its `row`, which becomes a place in that share.
  template <class Item>
  std::vector<Item> scatter_by_row(std::span<const Item> items) const {
    std::vector<Message> messages;
    if (ranks.leads()) {
      std::vector<std::size_t> counts(ranks.size());
      for (const Item& item : items) {
        ++counts[dealing.holder(item.row)];
      }
      for (const std::size_t count : counts) {
        messages.emplace_back(count).bytes().reserve(count * sizeof(Item) + 2 * Transport::kUnitBytes);
      }
      for (Item item : items) {
        Message& message = messages[dealing.holder(item.row)];
        item.row = static_cast<decltype(item.row)>(dealing.place(item.row));
        message.put(item);
      }
    }
    return ranks.all_to_all(std::move(messages)).front().list<Item>();
  }

  Ranks& ranks;
  const Dealing dealing;

 private:
  Message own_among(const Matrix& share, std::span<const std::size_t> rows) const;
  Matrix joined(const Matrix& share, std::span<const std::size_t> rows, std::vector<Reader> parts) const;
};

}  // namespace softmargin::cluster
