// Times the CUDA back end's alternatives on the first GPU, so that one run settles the defaults of Tuning.
// Usage: softmargin_cuda_tuning [quick]. "quick" only rehearses, on tiny matrices.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "cuda/engine.hpp"
#include "cuda/shapes.hpp"
#include "cuda/tuning.hpp"

namespace softmargin::cuda_test {
namespace {

struct Variant {
  std::string name;
  cuda::Tuning tuning;
};

struct Comparison {
  std::string name;
  Shape shape;
  std::vector<Variant> variants;
};

constexpr double kNegligible = 1e-9;

std::vector<Comparison> comparisons() {
  const Variant fused{"fused", {.fused_features = 128, .lattice_cost = INFINITY}};
  const Variant lattice{"lattice", {.lattice_cost = 0}};
  const Variant tiled{"tiles", {.fused_features = 0, .cache_bytes = 0, .fast_double = false}};
  const Variant cached{"cache hits", {.fused_features = 0, .cache_features = 0, .fast_double = false}};
  std::vector<Variant> tiles{cached};
  for (const std::size_t mebibytes : {16, 32, 64, 256}) {
    tiles.push_back({fmt::format("{} MiB tiles", mebibytes), tiled.tuning});
    tiles.back().tuning.tile_bytes = mebibytes << 20U;
  }
  std::vector<Variant> splits;
  for (const int threads : {256, 1024, 4096}) {
    splits.push_back({fmt::format("{} threads", threads), {.threads_per_multiprocessor = threads}});
  }
  const std::vector<Variant> skipping{{"skipping", fused.tuning},
                                      {"no skipping", {.skip_far_columns = false, .lattice_cost = INFINITY}}};
  return {{"dense", {Form::dense, 1000000, 2}, {fused, lattice}},
          {"dense", {Form::dense, 1000000, 3}, {fused, lattice}},
          {"dense", {Form::dense, 1000000, 18}, {fused, tiled}},
          {"dense", {Form::dense, 20000, 18}, splits},
          {"dense", {Form::dense, 200000, 64}, {fused, tiled, cached}},
          {"dense", {Form::dense, 200000, 128}, {fused, tiled, cached}},
          {"dense", {Form::dense, 60000, 784}, tiles},
          {"pixels", {Form::pixels, 60000, 784}, tiles},
          {"text", {Form::text, 200000, 50000}, {tiled, cached}},
          {"local", {Form::local, 1000000, 3}, skipping},
          {"local", {Form::local, 200000, 54}, skipping},
          {"linear", {Form::dense, 1000000, 18, KernelType::linear}, {{"through w", {}}}}};
}

/// The least of a few runs, in microseconds.
template <class Work>
double time_of(int runs, const Work& work) {
  std::chrono::duration<double, std::micro> least = std::chrono::hours(1);
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

void compare(const Comparison& comparison, bool quick) {
  Shape shape = comparison.shape;
  shape.rows = !quick ? shape.rows : shape.form == Form::local ? 4100 : 64;
  const auto encoding = encode(shape);
  const Index size = encoding->rows();
  const std::vector<solver::Variable> variables = two_classes(*encoding);
  const std::vector<Index> working_set = spread(quick ? 16 : 1024, size);
  const std::vector<solver::Move> moves = moves_of(variables, spread(quick ? 8 : 512, size));
  const auto terms = static_cast<double>(moves.size());
  const auto width = static_cast<Index>(std::bit_ceil<unsigned>(size / 1024 + 1));
  const int runs = quick ? 1 : 7;

  std::vector<solver::Variable> exact;
  for (const auto& [name, tuning] : comparison.variants) {
    const auto engine = cuda::load(encoding, 0, 0, tuning);
    std::vector<solver::Precision> precisions = engine->precisions();
    std::ranges::reverse(precisions);  // double first, to judge the others by
    for (const auto& [arithmetic, error] : precisions) {
      std::unique_ptr<solver::Backend> backend;
      const double start =
          time_of(1, [&, chosen = arithmetic] { backend = engine->start(variables, 1, chosen); });
      backend->apply(moves, kNegligible);
      const std::vector<solver::Variable> found = backend->fetch(working_set);
      exact = exact.empty() ? found : exact;
      for (std::size_t k = 0; k < found.size(); ++k) {
        if (!(std::abs(found[k].residual - exact[k].residual) <= terms * (error + 2 * kNegligible))) {
          throw std::runtime_error(comparison.name + ": " + name + " disagrees with double precision");
        }
      }
      const double select = time_of(runs, [&] { backend->select(width); });
      const double gram = time_of(runs, [&] { backend->gram_tile(working_set); });
      const double update = time_of(runs, [&] {
        backend->apply(moves, kNegligible);
        backend->select(width);
      });
      constexpr const char* kNames[] = {"bytes", "expansion", "differences", "double"};
      fmt::print("{:<7}{:>8}{:>6}  {:<14}{:<12}{:>9.0f}{:>8.0f}{:>8.0f}{:>9.0f}{:>11.1f}\n", comparison.name,
                 size, shape.features, name, kNames[static_cast<int>(arithmetic)], start, select, gram,
                 update, size * terms / update / 1e3);
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace softmargin::cuda_test

int main(int count, char** arguments) {
  const bool quick = count > 1 && std::string(arguments[1]) == "quick";
  try {
    softmargin::cuda::start_device(0);
    fmt::print("{}. Microseconds; an update includes the select that waits for it.\n",
               softmargin::cuda::inventory().gpus.at(0).name);
    fmt::print("{:<7}{:>8}{:>6}  {:<14}{:<12}{:>9}{:>8}{:>8}{:>9}{:>11}\n", "matrix", "rows", "width",
               "variant", "arithmetic", "start", "select", "gram", "update", "G pairs/s");
    for (const auto& comparison : softmargin::cuda_test::comparisons()) {
      softmargin::cuda_test::compare(comparison, quick);
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
