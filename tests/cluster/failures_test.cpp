#include "cluster/ranks_test.hpp"

namespace softmargin::testing {
namespace {

using ::testing::HasSubstr;

class JointFailures : public RanksTest {
 protected:
  /// Two ranks, with a shell command for each.
  static std::string pair(const std::string& first, const std::string& second) {
    return launcher() + " -n 1 sh -c '" + first + "' : -n 1 sh -c '" + second + "'";
  }
  static std::string train(const std::string& arguments) {
    return "exec softmargin train --distributed " + arguments;
  }
};

TEST_F(JointFailures, WhatRanksCannotDoIsRefusedBeforeTheFileIsOpened) {
  expect_one_error(on_ranks(2, "absent --kernel precomputed"), 2, "a precomputed kernel");
  expect_one_error(on_ranks(2, "absent -C inf"), 2, "an infinite C");
  expect_one_error(on_ranks(2, "absent --device reference"), 2, "the reference solver");
  expect_one_error(on_ranks(2, "absent --encoding latin1"), 2, "--encoding");
  expect_one_error(on_ranks(2, "absent -o nowhere/model"), 1, "nowhere/model");
  expect_one_error(launcher() + " -n 2 softmargin tune absent --distributed", 2, "--distributed");
}

TEST_F(JointFailures, TheFileMustBeOneThatAllCanSeekIn) {
  expect_one_error(on_ranks(2, "absent"), 1, "cannot read absent");
  expect_one_error("gzip -k intruder; " + on_ranks(2, "intruder.gz"), 1, "must be uncompressed");
  expect_one_error("mkfifo pipe; " + on_ranks(2, "pipe"), 1, "not a pipe");
}

TEST_F(JointFailures, RanksMustHaveTheSameJob) {
  expect_one_error(pair(train("intruder"), train("intruder -C 2")), 1, "rank 1: its training options differ");
  expect_one_error("head -n 8 intruder >part; " + pair(train("intruder"), train("part")), 1,
                   "all ranks must read the same file");
  expect_one_error(pair(train("intruder"), train("--help")), 1, "rank 1: it is out of step");
}

// Scaling makes these few bytes 580 MB of dense rows for each rank.
TEST_F(JointFailures, ARankWithoutMemoryEndsTheJob) {
  std::string text;
  for (int k = 0; k < 12000; ++k) {
    text += std::to_string(k % 2) + " " + std::to_string(k + 1) + ":1\n";
  }
  write("rows", text);
  const std::string job = train("rows --kernel poly --scale standard --threads 1");
  expect_one_error(pair(job, "ulimit -v 550000; " + job), 1, "rank 1: out of memory");
}

TEST_F(JointFailures, ACheckpointServesAnyNumberOfRanks) {
  const Dataset data = save("rows", test::clouds(5000, 5, 1, 1));
  const std::string job = "rows --gamma 0.5 --json --checkpoint state -o joint";
  const Json whole = succeed("softmargin train rows --gamma 0.5 --json").json();
  const Outcome first = run(on_ranks(3, job + " --max-rounds 6"));
  EXPECT_EQ(first.status, 3);
  const double reached = first.json()["dual_objective"].number();
  const Outcome alone = run("softmargin train " + job + " --max-rounds 0");
  EXPECT_NEAR(alone.json()["dual_objective"].number(), reached, 1e-5 * reached);

  const Outcome second = succeed(on_ranks(2, job));
  EXPECT_THAT(second.err, HasSubstr("resuming from state"));
  EXPECT_NEAR(second.json()["dual_objective"].number() / whole["dual_objective"].number(), 1, 1e-5);
  expect_certified(data);
  EXPECT_FALSE(std::filesystem::exists(path("state")));
}

// The fit would take minutes. A rank that has worked for a second is past reading its few rows.
TEST_F(JointFailures, ASignalToOneRankStopsAllAndSavesTheCheckpoint) {
  save("rows", generate::noisy(20000));
  const std::string job = train("rows -C 1e5 --gamma 0.01 --tol 1e-9 --json --checkpoint state");
  const Outcome outcome = run(pair(job, "echo $$ >second; " + job) + R"( &
    until [ -s second ] && [ $(cut -d ' ' -f 14 /proc/$(cat second)/stat) -ge 50 ]; do
      kill -0 $! || exit 1
      sleep 0.05
    done
    kill -TERM $(cat second); wait $!)");
  EXPECT_THAT(outcome.status, ::testing::AnyOf(130, 143));
  EXPECT_EQ(outcome.json()["status"].text(), "interrupted");
  EXPECT_THAT(
      run("softmargin train rows -C 1e5 --gamma 0.01 --tol 1e-9 --checkpoint state --max-rounds 0").err,
      HasSubstr("resuming from state"));
}

}  // namespace
}  // namespace softmargin::testing
