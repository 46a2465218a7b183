// svm-train and svm-predict, alone and against LIBSVM's own.

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <random>

#include "cli/program.hpp"
#include "io/text.hpp"

namespace softmargin::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;
using ::testing::StartsWith;

struct Sample {
  std::vector<std::array<double, 4>> rows;
  std::vector<double> labels;
};

// Overlapping classes, in the order given; without any, a regression. LIBSVM writes all digits of the values.
Sample draw(const std::vector<double>& classes, std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  const auto noise = [&] { return static_cast<double>(random() % 2001) / 1000 - 1; };
  Sample sample;
  for (std::size_t row = 0; row < count; ++row) {
    auto& x = sample.rows.emplace_back();
    for (std::size_t k = 0; k < x.size(); ++k) {
      const bool is_shifted = !classes.empty() && k == row % classes.size();
      x[k] = random() % 5 == 0 ? 0 : std::round(1000 * (noise() + (is_shifted ? 1.2 : 0))) / 1000;
    }
    sample.labels.push_back(classes.empty() ? std::sin(2 * x[0]) + x[1] + 0.3 * noise()
                                            : classes[row % classes.size()]);
  }
  return sample;
}

// With `basis`, each row holds its serial number and its kernel values with those rows.
std::string text_of(const Sample& sample, const Sample* basis = nullptr) {
  std::string text;
  for (std::size_t row = 0; row < sample.rows.size(); ++row) {
    const auto& x = sample.rows[row];
    text += fmt::format("{}", sample.labels[row]) + (basis != nullptr ? fmt::format(" 0:{}", row + 1) : "");
    for (std::size_t k = 0; k < (basis != nullptr ? basis->rows.size() : x.size()); ++k) {
      if (basis != nullptr) {
        double distance = 0;
        for (std::size_t j = 0; j < x.size(); ++j) {
          distance += std::abs(x[j] - basis->rows[k][j]);
        }
        text += fmt::format(" {}:{}", k + 1, std::exp(-distance / 2));
      } else if (x[k] != 0) {
        text += fmt::format(" {}:{}", k + 1, x[k]);
      }
    }
    text += '\n';
  }
  return text;
}

// The same words and line breaks, with numbers that differ by at most `tolerance`, or that share if above 1.
::testing::AssertionResult agree(const std::string& ours, const std::string& theirs, double tolerance) {
  const auto words_of = [](const std::string& text) {
    std::vector<std::string> words(1);
    for (const char c : text) {
      words.back() += c;
      if (c == ' ' || c == ',' || c == '\n' || c == '=') {
        words.emplace_back();
      }
    }
    return words;
  };
  const auto a = words_of(ours);
  const auto b = words_of(theirs);
  for (std::size_t k = 0; k < std::min(a.size(), b.size()); ++k) {
    const auto x = parse_number(a[k].substr(0, a[k].size() - 1));
    const auto y = parse_number(b[k].substr(0, b[k].size() - 1));
    if (a[k] != b[k] && !(x && y && a[k].back() == b[k].back() &&
                          std::abs(*x - *y) <= tolerance * std::max(1.0, std::abs(*y)))) {
      return ::testing::AssertionFailure()
             << "word " << k << " is '" << a[k] << "', not '" << b[k] << "', in\n"
             << ours.substr(0, 600) << "\nagainst\n"
             << theirs.substr(0, 600);
    }
  }
  return a.size() == b.size() && a.size() > 1
             ? ::testing::AssertionSuccess()
             : ::testing::AssertionFailure() << a.size() << " words against " << b.size();
}

class SvmCommands : public ProgramTest {
 protected:
  void write_rows(const std::vector<double>& classes, bool is_precomputed = false) const {
    const Sample training = draw(classes, 80, 1);
    write("d", text_of(training, is_precomputed ? &training : nullptr));
    write("t", text_of(draw(classes, 120, 2), is_precomputed ? &training : nullptr));
  }
};

TEST_F(SvmCommands, LinksUseLibsvmsDefaultsAndFileNames) {
  write_rows({5, -3, 2});
  const std::string links = "PATH='" SOFTMARGIN_PROGRAM_FOLDER "/libsvm':$PATH; ";
  EXPECT_THAT(succeed(links + "svm-train --help").out, HasSubstr("--device"));
  EXPECT_EQ(succeed(links + "mkdir in; mv d in/rows.txt; svm-train -q in/rows.txt").out, "");
  EXPECT_THAT(read("rows.txt.model"), AllOf(StartsWith("svm_type c_svc\nkernel_type rbf\ngamma 0.25\n"),
                                            HasSubstr("\nlabel 5 -3 2\n")));
  EXPECT_THAT(succeed(links + "svm-predict t rows.txt.model out").out,
              MatchesRegex(R"(Accuracy = [0-9.]+% \([0-9]+/120\) \(classification\))"
                           "\n"));
  succeed(
      "softmargin train in/rows.txt -o m -q; softmargin predict m t -o ours;"
      "softmargin svm-predict -q t m out; cmp ours out");
}

TEST_F(SvmCommands, MistakesAreNamedAndWriteNothing) {
  write("halves", "0.5 1:1\n1.5 1:2\n");
  for (const auto& [arguments, message] :
       {std::pair("svm-train -x 1 intruder m", "unknown option '-x'"),
        {"svm-train -c", "-c needs a value"},
        {"svm-train -c 1,5 intruder m", "-c: expected a number"},
        {"svm-train -c 0 intruder m", "-c must be positive"},
        {"svm-train -g -1 intruder m", "gamma"},
        {"svm-train -s 5 intruder m", "-s: expected a whole number from 0 to 4"},
        {"svm-train -m 0 intruder m", "-m: expected a positive"},
        {"svm-train -v 1 intruder", "at least 2 folds"},
        {"svm-train -w 1 5 intruder", "-w1 5"},
        {"svm-train -s 1 -n 0.99 intruder m", "nu"},
        {"svm-train intruder -q", "options come before the files"},
        {"svm-train intruder m n", "one file too many"},
        {"svm-train intruder intruder", "would overwrite"},
        {"svm-train halves m", "label '0.5'"},
        {"svm-predict intruder m", "OUTPUT is required"},
        {"svm-predict intruder absent m", "absent"}}) {
    expect_failure(std::string("softmargin ") + arguments, 1, message);
  }
  EXPECT_THAT(file_names(), ::testing::UnorderedElementsAre("intruder", "halves"));
  EXPECT_THAT(succeed("softmargin svm-train -n 7 -p -1 -w4 2 intruder m").err,
              HasSubstr("-w4 has no effect"));
  expect_failure("softmargin svm-predict -b 1 intruder m out", 1, "train it with -b 1");
}

TEST_F(SvmCommands, TheOrderOfTheLabelsSettlesTies) {
  // The first row gives each class one vote. In the second, every function is 0.
  write(
      "m",
      "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 2\nrho 0 0 0\nlabel 7 9 2\nnr_sv 1 1 0\nSV\n"
      "1 -1 1:1\n0 1 1:1\n");
  write("t", "7 1:1\n7 0:3\n");
  EXPECT_EQ(succeed("softmargin svm-predict -q t m -").out, "7\n2\n");
}

TEST_F(SvmCommands, ATableMeetsTheSameColumnsAsText) {
  write("d.csv", "a,b,label\n0,0,1\n0,1,1\n4,0,2\n4,1,2\n");
  write("t", "1 2:5\n2 1:5\n");
  EXPECT_EQ(succeed("softmargin svm-train -q -t 0 d.csv m; softmargin svm-predict -q d.csv m -;"
                    "softmargin svm-predict -q t m -")
                .out,
            "1\n1\n2\n2\n1\n2\n");
}

TEST_F(SvmCommands, OneClassProbabilitiesFollowTheDensityMarks) {
  write("m",
        "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 5\n"
        "prob_density_marks -4.5 -3.5 -2.5 -1.5 -0.5 0.5 1.5 2.5 3.5 4.5\nSV\n1 1:1\n");
  write("t", "1\n1 1:2\n1 1:5\n1 1:9\n1 1:10\n");
  EXPECT_EQ(succeed("softmargin svm-predict -q -b 1 t m -").out,
            "label normal outlier\n-1 0.001 0.999\n-1 0.2 0.8\n-1 0.5 0.5\n1 0.9 0.1\n1 0.999 0.001\n");
  write_rows({});
  succeed("softmargin svm-train -s 2 -b 1 d m; softmargin svm-predict -b 1 t m out");
  EXPECT_THAT(read("m"), HasSubstr("\nprob_density_marks -"));
}

class AgainstLibsvm : public SvmCommands {
 protected:
  void SetUp() override {
    SvmCommands::SetUp();
    if (run("svm-train").out.find("training_set_file") == std::string::npos) {
      GTEST_SKIP() << "LIBSVM's programs are not installed";
    }
  }

  // What both svm-predict programs write and print for one model.
  void expect_same_predictions(const std::string& arguments, double tolerance) const {
    SCOPED_TRACE("svm-predict " + arguments);
    const std::string printed = succeed("softmargin svm-predict " + arguments + " ours.out").out;
    EXPECT_TRUE(agree(printed, succeed("svm-predict " + arguments + " theirs.out").out, 1e-5));
    EXPECT_TRUE(agree(read("ours.out"), read("theirs.out"), tolerance));
  }

  // LIBSVM keeps kernel values in single precision, which limits how close its answer comes.
  void expect_same_fit(const std::string& flags) const {
    SCOPED_TRACE("svm-train " + flags);
    const auto lines_of = [&](const std::string& program, const std::string& model) {
      return succeed(fmt::format("{0} -e 1e-8 {1} d {2} >log; sed '/^[.*]*$/d; /WARN/d; s/#iter.*//' log;"
                                 "sed '/^SV/q' {2}",
                                 program, flags, model))
          .out;
    };
    EXPECT_TRUE(agree(lines_of("softmargin svm-train", "ours"), lines_of("svm-train", "theirs"), 5e-5));
    expect_same_predictions("t theirs", 1e-9);
    const std::string by_their_model = read("theirs.out");
    expect_same_predictions("t ours", 1e-9);
    EXPECT_TRUE(agree(read("theirs.out"), by_their_model, 5e-5));
  }
};

class EachKernel : public AgainstLibsvm, public ::testing::WithParamInterface<std::string> {
 protected:
  bool is_precomputed() const { return GetParam() == "-t 4"; }
};

TEST_P(EachKernel, Classes) {
  for (const std::vector<double>& classes : {std::vector<double>{-1, 1}, {3, -1, 8, 1}}) {
    write_rows(classes, is_precomputed());
    for (const char* flags : {" -c 2", " -w1 3 -w-1 0.5 -w1 0.5", " -s 1 -n 0.61 -w1 3"}) {
      expect_same_fit(GetParam() + flags);
    }
  }
}

TEST_P(EachKernel, RegressionAndOneClass) {
  write_rows({}, is_precomputed());
  expect_same_fit(GetParam() + " -s 3 -c 2 -p 0.2");
  expect_same_fit(GetParam() + " -s 4 -c 0.5 -n 0.41");
  write_rows({1}, is_precomputed());
  expect_same_fit(GetParam() + " -s 2 -n 0.31");
}

INSTANTIATE_TEST_SUITE_P(Libsvm, EachKernel,
                         ::testing::Values("-t 0", "-t 1 -d 2 -r 1", "-t 2", "-t 3 -g 0.1 -r -0.2", "-t 4"));

TEST_F(AgainstLibsvm, ProbabilitiesFromEitherModelAgree) {
  // Probabilities are written to six digits.
  for (const auto& [classes, type, tolerance] : {std::tuple(std::vector<double>{4, 2}, 0, 2e-6),
                                                 {{2, 4}, 1, 2e-6},
                                                 {{3, -1, 8, 1}, 0, 2e-6},
                                                 {{}, 3, 1e-9},
                                                 {{}, 4, 1e-9}}) {
    write_rows(classes);
    for (const char* program : {"svm-train", "softmargin svm-train"}) {
      succeed(fmt::format("{} -b 1 -s {} d m", program, type));
      expect_same_predictions("t m", 1e-9);
      expect_same_predictions("-b 1 t m", tolerance);
    }
  }
}

TEST_F(AgainstLibsvm, ConversionKeepsEveryType) {
  for (int type = 0; type < 5; ++type) {
    write_rows(type < 3 ? std::vector<double>{-3, 2, 5} : std::vector<double>{}, type % 2 == 1);
    const int with_probabilities = type == 2 ? 0 : 1;
    succeed(
        fmt::format("svm-train -s {0} -t {1} -b {2} d m; softmargin convert m native --to native;"
                    "softmargin convert native back --to libsvm; svm-predict -b {2} t m before; svm-predict "
                    "-b {2} t back after;"
                    "cmp before after; svm-predict t m before; softmargin predict native t -o after",
                    type, type % 2 == 1 ? 4 : 2, with_probabilities));
    EXPECT_TRUE(agree(read("after"), read("before"), 1e-9)) << type;
  }
}

TEST_F(AgainstLibsvm, ALoneClassIsAlwaysPredicted) {
  write_rows({6});
  expect_same_fit("");
  succeed("softmargin svm-train -b 1 d m");
  expect_same_predictions("-b 1 t m", 0);
  expect_failure("softmargin predict theirs t", 1, "only one class");
}

TEST_F(AgainstLibsvm, AClassOfWeightZeroIsNeverPredicted) {
  write_rows({2, 1, 3});
  succeed("softmargin svm-train -b 1 -w2 0 d m");
  for (const char* arguments : {"t m", "-b 1 t m"}) {
    expect_same_predictions(arguments, 2e-6);
    EXPECT_THAT('\n' + read("theirs.out"), AllOf(HasSubstr("\n1"), HasSubstr("\n3"), Not(HasSubstr("\n2"))));
  }
}

// With one fold for each row, no random choice is left.
TEST_F(AgainstLibsvm, LeavingOneOutGivesTheSameFigures) {
  for (const auto& [classes, flags] : {std::pair(std::vector<double>{1, 2, 3}, "-w2 3"),
                                       {{1, -1}, "-s 1 -t 4"},
                                       {{1}, "-s 2"},
                                       {{}, "-s 3"}}) {
    write_rows(classes, std::string_view(flags).ends_with("-t 4"));
    const std::string command = fmt::format("svm-train -q -e 1e-8 -v 80 {} d", flags);
    EXPECT_TRUE(agree(succeed("softmargin " + command).out, succeed(command).out, 1e-5)) << flags;
  }
  EXPECT_FALSE(std::filesystem::exists(path("d.model")));
}

TEST_F(AgainstLibsvm, ItsGridSearchDrivesOurs) {
  if (run("command -v svm-grid && command -v python3").status != 0) {
    GTEST_SKIP() << "LIBSVM's svm-grid, or Python, is not installed";
  }
  write_rows({1, 2, 3});
  const auto search = [&](const std::string& program) {
    return succeed(
               "python3 \"$(command -v svm-grid)\" -log2c 0,3,3 -log2g -3,0,3 -v 80 -gnuplot null "
               "-svmtrain " +
               program + " -e 1e-8 d")
        .out;
  };
  EXPECT_EQ(search("'" SOFTMARGIN_PROGRAM_FOLDER "/libsvm/svm-train'"),
            search("\"$(command -v svm-train)\""));
}

}  // namespace
}  // namespace softmargin::testing
