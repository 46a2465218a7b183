#include <format>

#include "cluster/dealing.hpp"
#include "cluster/ranks_test.hpp"

namespace softmargin::testing {
namespace {

class JointReading : public RanksTest {
 protected:
  /// The fingerprint covers every value, label and weight, in order.
  void expect_same_reading(const std::string& arguments) const {
    train_both(3, arguments);
    const Schema joint = model("joint").parts().schema;
    const Schema alone = model("alone").parts().schema;
    EXPECT_EQ(joint.index_base, alone.index_base);
    EXPECT_EQ(joint.column_names, alone.column_names);
  }

  /// Lines "label 1:x 2:y", in two classes.
  static std::string lines(int count, const std::string& ending, const std::string& prefix = "") {
    std::string text;
    for (int k = 0; k < count; ++k) {
      text += std::format("{}{} 1:{} 2:{}{}", prefix, k % 2, k, k % 7, ending);
    }
    return text;
  }
};

TEST(Dealing, GivesEachRowOnePlaceAndMixesPeriodicRows) {
  for (const std::size_t ranks : {1, 2, 3, 7, 64}) {
    const cluster::Dealing dealing{64001, ranks};
    std::vector<std::size_t> held(ranks);
    std::vector<double> periodic(ranks);
    for (std::size_t row = 0; row < dealing.rows; ++row) {
      const std::size_t rank = dealing.holder(row);
      ASSERT_EQ(dealing.held(rank, row), held[rank]);
      ASSERT_EQ(dealing.place(row), held[rank]++);
      ASSERT_EQ(dealing.row(rank, dealing.place(row)), row);
      periodic[rank] += row % ranks == 0 ? 1 : 0;
    }
    const double even = 64001.0 / static_cast<double>(ranks * ranks);
    EXPECT_THAT(periodic, ::testing::Each(::testing::DoubleNear(even, 5 * std::sqrt(even))));
  }
}

TEST_F(JointReading, AgreesOnTheIndexBaseAndTheWidth) {
  write("rows", "\xef\xbb\xbf# a remark\r\n1 900:1\r\n" + lines(40, "\r\n") + "\r\n0 0:5 1:2");
  expect_same_reading("rows");
  EXPECT_EQ(model("joint").parts().schema.index_base, 0);
  write("rows", lines(3, "\r") + "# " + std::string(500, '.') + "\r");  // two ranks read no row
  expect_same_reading("rows");
}

TEST_F(JointReading, CutsNoQuotedCellAndPoolsCategoriesAndMeans) {
  std::string text = "remark;colour;size;label\n";
  for (int k = 0; k < 60; ++k) {
    text += "\"" + lines(k % 20 == 19 ? 300 : 1, ";1;1;no\n") + "\";" +
            (k < 50 ? k % 3 == 0 ? "red" : "blue" : "green") + ";" +
            (k % 9 == 8 ? "" : std::to_string(k) + ",5") + (k < 25 ? ";no\n" : ";yes\n");
  }
  write("table.csv", text);
  expect_same_reading("table.csv --ignore remark --fill mean");
  EXPECT_EQ(model("joint").parts().features, 4);
}

TEST_F(JointReading, TakesAnArray) {
  write_dataset(generate::noisy(200), path("rows.npy"), {.labels_file = path("labels.txt")});
  expect_same_reading("rows.npy --labels labels.txt");
  expect_same_reading("rows.npy --type one-class");
}

TEST_F(JointReading, ReportsTheFirstFaultWithItsLine) {
  write("rows", lines(50, "\r\n") + "1 1:oops\r\n" + lines(40, "\n") + "1 2:1 1:1\n");
  expect_one_error(on_ranks(3, "rows"), 1, "rank 1: rows, line 51: ");
  write("table.csv", "a,b,label\n1,2,3\n2,3,4\n3,4,3\n4,5,4\n5,6,3\n6,7\n");
  expect_one_error(on_ranks(2, "table.csv"), 1, "table.csv, line 7: ");
}

TEST_F(JointReading, ChecksWhatOnlyTheWholeFileShows) {
  write("rows", "1 1:1\n2 1:2\na 1:3\nb 1:4\n");
  expect_one_error(on_ranks(2, "rows"), 1, "the label 'a' in row 3 is a word, but '1' in row 1 is a number");
  write("table.csv", "a,b,label\n1,2,no\n2,3,yes\n3,4,no\n4,5,yes\n10,14,Total\n");
  expect_one_error(on_ranks(2, "table.csv"), 1, "seems to sum up the others");
  write("table.csv", "a,b,label\n1,2,mean\n2,3,kind\n3,4,kind\n4,5,kind\n10,14,mean\n");
  expect_same_reading("table.csv");
  expect_one_error("iconv -t utf-16 table.csv >wide.csv; " + on_ranks(2, "wide.csv"), 1,
                   "convert it with iconv");
  write("rows", "1 1:1\n2 1:2\n");
  expect_one_error(on_ranks(3, "rows"), 1, "2 rows, too few for 3 ranks");
}

}  // namespace
}  // namespace softmargin::testing
