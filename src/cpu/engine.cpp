#include "cpu/engine.hpp"

#include <cmath>
#include <numeric>

#include "cpu/backend.hpp"
#include "solver/kernel_tiles.hpp"

namespace softmargin::cpu {
namespace {

using solver::Arithmetic;

class CpuEngine final : public solver::Engine {
 public:
  CpuEngine(std::shared_ptr<const Encoding> rows, std::size_t cache_bytes)
      : Engine(std::move(rows)), context_{encoding(), best_products()}, cache_bytes_(cache_bytes) {
    if (encoding().kernel().type == KernelType::precomputed) {
      const Matrix::Storage& storage = encoding().source().storage();
      const auto* floats = std::get_if<std::span<const float>>(&storage);
      context_.gram = floats != nullptr
                          ? solver::KernelValues(floats->data())
                          : solver::KernelValues(std::get<std::span<const double>>(storage).data());
    }
  }

  /// Computes the lower triangle on `device`, and mirrors it. Returns whether it was allowed to finish.
  bool store_gram(Engine& device, const solver::Precision& precision, const ProgressCallback& progress) {
    const std::size_t count = encoding().rows();
    gram_.resize(count * count);
    std::vector<Index> rows(count);
    std::ranges::iota(rows, 0);
    constexpr std::size_t kStrip = solver::kTileSide / 2;
    for (std::size_t start = 0; start < count; start += kStrip) {
      if (progress && !progress({.phase = "preparing", .rows = static_cast<std::int64_t>(start)})) {
        return false;
      }
      const auto strip = std::span(rows).subspan(start, std::min(kStrip, count - start));
      const std::size_t stride = solver::tile_stride(strip.size());
      const auto copy = [&](std::size_t first, std::size_t columns, const auto* values) {
        constexpr std::size_t kBand = 16;  // one cache line of the mirror image
        for_each_block(columns, kBand, [&](std::size_t from, std::size_t to) {
          for (std::size_t k = from; k < to; ++k) {
            std::copy_n(values + k * stride, strip.size(), &gram_[(first + k) * count + start]);
          }
          for (std::size_t i = 0; i < strip.size() && first + from < start; ++i) {
            for (std::size_t k = from; k < to; ++k) {
              gram_[(start + i) * count + first + k] = static_cast<float>(values[k * stride + i]);
            }
          }
        });
      };
      for_each_kernel_tile(device, precision.arithmetic, strip, std::span(rows).first(start + strip.size()),
                           copy);
    }
    context_.gram = gram_.data();
    stored_precision_ = precision;
    return true;
  }

  std::vector<solver::Precision> precisions() const override {
    std::vector<solver::Precision> offered = {{Arithmetic::full, kernel_error(encoding(), Arithmetic::full)}};
    if (stored_precision_) {
      offered.insert(offered.begin(), *stored_precision_);
      return offered;
    }
    for (const Arithmetic arithmetic : {Arithmetic::differences, Arithmetic::expansion, Arithmetic::bytes}) {
      const double error = kernel_error(encoding(), arithmetic);
      // Boxed panels always take differences.
      if (std::isfinite(error) && !(encoding().is_local() && arithmetic == Arithmetic::expansion)) {
        std::erase_if(offered, [&](const solver::Precision& slower) {
          return slower.arithmetic != Arithmetic::full && slower.kernel_error >= error;
        });
        offered.insert(offered.begin(), {arithmetic, error});
      }
    }
    return offered;
  }

  std::unique_ptr<solver::Backend> start(std::vector<solver::Variable> variables, int groups,
                                         Arithmetic arithmetic) override {
    return make_backend(context_, std::move(variables), groups, arithmetic, cache_bytes_);
  }

 private:
  Context context_;
  std::size_t cache_bytes_;
  Buffer<float> gram_;
  std::optional<solver::Precision> stored_precision_;
};

}  // namespace

std::unique_ptr<solver::Engine> load(std::shared_ptr<const Encoding> encoding, std::size_t cache_bytes) {
  return std::make_unique<CpuEngine>(std::move(encoding), cache_bytes);
}

std::unique_ptr<solver::Engine> share_gram(solver::Engine& device, std::shared_ptr<const Encoding> encoding,
                                           const ProgressCallback& progress) {
  const std::vector<solver::Precision> ladder = device.precisions();
  if (ladder.size() == 1) {
    return nullptr;
  }
  auto engine = std::make_unique<CpuEngine>(std::move(encoding), 0);
  const auto best =
      std::ranges::min_element(ladder.begin(), ladder.end() - 1, {}, &solver::Precision::kernel_error);
  return engine->store_gram(device, *best, progress) ? std::move(engine) : nullptr;
}

std::string instruction_set() {
  return best_products().instruction_set;
}

}  // namespace softmargin::cpu
