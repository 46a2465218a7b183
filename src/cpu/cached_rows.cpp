#include <unordered_map>

#include "cpu/kernel_rows.hpp"

namespace softmargin::cpu {
namespace {

/// Free variables move again and again, and with many features their columns are cheaper to read than to
/// compute. Nothing is evicted: the access is cyclic, so a full cache gains nothing from turning over.
template <class Real>
class CachedRows final : public RowProduct {
 public:
  CachedRows(const Encoding& encoding, std::unique_ptr<KernelRows<Real>> rows, std::size_t count,
             std::function<bool(const Move&)> recurs, std::size_t& spare_bytes)
      : encoding_(encoding),
        rows_(std::move(rows)),
        count_(count),
        recurs_(std::move(recurs)),
        spare_bytes_(spare_bytes) {}
  CachedRows(const CachedRows&) = delete;
  CachedRows& operator=(const CachedRows&) = delete;
  ~CachedRows() override { spare_bytes_ += held_bytes_; }

  std::int64_t subtract(std::span<const Move> moves, double negligible, Residuals residuals) override {
    const std::size_t stride = padded_rows(count_) + kPanelRows;
    const std::size_t column_bytes = stride * sizeof(Real);
    const std::size_t room = spare_bytes_ > held_bytes_ ? (spare_bytes_ - held_bytes_) / 2 / column_bytes : 0;
    std::vector<Move> admitted;
    std::vector<Move> uncached;
    std::vector<solver::WeightedColumn<Real>> terms;
    for (const Move& move : moves) {
      if (const auto found = columns_.find(encoding_.key(move.row)); found != columns_.end()) {
        terms.push_back({found->second, -move.delta});
      } else {
        (admitted.size() < room && recurs_(move) ? admitted : uncached).push_back(move);
      }
    }

    std::int64_t values = uncached.empty() ? 0 : rows_->subtract(uncached, negligible, residuals);
    if (!admitted.empty()) {
      Real* slab = slabs_.emplace_back(admitted.size() * stride).data();
      held_bytes_ += admitted.size() * column_bytes;
      spare_bytes_ -= admitted.size() * column_bytes;
      std::vector<Real*> places;
      for (const Move& move : admitted) {
        places.push_back(slab + places.size() * stride);
        columns_.emplace(encoding_.key(move.row), places.back());
        terms.push_back({places.back(), -move.delta});
      }
      rows_->store(admitted, places);
      values += static_cast<std::int64_t>(admitted.size() * count_);
    }
    add_stored(terms, count_, residuals.values);
    residuals.mark(0, count_);
    return values;
  }

 private:
  const Encoding& encoding_;
  std::unique_ptr<KernelRows<Real>> rows_;
  std::size_t count_;
  std::function<bool(const Move&)> recurs_;
  std::size_t& spare_bytes_;
  std::size_t held_bytes_ = 0;
  std::vector<Buffer<Real>> slabs_;
  std::unordered_map<Index, const Real*> columns_;  // by Encoding::key()
};

}  // namespace

template <class Real>
std::unique_ptr<RowProduct> make_cached_rows(const Encoding& encoding, std::unique_ptr<KernelRows<Real>> rows,
                                             std::size_t count, std::function<bool(const Move&)> recurs,
                                             std::size_t& spare_bytes) {
  return std::make_unique<CachedRows<Real>>(encoding, std::move(rows), count, std::move(recurs), spare_bytes);
}

template std::unique_ptr<RowProduct> make_cached_rows(const Encoding&, std::unique_ptr<KernelRows<float>>,
                                                      std::size_t, std::function<bool(const Move&)>,
                                                      std::size_t&);
template std::unique_ptr<RowProduct> make_cached_rows(const Encoding&, std::unique_ptr<KernelRows<double>>,
                                                      std::size_t, std::function<bool(const Move&)>,
                                                      std::size_t&);

}  // namespace softmargin::cpu
