#include <cstring>
#include <numeric>

#include "cpu/kernel_rows.hpp"

namespace softmargin::cpu {
namespace {

/// Rows on a grid, four bytes to a lane. Processors multiply unsigned by signed bytes, so a column holds
/// z - 128, and <x, z> = <x, z - 128> + 128 sum(x). Terms wrap modulo 2^32; their total fits.
class ByteLayout {
 public:
  static constexpr std::size_t kRows = kPanelRows;

  struct Columns {
    std::size_t count;
    Buffer<std::int32_t> values;  // [count][quads]
    std::vector<std::int32_t> terms;
  };

  ByteLayout(const Context& context, std::span<const Index> rows)
      : context_(context),
        grid_(*context.encoding.grid()),
        argument_(context.encoding.kernel()),
        quads_(blocks_of(context.encoding.features(), 4)),
        values_(blocks_of(rows.size(), kRows) * kRows * quads_),
        terms_(blocks_of(rows.size(), kRows) * kRows) {
    for_each_block(
        terms_.size(), kRows * block_for(4 * kRows * quads_), [&](std::size_t first, std::size_t last) {
          for (std::size_t at = first; at < last; ++at) {
            const std::uint8_t* row = bytes(rows[std::min(at, rows.size() - 1)]);
            std::int32_t* place = &values_[at / kRows * kRows * quads_ + at % kRows];
            for (std::size_t quad = 0, count = quads_; quad < count; ++quad) {
              std::memcpy(place + quad * kRows, row + 4 * quad, 4);
            }
            const auto sum = std::accumulate(row, row + grid_.stride, std::uint32_t{0});
            terms_[at] = static_cast<std::int32_t>(argument_.rbf ? 256 * sum - norm(row) : 128 * sum);
          }
        });
  }

  Columns columns(std::span<const Move> moves, double /*negligible*/) const {
    const std::size_t padded = moves.size() + kColumnPadding;
    Columns columns{moves.size(), Buffer<std::int32_t>(padded * quads_), std::vector<std::int32_t>(padded)};
    // The padding is z = 0. It weighs nothing, but its kernel value must be finite, as only a true row's is.
    std::memset(&columns.values[moves.size() * quads_], 0x80, 4 * kColumnPadding * quads_);
    for_each_block(moves.size(), block_for(2 * quads_), [&](std::size_t first, std::size_t last) {
      for (std::size_t k = first; k < last; ++k) {
        const std::uint8_t* row = bytes(moves[k].row);
        std::transform(row, row + 4 * quads_, reinterpret_cast<std::uint8_t*>(&columns.values[k * quads_]),
                       [](std::uint8_t value) { return static_cast<std::uint8_t>(value ^ 0x80U); });
        columns.terms[k] = argument_.rbf ? -static_cast<std::int32_t>(norm(row)) : 0;
      }
    });
    return columns;
  }

  std::size_t panel_cost(std::size_t columns) const { return columns * (quads_ + 12); }

  std::size_t run(std::size_t panel, const Columns& columns, const Output<float>& out) const {
    const double unit = argument_.scale * grid_.step;
    const int shift = argument_.rbf ? 1 : 0;  // an RBF's bracket is -|x - z|^2, twice its argument's
    context_.products.bytes(
        {quads_, &values_[panel * kRows * quads_], &terms_[panel * kRows], columns.count,
         columns.values.data(), columns.terms.data(), shift, static_cast<float>(unit * unit / (1 + shift)),
         static_cast<float>(argument_.offset)},
        out);
    return columns.count;
  }

 private:
  const std::uint8_t* bytes(Index row) const { return &grid_.bytes[row * grid_.stride]; }

  std::uint32_t norm(const std::uint8_t* row) const {
    std::int32_t sum = 0;
    for (std::size_t f = 0; f < grid_.stride; ++f) {
      sum += std::int16_t{row[f]} * std::int16_t{row[f]};
    }
    return static_cast<std::uint32_t>(sum);
  }

  const Context& context_;
  const solver::GridRows& grid_;
  Argument argument_;
  std::size_t quads_;
  Buffer<std::int32_t> values_;  // [panels][quads][kRows]
  Buffer<std::int32_t> terms_;
};

}  // namespace

std::unique_ptr<KernelRows<float>> make_byte_rows(const Context& context, std::span<const Index> rows) {
  return std::make_unique<PanelRows<float, ByteLayout>>(context, rows);
}

}  // namespace softmargin::cpu
