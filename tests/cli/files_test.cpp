#include <sys/resource.h>
#include <unistd.h>

#include "cli/program.hpp"

namespace softmargin::testing {
namespace {

using ::testing::HasSubstr;

using Files = ProgramTest;

class Memory : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "sanitizers hold on to freed memory";
#endif
  }

  /// The most memory that any process of the line held, in KiB.
  double peak_of(const std::string& line) const {
    const pid_t child = fork();
    if (child == 0) {
      _exit(run(line).status);
    }
    int status = 0;
    rusage usage{};
    wait4(child, &status, 0, &usage);
    EXPECT_EQ(status, 0) << line;
    return static_cast<double>(usage.ru_maxrss);
  }
};

TEST_F(Files, EveryFormatGivesTheSameModel) {
  const std::string expected = succeed(
                                   "softmargin generate noisy --rows 200 -o d; softmargin train d -o m "
                                   ">/dev/null; softmargin predict m d --decision-values")
                                   .out;
  for (const std::string data : {"d.csv", "d.tsv", "d.npy --labels y.npy", "d.npy --labels y.txt"}) {
    succeed("softmargin generate noisy --rows 200 -o " + data);
    succeed("softmargin train -o other " + data);
    EXPECT_EQ(succeed("softmargin predict other --decision-values " + data).out, expected);
    EXPECT_EQ(succeed("softmargin predict m --decision-values " + data).out, expected);
  }
  EXPECT_EQ(
      succeed(
          "softmargin generate noisy --rows 200 --format csv -o - | softmargin predict m - --decision-values")
          .out,
      expected);
  EXPECT_THAT(succeed("softmargin generate noisy -o e.npy; test -s e.labels.npy").err,
              HasSubstr("e.labels.npy"));
  expect_failure("softmargin train d.npy --labels y.npy -o y.npy", 1, "would overwrite the input");
  expect_failure("softmargin generate noisy -o d.npy --labels ./d.npy", 2, "different files");
}

TEST_F(Files, AColumnThatSwampsTheOthersIsNamed) {
  write("t.csv", "a,pay,b,label\n0,0,0,no\n1,500,1,yes\n");
  EXPECT_THAT(succeed("softmargin train t.csv").err, HasSubstr("'pay' varies 500 times"));
  for (const std::string options : {"--scale unit", "--ignore pay"}) {
    EXPECT_THAT(succeed("softmargin train t.csv " + options).err, ::testing::Not(HasSubstr("varies")));
  }
}

TEST_F(Files, AModelRemembersCategoriesAndMeansAndOutputsRepeatIds) {
  write("t.csv", "Row ID,area,a,label\n007,north,1,no\n=B1,north,,no\n\"c,d\",south,2,yes\ne,south,3,yes\n");
  write("plain.csv", "n,s,a,left\n1,0,1,no\n1,0,2,no\n0,1,2,yes\n0,1,3,yes\n");
  succeed("softmargin train t.csv --fill mean -o m; softmargin train plain.csv -o plain");
  EXPECT_EQ(succeed("softmargin predict m t.csv --decision-values").out,
            succeed("softmargin predict plain plain.csv --decision-values").out);
  EXPECT_EQ(succeed("softmargin predict m t.csv --id 1").out,
            "id,label\n007,no\n'=B1,no\n\"c,d\",yes\ne,yes\n");
  EXPECT_THAT(succeed("softmargin predict m t.csv --id 1 --decision-values").out, HasSubstr("id,f\n007,-"));
  EXPECT_THAT(succeed("softmargin predict m t.csv --id 1 -o o.tsv -q; cat o.tsv").out,
              HasSubstr("id\tlabel\n007\tno\n"));
  const Json report = succeed("softmargin explain m t.csv --id row_id -o rows.csv --json").json();
  const Json& worst = report["most_slack"].items().at(0);
  EXPECT_EQ(worst["id"].text(), worst["row"].count() == 2 ? "=B1" : "c,d");
  EXPECT_THAT(read("rows.csv"), HasSubstr("\n'=B1,2,"));
}

TEST_F(Files, AModelRemembersItsColumnsAndLabelsStayText) {
  write("train.csv", "id;kind;a;b;note\nr1;=A1;0,5;0;\nr2;=A1;1;0;\nr3;\"b, \"\"c\"\"\";5;9;x\n");
  const Outcome trained = succeed(
      "softmargin train train.csv --label kind --ignore id --ignore note --kernel linear -o m --json");
  EXPECT_THAT(trained.err, HasSubstr("the label is column 2 ('kind')"));
  EXPECT_EQ(trained.json()["classes"].dump(), R"(["=A1","b, \"c\""])");
  EXPECT_THAT(succeed("softmargin predict m train.csv").err, HasSubstr("(3/3)"));

  write("new.csv", "b,city,a\n9,Oslo,5\n0,,1\n");
  EXPECT_EQ(succeed("softmargin predict m new.csv").out, "b, \"c\"\n=A1\n");
  EXPECT_EQ(succeed("softmargin predict m new.csv -o out.csv >/dev/null; cat out.csv").out,
            "\"b, \"\"c\"\"\"\n'=A1\n");
  expect_failure("echo 'a,c\n1,2' | softmargin predict m -", 1, "needs the column 'b'");
  expect_failure("softmargin train train.csv --decimal x", 2, "point or comma");
}

TEST_F(Files, AnEndlessLineIsRefused) {
  expect_failure("tr '\\0' 1 </dev/zero | softmargin train -", 1, "longer than 256 MiB");
}

// The pipes never move, so only the request can end these before the second signal does, with another status.
TEST_F(Files, CtrlCEndsAStepThatIsBlockedAndLeavesNothingBehind) {
  const std::string interrupt = "timeout --preserve-status -k 20 -s INT 1 softmargin ";
  succeed(
      "mkfifo pipe; softmargin train intruder -o m; softmargin generate checkerboard --rows 100000 -o rows");
  for (const char* command :
       {"predict pipe intruder -o out", "generate noisy -o pipe", "predict m rows -o pipe",
        "generate noisy --rows 100000 -o out.npy --labels pipe"}) {
    EXPECT_EQ(run("exec 3<>pipe; " + interrupt + command).status, 130) << command;
    EXPECT_THAT(file_names(), ::testing::UnorderedElementsAre("intruder", "m", "pipe", "rows"));
  }
}

TEST_F(Files, AClosedTerminalStopsAJobCleanlyExceptUnderNohup) {
  const auto hang_up = [&](const std::string& start, const std::string& then) {
    return run(start + " softmargin predict m pipe -o out & exec 3>pipe; kill -HUP $!; " + then + "; wait $!")
        .status;
  };
  succeed("mkfifo pipe; softmargin train intruder -o m");
  EXPECT_EQ(hang_up("env --default-signal=HUP", ":"), 129);
  EXPECT_THAT(file_names(), ::testing::UnorderedElementsAre("intruder", "m", "pipe"));
  EXPECT_EQ(hang_up("nohup", "cat intruder >&3; exec 3>&-"), 0);
}

TEST_F(Files, ScoresSkipTargetsThatAreMissing) {
  write("x.csv", "a,label\n0,-2\n1,2\n");
  succeed("softmargin train x.csv --type epsilon-svr --kernel linear -C 100 --epsilon 0 -o m");
  EXPECT_EQ(succeed("printf 'nan 1:1\\n1 1:1\\n' | softmargin predict m - --json").json()["mae"].number(), 1);
}

TEST_F(Memory, PredictNeedsNoMoreMemoryForALongerFile) {
  succeed("softmargin generate noisy --rows 100 -o d; softmargin train d --kernel linear -o m");
  for (const std::string format : {"libsvm", "csv", "npy --labels y.npy"}) {
    const auto peak = [&](const std::string& rows) {
      succeed(("softmargin generate noisy -o d --rows " + rows).append(" --format ").append(format));
      return peak_of("softmargin predict m d --threads 2 --device cpu -o /dev/null" +
                     std::string(format[0] == 'n' ? " --labels y.npy" : ""));
    };
    EXPECT_LT(peak("600000") - peak("200000"), 400'000 * 18 * 8 / 1024 / 3) << format;
  }
}

TEST_F(Memory, ReadingPeaksUnderTwiceTheMatrix) {
  // One class ends the training as soon as the rows are read.
  succeed(
      "yes 1,2,3,4,5,6,7,8,9,1 | head -n 1000000 >d.csv; yes '1 1:1 20:2 30:3 40:4' | head -n 1000000 >d");
  const double idle = peak_of("softmargin train intruder --device cpu");
  for (const std::string name : {"d.csv", "d"}) {
    const double peak = peak_of("softmargin train --device cpu --threads 2 " + name + " 2>&1 | grep class");
    EXPECT_LT(peak - idle, 2 * 1'000'000 * 9 * 8 / 1024) << name;
  }
}

}  // namespace
}  // namespace softmargin::testing
