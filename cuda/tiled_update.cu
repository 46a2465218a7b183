#include <algorithm>
#include <type_traits>
#include <vector>

#include "cuda/column_cache.hpp"
#include "cuda/kernel_function.cuh"
#include "cuda/row_sums.cuh"
#include "cuda/update.hpp"

namespace softmargin::cuda {
namespace {

using solver::Move;

/// K, from an entry of a tile and the terms of its row and column (see DeviceRows).
template <class Product>
struct Epilogue {
  using Real = std::conditional_t<std::is_same_v<Product, double>, double, float>;

  explicit Epilogue(const Products& products)
      : function(products.rows),
        terms(products.distances ? nullptr : reinterpret_cast<const Product*>(products.rows.terms.get())),
        factor(static_cast<Product>(function.type == KernelType::rbf && !products.distances ? -2 : 1)) {}

  __device__ __forceinline__ Product term(Index row) const { return terms == nullptr ? 0 : terms[row]; }

  __device__ __forceinline__ Real value(bool rbf, Product entry, Product row_term,
                                        Product column_term) const {
    const auto total = static_cast<Real>(row_term + column_term + factor * entry);
    return rbf ? function.of_distance(greater<Real>(total, 0)) : function.of_product(total);
  }

  KernelFunction<Real> function;
  const Product* terms;
  Product factor;
};

/// Calls visit(the Epilogue of the products' type).
template <class Visit>
void with_epilogue(const Products& products, const Visit& visit) {
  if (products.rows.element == Element::int8) {
    visit(Epilogue<std::uint32_t>(products));
  } else if (products.rows.element == Element::float32) {
    visit(Epilogue<float>(products));
  } else {
    visit(Epilogue<double>(products));
  }
}

/// Turns a strip of products into kernel values in place, and clears its padding. A layer is a column.
template <class Product>
__global__ void finish_gram(Epilogue<Product> epilogue, RowList rows, const Index* columns, void* tile,
                            Index pitch) {
  using Real = typename Epilogue<Product>::Real;
  if (const std::int64_t i = thread_index(); i < pitch) {
    const std::int64_t at = std::int64_t{blockIdx.y} * pitch + i;
    static_cast<Real*>(tile)[at] =
        i < rows.count
            ? epilogue.value(epilogue.function.type == KernelType::rbf, static_cast<const Product*>(tile)[at],
                             epilogue.term(rows.rows[i]), epilogue.term(columns[blockIdx.y]))
            : 0;
  }
}

/// Columns of a tile, with their weights.
struct WeightedTile {
  const void* entries;
  Index pitch;
  const Move* moves;
  const Index* slots;  ///< each move's column of the tile; null if they are in order
  Index count;
};

// A thread to a row. It reads each entry once, and stores no kernel value.
template <class Product, bool kRbf>
__global__ void __launch_bounds__(kBlock)
    sum_tile(Epilogue<Product> epilogue, WeightedTile tile, const Index* rows, RowSums sums) {
  using Real = typename Epilogue<Product>::Real;
  __shared__ std::int64_t offsets[kChunk];
  __shared__ Real weights[kChunk];
  __shared__ Product terms[kChunk];
  const std::int64_t i = lesser<std::int64_t>(thread_index(), sums.count - 1);
  const Product* entries = static_cast<const Product*>(tile.entries) + i;
  const Product row_term = epilogue.term(rows[i]);

  double sum = 0;
  for (int first = static_cast<int>(blockIdx.y) * kChunk; first < tile.count; first += sums.layers * kChunk) {
    const int count = lesser(kChunk, tile.count - first);
    if (const int k = static_cast<int>(threadIdx.x); k < kChunk) {
      const int move = first + lesser(k, count - 1);  // copies of the last, which weigh nothing, fill up
      offsets[k] = std::int64_t{tile.slots == nullptr ? move : tile.slots[move]} * tile.pitch;
      weights[k] = k < count ? static_cast<Real>(tile.moves[move].delta) : 0;
      terms[k] = epilogue.term(tile.moves[move].row);
    }
    __syncthreads();
    // Loading a batch before using any of it keeps enough reads in flight to fill the memory bus.
    constexpr int kBatch = 8;
    Real part = 0;
    for (int k = 0; k < count; k += kBatch) {
      Product batch[kBatch];
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        batch[b] = entries[offsets[k + b]];
      }
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        part += weights[k + b] * epilogue.value(kRbf, batch[b], row_term, terms[k + b]);
      }
    }
    sum += part;
    __syncthreads();
  }
  if (thread_index() < sums.count) {
    sums.subtract(i, sum);
  }
}

class TiledUpdate final : public Update {
 public:
  TiledUpdate(const Products& products, const VariableArrays& variables)
      : products_(products), variables_(variables), pitch_(round_up(variables.size, kRowGranule)) {}

  std::int64_t apply(const Step& step, Scratch scratch) override {
    std::span<const Move> fresh = step.moves;
    if (!cache_tried_ && wants_cache(step)) {
      cache_tried_ = true;
      const auto size = static_cast<std::size_t>(pitch_);
      cache_ = ColumnCache(workspace(), size * product_bytes(products_.rows.element), size);
    }
    const Move* fresh_on_device = step.on_device;
    if (cache_.exists()) {
      apply_cached(step.moves, scratch);
      fresh = misses_;
      fresh_on_device = workspace().upload(scratch, fresh);
    }

    const RowList moved = upload_rows(workspace(), scratch, fresh);
    const Index most = std::min(products_.most_columns(scratch), kMostColumns);
    for (Index first = 0; first < moved.count;) {
      Scratch space = scratch;
      const Columns columns =
          products_.prepare(moved.part(first, cache_.exists() ? std::min(most, cache_.run()) : most), space);
      if (cache_.exists()) {
        std::byte* tile = cache_.column(cache_.next());
        products_.multiply(variables_.rows(), columns, tile, pitch_, space);
        for (Index k = first; k < first + columns.count; ++k) {
          cache_.add(key(fresh[static_cast<std::size_t>(k)]));
        }
        sum({tile, pitch_, fresh_on_device + first, nullptr, columns.count}, 0, variables_.size, space);
      } else {
        apply_in_tiles(columns, fresh_on_device + first, space);
      }
      first += columns.count;
    }
    return std::int64_t{variables_.size} * moved.count;
  }

 private:
  /// Wider tiles gather the rows less often, and have fewer of them.
  static constexpr Index kMostColumns = 1024;

  Workspace& workspace() const { return products_.workspace; }
  Index key(const Move& move) const { return products_.rows.encoding.key(move.row); }

  /// A step that moves no variable, as in prediction, will not see its columns again.
  bool wants_cache(const Step& step) const {
    const DeviceRows& rows = products_.rows;
    return !rows.is_gram() &&
           (rows.is_sparse() || rows.features >= workspace().device.tuning.cache_features) &&
           std::any_of(step.moves.begin(), step.moves.end(),
                       [](const Move& move) { return move.position != solver::kNone; });
  }

  /// Applies the moves whose columns are cached, and leaves the others in misses_.
  void apply_cached(std::span<const Move> moves, Scratch scratch) {
    hits_.clear();
    slots_.clear();
    misses_.clear();
    for (const Move& move : moves) {
      if (const Index slot = cache_.find(key(move)); slot == solver::kNone) {
        misses_.push_back(move);
      } else {
        hits_.push_back(move);
        slots_.push_back(slot);
      }
    }
    if (!hits_.empty()) {
      const WeightedTile tile{cache_.column(0), pitch_, workspace().upload<Move>(scratch, hits_),
                              workspace().upload<Index>(scratch, slots_), static_cast<Index>(hits_.size())};
      sum(tile, 0, variables_.size, scratch);
    }
  }

  /// With no cache, one tile serves each run of rows in turn.
  void apply_in_tiles(const Columns& columns, const Move* moves, Scratch scratch) const {
    const std::size_t row_bytes =
        static_cast<std::size_t>(columns.count) * product_bytes(products_.rows.element);
    const std::size_t partial_bytes = sizeof(double) * kMostColumns / kChunk;
    const std::size_t room =
        scratch.left() / (row_bytes + std::max(products_.bytes_per_row(), partial_bytes));
    const Index height =
        static_cast<Index>(std::clamp<std::size_t>(room, kRowGranule, static_cast<std::size_t>(pitch_))) /
        kRowGranule * kRowGranule;
    auto* tile = scratch.take<std::byte>(static_cast<std::size_t>(height) * row_bytes);
    for (Index first = 0; first < variables_.size;) {
      const RowList rows = variables_.rows().part(first, height);
      products_.multiply(rows, columns, tile, height, scratch);
      sum({tile, height, moves, nullptr, columns.count}, first, rows.count, scratch);
      first += rows.count;
    }
  }

  void sum(const WeightedTile& tile, Index first_row, Index rows, Scratch scratch) const {
    const RowSums sums(workspace(), scratch, variables_.residual + first_row, rows, rows,
                       (tile.count + kChunk - 1) / kChunk);
    with_epilogue(products_, [&]<class Product>(const Epilogue<Product>& epilogue) {
      launch(workspace().stream, {rows, sums.layers},
             epilogue.function.type == KernelType::rbf ? sum_tile<Product, true> : sum_tile<Product, false>,
             epilogue, tile, variables_.row + first_row, sums);
    });
    sums.finish(workspace().stream);
  }

  Products products_;
  VariableArrays variables_;
  Index pitch_;
  ColumnCache cache_;
  bool cache_tried_ = false;
  std::vector<Move> hits_;
  std::vector<Index> slots_;
  std::vector<Move> misses_;
};

}  // namespace

std::unique_ptr<Update> tiled_update(const Products& products, const VariableArrays& variables) {
  return std::make_unique<TiledUpdate>(products, variables);
}

void queue_tile(const Products& products, RowList rows, RowList others, Scratch scratch, std::byte* on_host) {
  Stream& stream = products.workspace.stream;
  const std::size_t stride = solver::tile_stride(static_cast<std::size_t>(rows.count));
  const auto pitch = static_cast<Index>(stride);
  const std::size_t column_size = stride * product_bytes(products.rows.element);
  const Index most = products.most_columns(scratch);
  for (Index first = 0; first < others.count;) {
    // The columns leave half of the scratch memory, and a strip of the tile takes up to a third.
    const auto room =
        static_cast<Index>(std::min<std::size_t>(scratch.left() / 3 / column_size, others.count));
    const RowList strip = others.part(first, std::clamp(room, 1, most));
    const std::size_t bytes = static_cast<std::size_t>(strip.count) * column_size;
    Scratch space = scratch;
    const Columns columns = products.prepare(strip, space);
    auto* tile = space.take<std::byte>(bytes);
    products.multiply(rows, columns, tile, pitch, space);
    with_epilogue(products, [&]<class Product>(const Epilogue<Product>& epilogue) {
      launch(stream, {pitch, strip.count}, finish_gram<Product>, epilogue, rows, strip.rows, tile, pitch);
    });
    stream.download(on_host + static_cast<std::size_t>(first) * column_size, tile, bytes);
    first += strip.count;
  }
}

}  // namespace softmargin::cuda
