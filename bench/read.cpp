// Reads a data file once, and prints what that cost as JSON. bench/reading.py runs it.

#include <fmt/format.h>

#include <cmath>
#include <ctime>
#include <fstream>
#include <string>

#include <softmargin/files.hpp>

#include "learn/stopwatch.hpp"

namespace {

// Unlike getrusage's, this peak is not inherited from the parent.
double peak_bytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  status >> kibibytes;
  return 1024 * kibibytes;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace softmargin;
  if (argc < 2) {
    std::fputs("usage: softmargin_bench_read DATA [LABELS]\n", stderr);
    return 2;
  }
  const double peak_before = peak_bytes();
  const std::clock_t start = std::clock();
  const learn::Stopwatch watch;
  const Dataset data = read_dataset(argv[1], {.labels_file = argc > 2 ? argv[2] : ""});
  const double seconds = watch.seconds();
  const double cpu_seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  const Matrix& rows = data.features();
  const std::size_t words =
      rows.rows() + (rows.is_sparse() ? 2 * rows.stored_values() + rows.rows() : rows.stored_values());
  double sum = 0;  // of all magnitudes, for comparing with another reader
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    sum += std::abs(data.labels().values[row]);
    rows.for_each_value(row, [&](std::size_t /*column*/, double value) { sum += std::abs(value); });
  }
  fmt::print(R"({{"sum": {}, "seconds": {}, "cpu_seconds": {}, "matrix_bytes": {}, "peak_bytes": {}}})"
             "\n",
             sum, seconds, cpu_seconds, sizeof(double) * words, peak_bytes() - peak_before);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
