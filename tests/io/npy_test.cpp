#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include <softmargin/files.hpp>
#include <softmargin/generate.hpp>

#include "data/fingerprint.hpp"
#include "io/scratch.hpp"

namespace softmargin::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <class Value>
std::string npy(const std::string& type, const std::string& shape, const std::vector<Value>& values,
                bool by_columns = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", type,
                                         by_columns ? "True" : "False", shape);
  std::string bytes = std::string("\x93NUMPY\1\0\x76\0", 10) + fmt::format("{:<117}\n", header);
  for (const Value& value : values) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    if (type[0] == '>') {
      std::reverse(bytes.end() - sizeof value, bytes.end());
    }
  }
  return bytes;
}

class Npy : public ScratchTest {
 protected:
  const std::string doubles_ = npy<double>("<f8", "(2, 3)", {1, -2, 3, 4, 0, 6});

  Dataset parse(const std::string& rows, const std::string& labels = "0\n1\n") const {
    return read_dataset(write("rows", rows), {.labels_file = write("labels", labels)});
  }
  std::string refusal(const std::string& rows, const std::string& labels = "0\n1\n") const {
    return message_of([&] { parse(rows, labels); });
  }
};

TEST_F(Npy, EveryTypeAndOrderGivesTheSameRowsFromAFileOrAPipe) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  for (const std::string& bytes :
       {doubles_, npy<float>("<f4", "(2, 3)", {1, -2, 3, 4, 0, 6}),
        npy<double>(">f8", "(2, 3)", {1, -2, 3, 4, 0, 6}),
        npy<double>("<f8", "(2, 3)", {1, 4, -2, 0, 3, 6}, true),
        npy<float>(">f4", "(2, 3)", {1, 4, -2, 0, 3, 6}, true),
        npy<std::int8_t>("|i1", "(2, 3)", {1, -2, 3, 4, 0, 6}),
        npy<std::int32_t>(">i4", "(2L, 3L)", {1, -2, 3, 4, 0, 6}),
        npy<std::int64_t>("<i8", "(2, 3)", {1, -2, 3, 4, 0, 6}),
        npy<std::uint16_t>("<f2", "(2, 3)", {0x3c00, 0xc000, 0x4200, 0x4400, 0, 0x4600})}) {
    SCOPED_TRACE(bytes.substr(10, 60));
    const Rows expected{{1, -2, 3}, {4, 0, 6}};
    EXPECT_EQ(rows_of(parse(bytes).features()), expected);
    const std::jthread writer([&] { write("pipe", bytes); });
    EXPECT_EQ(rows_of(read_dataset(path("pipe"), {.labels_file = path("labels")}).features()), expected);
  }
  EXPECT_EQ(rows_of(parse(npy<std::uint8_t>("|u1", "(2,)", {255, 1})).features()), (Rows{{255}, {1}}));
}

TEST_F(Npy, FloatsAndDoublesAreUsedWhereTheyLie) {
  for (const std::string& bytes : {doubles_, npy<float>("<f4", "(2, 1)", {1, 2})}) {
    const Dataset data = parse(bytes);
    std::fstream(path("rows")).seekp(128).write(std::string(8, '\0').data(), 8);
    EXPECT_EQ(rows_of(data.features())[0][0], 0);
  }
}

TEST_F(Npy, LabelsAreAnArrayOrLinesOfText) {
  for (const std::string& labels :
       {npy<std::int64_t>("<i8", "(2,)", {1, 0}), npy<char>("|b1", "(2, 1)", {1, 0}),
        std::string("kind\r\n1\r\n\r\n0.0")}) {
    EXPECT_THAT(parse(doubles_, labels).labels().values, ElementsAre(1, 0));
  }
  for (const std::string& labels :
       {npy<char32_t>("<U3", "(2,)", {U'é', U' ', U'猫', U'a', 0, 0}), std::string("label\né 猫\na\n")}) {
    EXPECT_THAT(parse(doubles_, labels).labels().words, ElementsAre("a", "é 猫"));
    EXPECT_THAT(parse(doubles_, labels).labels().values, ElementsAre(1, 0));
  }
}

TEST_F(Npy, FaultsAreNamed) {
  for (std::size_t kept = 6; kept < doubles_.size(); ++kept) {
    EXPECT_THAT(refusal(doubles_.substr(0, kept)), HasSubstr("truncated")) << kept;
  }
  EXPECT_THAT(refusal(doubles_ + doubles_), HasSubstr("several arrays"));
  EXPECT_THAT(refusal(npy<double>("<f8", "(2, 1)", {1, std::nan("")})), HasSubstr("[1, 0] is nan"));
  EXPECT_THAT(refusal(npy<double>("<f8", "(2, 1, 1)", {1, 2})), HasSubstr("3 dimensions"));
  EXPECT_THAT(refusal(npy<double>("<c8", "(2, 1)", {1, 2})), HasSubstr("astype"));
  EXPECT_THAT(refusal(npy<double>("|O", "(2, 1)", {1, 2})), HasSubstr("astype"));
  EXPECT_THAT(refusal(npy<double>("<f8", "(4294967296, 4294967296)", {})), HasSubstr("corrupted"));
  EXPECT_THAT(refusal(doubles_, "1\n"), HasSubstr("2 rows, but this file has 1 labels"));
  EXPECT_THAT(refusal(doubles_, "1\n2\n3\n"), HasSubstr("has more labels"));
  EXPECT_THAT(refusal(doubles_, npy<double>("<f8", "(3,)", {1, 2, 3})), HasSubstr("has 3 labels"));
  EXPECT_THAT(refusal(doubles_, doubles_), HasSubstr("shape (2,)"));
  EXPECT_THAT(refusal("1,2\n"), HasSubstr("goes with a NumPy array"));
  EXPECT_THAT(message_of([&] { read_dataset(write("rows", doubles_)); }), HasSubstr("--labels FILE"));
  EXPECT_THAT(message_of([&] { read_dataset(path("rows"), {.schema = Schema{.width = 2}}); }),
              HasSubstr("the model has 2 features"));
}

TEST_F(Npy, WrittenArraysReadBackWholeAndInBatches) {
  const Dataset data = generate::checkerboard(800'000);
  for (const char* labels : {"labels.npy", "labels.txt"}) {
    write_dataset(data, path("rows.npy"), {.labels_file = path(labels)});
    EXPECT_EQ(fingerprint(read_dataset(path("rows.npy"), {.labels_file = path(labels)})), fingerprint(data));
    std::vector<double> seen;
    read_batches(path("rows.npy"), {.schema = Schema{}, .labels_file = path(labels)},
                 [&](const Dataset& batch) {
                   EXPECT_LT(batch.rows(), data.rows());
                   EXPECT_EQ(rows_of(batch.features().take(std::array<std::size_t, 1>{0})),
                             rows_of(data.features().take(std::array{seen.size()})));
                   seen.insert(seen.end(), batch.labels().values.begin(), batch.labels().values.end());
                 });
    EXPECT_TRUE(seen == data.labels().values);
  }
}

}  // namespace
}  // namespace softmargin::testing
