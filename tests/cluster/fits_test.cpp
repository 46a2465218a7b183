#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/ranks_test.hpp"

namespace softmargin::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class JointFits : public RanksTest {
 protected:
  void expect_same_decisions(const Dataset& data, double tolerance) const {
    EXPECT_LE(test::largest_difference(model("joint").decision_values(data.features()),
                                       model("alone").decision_values(data.features())),
              tolerance);
  }
};

/// By class, and within a class by the first feature.
Dataset sorted(const Dataset& data) {
  const Rows rows = rows_of(data.features());
  std::vector<std::size_t> order(data.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t row) { return std::pair(data.labels().values[row], rows[row][0]); });
  Labels labels = data.labels();
  std::ranges::sort(labels.values);
  return {data.features().take(order), labels};
}

/// Wide rows of whole numbers, which devices multiply as bytes.
Dataset pixels(std::size_t rows, std::size_t columns) {
  return test::changed(test::clouds(rows, columns, 0.3, 3),
                       [](std::size_t, double x) { return std::clamp(std::round(2 * x) + 8, 1.0, 15.0); });
}

// A model's file also counts the kernel values, of which one process looks some up.
TEST_F(JointFits, OneRankFindsTheBitsOfOneProcess) {
  save("rows", generate::checkerboard(9000));
  train_both(1, "rows -C 10 --gamma 20");
  succeed("softmargin convert joint joint.txt --to libsvm && softmargin convert alone alone.txt --to libsvm");
  EXPECT_TRUE(read("joint.txt") == read("alone.txt"));
}

TEST_F(JointFits, ReachTheOptimumWithEvenWorkOnASortedFile) {
  const Dataset data = save("rows", sorted(test::clouds(6001, 5, 1.2, 1)));
  for (const int ranks : {1, 2, 3}) {
    const Json report = train_both(ranks, "rows --scale standard");
    expect_certified(data);
    const Json& first = report["ranks"].items()[0];
    for (const Json& rank : report["ranks"].items()) {
      EXPECT_NEAR(rank["rows"].number(), 6001.0 / ranks, 1);
      EXPECT_NEAR(rank["kernel_values"].number() / first["kernel_values"].number(), 1, 0.1);
    }
    EXPECT_GT(report["traffic"]["levels"]["messages"].count(), 0) << "the problem should have shrunk";
  }
}

TEST_F(JointFits, ServeEveryFormOfRows) {
  const std::pair<Dataset, std::string> cases[] = {
      {generate::checkerboard(9000), "-C 10 --gamma 20"},       // a narrow kernel, and the lattice
      {test::clouds(2500, 200, 1.5, 2, 0.95), "--scale unit"},  // sparse
      {pixels(2200, 48), "--kernel poly --degree 2 --gamma 0.001"},
      {test::clouds(2200, 230, 0.3, 4), "--bias penalised"},  // cached columns
      {test::clouds(2500, 4, 1, 5), "--kernel linear"}};
  for (const auto& [rows, options] : cases) {
    SCOPED_TRACE(options);
    const Dataset data = save("rows", rows);
    train_both(2, "rows " + options);
    expect_certified(data);
    expect_same_decisions(data, 0.02);
  }
}

TEST_F(JointFits, RanksMayHoldNoneOfAProblem) {
  train_both(3, "intruder --kernel linear -C 10");
  expect_certified(generate::intruder());
  write("pairs", "a 1:1\nb 1:2\nc 1:3\nd 1:4 2:1\n");
  train_both(3, "pairs");
}

TEST_F(JointFits, TakeWeightsManyClassesAndProbabilities) {
  const Rows rows = rows_of(test::clouds(1500, 3, 0, 6).features());
  std::string text = "x,y,z,count,kind\n";
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const char* kind = k % 3 == 0 ? "ant" : k % 3 == 1 ? "bee" : k < 750 ? "cat" : "dog";
    for (const double value : {rows[k][0] + static_cast<double>(k % 3), rows[k][1], rows[k][2]}) {
      text += std::to_string(value) + ",";
    }
    text += std::to_string(k % 4) + "," + kind + "\n";
  }
  const Dataset data = read_dataset(write("animals.csv", text), {.weight = "count"});
  train_both(3, "animals.csv --weight count --class-weight balanced,dog:2 --scale standard --probability");
  expect_same_decisions(data, 0.02);
  EXPECT_LE(test::largest_difference(model("joint").probabilities(data.features()),
                                     model("alone").probabilities(data.features())),
            0.01);
}

TEST_F(JointFits, ServeTheOtherTypes) {
  const Dataset data = save("rows", test::clouds(2100, 4, 1, 7));
  for (const std::string type : {"nu-svc", "epsilon-svr", "nu-svr", "one-class"}) {
    SCOPED_TRACE(type);
    train_both(2, "rows --tol 1e-5 --type " + type);
    expect_same_decisions(data, 0.01);
  }
}

TEST_F(JointFits, RunOnTheCudaSourcesWithAGpuForEachRank) {
  if (run("command -v softmargin_in_harness").status != 0) {
    GTEST_SKIP() << "without the CUDA Toolkit there is no harness";
  }
  const std::pair<Dataset, std::string> cases[] = {{test::clouds(2300, 5, 2.5, 1), ""},
                                                   {generate::checkerboard(4200), "-C 10 --gamma 20"},
                                                   {test::clouds(600, 200, 3, 2, 0.95), ""},
                                                   {pixels(600, 160), "-C 10"},
                                                   {test::clouds(600, 4, 2, 5), "--kernel linear"}};
  for (const auto& [rows, options] : cases) {
    SCOPED_TRACE(options);
    const Dataset data = save("rows", rows);
    const Json report = train_both(2, "rows " + options, "softmargin_in_harness", "cuda");
    expect_certified(data);
    EXPECT_EQ(report["ranks"].items()[0]["device"].text(), "cuda:0");
    EXPECT_EQ(report["ranks"].items()[1]["device"].text(), "cuda:1");
  }
  const std::string train = " -n 1 softmargin_in_harness train --distributed rows --device cuda";
  expect_one_error(launcher() + train + " :" + train + " --gpu-memory 1K", 1, "rank 1: ");
}

TEST_F(JointFits, TheProgramDoesNotLinkMpi) {
  EXPECT_THAT(succeed("ldd \"$(command -v softmargin)\"").out,
              AllOf(HasSubstr("libc.so"), Not(HasSubstr("libmpi"))));
}

}  // namespace
}  // namespace softmargin::testing
