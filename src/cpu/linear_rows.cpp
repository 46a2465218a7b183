#include "cpu/kernel_rows.hpp"
#include "solver/row_algebra.hpp"

namespace softmargin::cpu {
namespace {

/// The linear kernel: the moves fold into one vector, so an update reads each row once and copies none.
class LinearRows final : public RowProduct {
 public:
  LinearRows(const Encoding& encoding, std::span<const Index> rows)
      : encoding_(encoding), rows_(rows.begin(), rows.end()) {}

  std::int64_t subtract(std::span<const Move> moves, double /*negligible*/, Residuals residuals) override {
    solver::subtract_dots(encoding_, rows_, solver::combine_rows(encoding_, moves), residuals.values);
    residuals.mark(0, rows_.size());
    return static_cast<std::int64_t>(rows_.size() + moves.size());
  }

 private:
  const Encoding& encoding_;
  std::vector<Index> rows_;
};

}  // namespace

std::unique_ptr<RowProduct> make_linear_rows(const Context& context, std::span<const Index> rows) {
  return std::make_unique<LinearRows>(context.encoding, rows);
}

}  // namespace softmargin::cpu
