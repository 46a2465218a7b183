// One timed fit for run.py, on the raw arrays that tables.py writes. It writes the arrays of check.py's
// Answer to ANSWER_FOLDER and prints one line of JSON.

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <softmargin/errors.hpp>
#include <softmargin/train.hpp>

namespace {

namespace fs = std::filesystem;
using namespace softmargin;

template <class Value>
std::vector<Value> read_array(const fs::path& path) {
  std::vector<Value> values(fs::file_size(path) / sizeof(Value));
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(Value)));
  return values;
}

Dataset read_table(const fs::path& folder) {
  const auto shape = read_array<std::size_t>(folder / "shape.i64");
  auto values = read_array<double>(folder / "values.f64");
  Matrix rows = fs::exists(folder / "offsets.i64")
                    ? Matrix::sparse(shape.at(1), read_array<std::int64_t>(folder / "offsets.i64"),
                                     read_array<std::int64_t>(folder / "indices.i64"), std::move(values))
                    : Matrix::dense(shape.at(0), shape.at(1), std::move(values));
  return {std::move(rows), {read_array<double>(folder / "labels.f64")}};
}

void write_array(const std::vector<double>& values, const fs::path& path) {
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(double)));
  file.close();
}

void write_answer(const ModelParts& model, const Dataset& data, const fs::path& folder) {
  const std::vector<double>& classes = model.classes.values;
  std::vector<double> beta((classes.empty() ? 1 : classes.size() - 1) * data.rows());
  std::vector<double> biases;
  for (const DecisionFunction& function : model.functions) {
    biases.push_back(function.bias);
    for (std::size_t k = 0; k < function.support.size(); ++k) {
      const std::size_t row = model.provenance.value().support_rows.at(function.support[k]);
      const double label = data.labels().values.at(row);
      const bool is_later = classes.empty() || label == classes[function.positive];
      if (!is_later && label != classes[function.negative]) {
        throw Error("a pair has a support vector of a third class");
      }
      beta.at((is_later ? function.negative : function.positive - 1) * data.rows() + row) =
          function.coefficients[k];
    }
  }
  write_array(beta, folder / "beta.f64");
  write_array(biases, folder / "biases.f64");
}

// getrusage() would include the memory of the process that started this one.
long peak_kilobytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return std::stol(word);
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 7) {
    throw InvalidArgument(
        "usage: softmargin_bench_fit DATA_FOLDER ANSWER_FOLDER C GAMMA|linear EPSILON|classes TOLERANCE "
        "DEVICE");
  }
  const Dataset data = read_table(arguments[0]);
  TrainOptions options{.c = std::stod(arguments[2]),
                       .tolerance = std::stod(arguments[5]),
                       .resources = {.device = arguments[6]}};
  if (arguments[3] == "linear") {
    options.kernel = KernelType::linear;
  } else {
    options.gamma = std::stod(arguments[3]);
  }
  if (arguments[4] != "classes") {
    options.type = ModelType::epsilon_svr;
    options.epsilon = std::stod(arguments[4]);
  }

  const auto start = std::chrono::steady_clock::now();
  const auto [model, summary] = train(data, options);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const long peak = peak_kilobytes();

  write_answer(model.parts(), data, arguments[1]);
  fmt::print(R"({{"seconds": {}, "peak_kilobytes": {}, "status": "{}", )"
             R"("work": {{"kernel_values": {}, "rounds": {}, "smo_steps": {}}}}})"
             "\n",
             elapsed.count() - summary.device_start_seconds, peak,
             summary.status == Status::converged ? "converged" : "not converged", summary.work.kernel_values,
             summary.work.rounds, summary.work.smo_steps);
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
