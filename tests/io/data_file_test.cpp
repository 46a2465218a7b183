#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <random>
#include <thread>

#include <softmargin/files.hpp>
#include <softmargin/generate.hpp>

#include "data/fingerprint.hpp"
#include "io/line_blocks.hpp"
#include "io/scratch.hpp"

namespace softmargin::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  for (std::size_t k = 0; k < count; ++k) {
    all += text;
  }
  return all;
}

std::string compressed(const std::string& text, int filter) {
  std::string bytes(text.size() + 1024, '\0');
  std::size_t used = 0;
  archive* stream = archive_write_new();
  archive_entry* entry = archive_entry_new();
  archive_entry_set_filetype(entry, AE_IFREG);
  EXPECT_EQ(archive_write_add_filter(stream, filter), ARCHIVE_OK);
  archive_write_set_format_raw(stream);
  archive_write_open_memory(stream, bytes.data(), bytes.size(), &used);
  archive_write_header(stream, entry);
  archive_write_data(stream, text.data(), text.size());
  archive_write_free(stream);
  archive_entry_free(entry);
  return bytes.substr(0, used);
}

class DataFile : public ScratchTest {
 protected:
  // Lines enough for several steps of the reader.
  static constexpr std::size_t kManyLines = 60'000;
  static std::string long_line(const std::string& row) { return row + std::string(80, ' ') + '\n'; }

  Dataset parse(const std::string& text, const ReadOptions& options = {}) const {
    return read_dataset(write("rows.svm", text), options);
  }
  std::string refusal(const std::string& text, const ReadOptions& options = {}) const {
    return message_of([&] { parse(text, options); });
  }
};

TEST_F(DataFile, EverySpellingGivesTheSameRows) {
  for (const char* text :
       {"1 1:0.5 3:-2\n-1\n1 2:10\n", "1 1:0.5 3:-2\n-1\n1 2:10", "1 3:-2 1:0.5\n-1\n1 2:10\n",
        "1 qid:7 1:0.5 3:-2\n-1 qid:7\n1 qid:8 2:10\n", "1 0:0.5 2:-2\n-1\n1 1:10\n",
        "# a, b\n1 1:0.5 3:-2 # 4:1\n-1#x\n1 2:10#y\n", "1 1:0.5 3:-2\r\n-1\r\n1 2:10\r\n",
        "1 1:0.5 3:-2\r-1\r1 2:10\r", "\n1 1:0.5 3:-2\n \t\n\n-1\n1 2:10\n\n\x1a",
        "\ufeff1 1:0.5 3:-2\n-1\n\ufeff1 2:10\n",
        " +1\t1: .5  2:0 03:-2. \n-1.0 1:-0 2:1e-400\n1e0 2:+1E1\n"}) {
    SCOPED_TRACE(text);
    const Dataset data = parse(text);
    EXPECT_EQ(rows_of(data.features()), (Rows{{0.5, 0, -2}, {0, 0, 0}, {0, 10, 0}}));
    EXPECT_THAT(data.labels().values, ElementsAre(1, -1, 1));
  }
}

TEST_F(DataFile, FaultsNameTheFileTheLineAndTheText) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"1 1:0.5e-012:0.3", "'1:0.5e-012:0.3'"},
      {"1 2:.", "'2:.'"},
      {"1 1:nan", "'1:nan'"},
      {"1 1:-inf", "'1:-inf'"},
      {"1 1:1e999", "'1:1e999'"},
      {"1 1:", "'1:'"},
      {"1 1: 2:3", "'1:'"},
      {"1 1:0,5", "'1:0,5'"},
      {"1 1:+-1", "'1:+-1'"},
      {"1 1:0x10", "'1:0x10'"},
      {"1 2:1 2:3", "'2:3'"},
      {"1 2:0 1:1 2:3", "repeated"},
      {"1,3 1:1", "'1,3' is not one label"},
      {"nan 1:1", "'nan'"},
      {"1.2.3 1:1", "'1.2.3'"},
      {"1 -1:1", "'-1:1'"},
      {"1 1.5:1", "'1.5:1'"},
      {"1 :1", "':1'"},
      {"1 18446744073709551617:1", "'18446744073709551617:1'"},
      {"1:1 2:1", "has no label"},
      {"1 1:1 7", "'7'"},
      {"l 1:1", "'l' is a word"},
      {"caf\xe9 1:1", "'caf\\xe9' is not UTF-8"}};
  for (const auto& [line, shown] : faults) {
    EXPECT_THAT(refusal("1 1:1\r\n\r\n" + line + "\n1 x\n"),
                AllOf(HasSubstr("rows.svm, line 3: "), HasSubstr(shown)));
  }
}

TEST_F(DataFile, TheFirstFaultIsReportedWhereverBlocksEnd) {
  const std::string many = repeated(long_line("1 1:1"), kManyLines);
  EXPECT_THAT(refusal(many + "1 1:x\n" + many.substr(0, many.size() / 10) + "1 1:y\n"),
              HasSubstr("line 60001: the value in '1:x'"));
  EXPECT_THAT(refusal(many + "yes 1:1\n"), HasSubstr("line 60001: the label 'yes'"));
  for (const std::size_t length :
       {LineBlocks::kBlockBytes - 2, LineBlocks::kBlockBytes - 1, 3 * LineBlocks::kBlockBytes}) {
    EXPECT_THAT(refusal(std::string(length, '#') + "\r\n1 1:1\r\n1 x"), HasSubstr("line 3:"));
  }
}

TEST_F(DataFile, TablesAndOtherFilesAreNeverMisread) {
  for (const char* text : {"1,0.5,2\n", "1;0,5;2\n", "1\t0.5\t2\n", "a b y\n1 0.5 2\n", "1|0.5|2\n"}) {
    EXPECT_EQ(rows_of(parse(text).features()), (Rows{{1, 0.5}})) << text;
  }
  EXPECT_THAT(refusal("2020-01-01 12:30\n"), HasSubstr("line 1"));
  EXPECT_THAT(refusal({"\xff\xfe"
                       "1\0",
                       4}),
              HasSubstr("UTF-16"));
  EXPECT_THAT(refusal({"PK\3\4\0", 5}), HasSubstr("binary"));
  EXPECT_THAT(refusal(""), HasSubstr("no rows"));
  EXPECT_THAT(refusal("# nothing\n\n"), HasSubstr("no rows"));
  EXPECT_THAT(message_of([&] { read_dataset(path("absent")); }), HasSubstr("absent: No such file"));
  EXPECT_THAT(message_of([&] { read_dataset(path("")); }), HasSubstr("Is a directory"));
}

TEST_F(DataFile, NumbersAreRoundedCorrectly) {
  std::mt19937_64 random(1);
  std::string text;
  Rows expected;
  for (int row = 0; row < 5000; ++row) {
    std::string digits = std::to_string(random()).substr(0, 1 + random() % 20);
    digits.insert(random() % (digits.size() + 1), ".");
    digits += row % 10 == 0 ? fmt::format("e{}", static_cast<int>(random() % 610) - 325) : "";
    text += "1 1:" + digits + '\n';
    expected.push_back({std::strtod(digits.c_str(), nullptr)});
  }
  EXPECT_EQ(rows_of(parse(text).features()), expected);
}

TEST_F(DataFile, LabelsMayBeWords) {
  const Dataset data =
      parse(repeated(long_line(">50K 1:1"), kManyLines) + "C# 1:2\n<=50K 1:3\n\xc3\xa9 1:4\n");
  EXPECT_THAT(data.labels().words, ElementsAre("<=50K", ">50K", "C#", "\xc3\xa9"));
  EXPECT_THAT(std::vector(data.labels().values.end() - 4, data.labels().values.end()),
              ElementsAre(1, 2, 0, 3));
}

TEST_F(DataFile, RowsForAModelMayHaveAnyLabelsOrNone) {
  const Dataset data = parse("+1.0 1:1\n? 1:2\nnan 1:3\n1:4\n", {.schema = Schema{}});
  EXPECT_EQ(rows_of(data.features()), (Rows{{1}, {2}, {3}, {4}}));
  EXPECT_THAT(data.labels().words, ElementsAre("1", "?", "nan"));
  EXPECT_THAT(data.labels().values, ElementsAre(0, 1, 2, 1));
}

TEST_F(DataFile, TheIndexBaseIsGuessedOnlyWithoutAModel) {
  EXPECT_EQ(parse("1 1:5\n").schema().index_base, 1);
  EXPECT_EQ(parse("1 0:0 1:5\n").schema().index_base, 0);
  EXPECT_EQ(rows_of(parse("1 1:5\n", {.schema = Schema{0}}).features()), (Rows{{0, 5}}));
  EXPECT_THAT(refusal("1 0:5\n", {.schema = Schema{1}}), HasSubstr("line 1: '0:5' has index 0"));
  EXPECT_EQ(rows_of(parse("1 0:5\n", {.schema = Schema{1}, .index_base = 0}).features()), (Rows{{5}}));

  const Rows late = rows_of(parse(repeated(long_line("1 1:5"), kManyLines) + "1 0:7\n").features());
  EXPECT_THAT(late.front(), ElementsAre(0, 5));
  EXPECT_THAT(late.back(), ElementsAre(7, 0));
}

TEST_F(DataFile, MemoryFollowsTheStoredValues) {
  EXPECT_FALSE(parse("1 1:1 2:2\n1 1:3\n").features().is_sparse());
  for (const std::int64_t index : {std::int64_t{1'400'000}, std::int64_t{5} << 40U}) {
    const Matrix rows =
        parse(repeated(long_line("1 1:1"), kManyLines) + fmt::format("1 {}:2\n", index)).features();
    EXPECT_EQ(rows.columns(), index);
    EXPECT_EQ(rows.stored_values(), kManyLines + 1);
    EXPECT_EQ(std::get<Matrix::Sparse>(rows.storage()).indices.back(), index - 1);
  }
}

TEST_F(DataFile, RowsSurviveEveryChangeOfForm) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    std::string text;
    Rows expected;
    std::size_t columns = 2;
    std::size_t nonzeros = 0;
    for (int stretch = 0; stretch < 12; ++stretch) {
      columns += random() % 3;
      const bool full = random() % 2 == 0;
      for (int row = 0; row < 200; ++row) {
        std::string line = "1";
        std::vector<double>& values = expected.emplace_back(columns);
        for (std::size_t column = full ? 0 : columns - 1; column < columns; ++column, ++nonzeros) {
          values[column] = static_cast<double>(1 + random() % 99);
          line += fmt::format(" {}:{}", column + 1, values[column]);
        }
        text += fmt::format("{:<2700}\n", line);
      }
    }
    for (std::vector<double>& values : expected) {
      values.resize(columns);
    }
    const Matrix rows = parse(text, {.threads = 1}).features();
    EXPECT_TRUE(rows_of(rows) == expected) << seed;
    EXPECT_EQ(rows.is_sparse(), rows.rows() * columns > 2 * nonzeros + rows.rows()) << seed;
  }
}

TEST_F(DataFile, WrittenRowsReadBackExactlyOnAnyThreads) {
  const Dataset data = generate::noisy(20'000);
  write_dataset(data, path("noisy"));
  EXPECT_EQ(fingerprint(read_dataset(path("noisy"))), fingerprint(data));
  EXPECT_EQ(fingerprint(read_dataset(path("noisy"), {.threads = 1})), fingerprint(data));

  write_dataset({Matrix::dense(2, 3, {0, 1.0 / 3, 0, 0, 5e-324, 0}), {{1, 0}, {"a", "b"}}, {0}},
                path("edges"));
  EXPECT_EQ(read("edges"), "b 0:0 1:0.3333333333333333 2:0\na 1:5e-324\n");
  for (const char* word : {"two words", "1", "#a", ""}) {
    EXPECT_THROW(write_dataset({Matrix::dense(1, 1, {1}), {{0}, {word}}}, path("word")), InvalidArgument)
        << word;
  }
}

TEST_F(DataFile, BatchesHoldEveryRowInOrder) {
  constexpr std::size_t kRows = 1'300'000;
  std::string text;
  for (std::size_t row = 0; row < kRows; ++row) {
    text.append(std::to_string(row)).append(" 1:1\n");
  }
  std::size_t rows = 0;
  std::size_t batches = 0;
  read_batches(write("long", text), {.schema = Schema{}, .threads = 2}, [&](const Dataset& batch) {
    EXPECT_EQ(batch.labels().values.front(), rows);
    rows += batch.rows();
    EXPECT_EQ(batch.labels().values.back(), rows - 1);
    ++batches;
  });
  EXPECT_EQ(rows, kRows);
  EXPECT_GT(batches, 1);
}

TEST_F(DataFile, CompressedStreamsAreReadWholeOrRefused) {
  const Dataset data = generate::checkerboard(6000);
  write_dataset(data, path("plain"));
  for (const int filter :
       {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_ZSTD}) {
    SCOPED_TRACE(filter);
    const std::string bytes = compressed(read("plain"), filter);
    EXPECT_EQ(fingerprint(parse(bytes)), fingerprint(data));
    EXPECT_EQ(parse(bytes + bytes).rows(), 2 * data.rows());
    for (const std::size_t kept : {std::size_t{40}, bytes.size() / 2, bytes.size() - 1}) {
      EXPECT_THAT(refusal(bytes.substr(0, kept)), HasSubstr("truncated")) << kept;
      EXPECT_THAT(refusal(bytes + bytes.substr(0, kept)), HasSubstr("truncated")) << kept;
    }
  }
}

TEST_F(DataFile, DamagedCompressedDataIsNeverMisread) {
  write_dataset(generate::checkerboard(100), path("plain"));
  for (const int filter : {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ}) {
    const std::string bytes = compressed(read("plain"), filter);
    for (std::size_t at = 200; at < 260; ++at) {
      std::string damaged = bytes;
      damaged.at(at) = static_cast<char>(bytes[at] ^ 4);
      ASSERT_THAT(refusal(damaged), HasSubstr("damaged")) << filter << ' ' << at;
    }
  }
}

TEST_F(DataFile, APipeIsReadAndASilentOneCanBeInterrupted) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  EXPECT_THROW(read_dataset(path("pipe"), {.progress = [](const Progress&) { return false; }}), Interrupted);

  const std::jthread writer([&] { write("pipe", compressed("1 1:2\n-1 1:3\n", ARCHIVE_FILTER_XZ)); });
  EXPECT_EQ(rows_of(read_dataset(path("pipe")).features()), (Rows{{2}, {3}}));
}

TEST_F(DataFile, ProgressCountsRowsAndCanInterrupt) {
  const std::string text = repeated(long_line("1 1:1"), kManyLines);
  std::vector<std::int64_t> counts;
  parse(text, {.threads = 1, .progress = [&](const Progress& progress) {
                 counts.push_back(progress.rows);
                 return true;
               }});
  ASSERT_GT(counts.size(), 1);
  EXPECT_EQ(counts.back(), kManyLines);
  EXPECT_THROW(parse(text, {.progress = [](const Progress&) { return false; }}), Interrupted);
}

}  // namespace
}  // namespace softmargin::testing
