#include <fmt/format.h>

#include <random>

#include <softmargin/files.hpp>
#include <softmargin/generate.hpp>

#include "data/fingerprint.hpp"
#include "io/scratch.hpp"
#include "io/table_cells.hpp"
#include "io/text.hpp"

namespace softmargin::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Table : public ScratchTest {
 protected:
  Dataset parse(const std::string& text, const ReadOptions& options = {}) const {
    return read_dataset(write("table", text), options);
  }
  Rows rows(const std::string& text, const ReadOptions& options = {}) const {
    return rows_of(parse(text, options).features());
  }
  std::string refusal(const std::string& text, const ReadOptions& options = {}) const {
    return message_of([&] { parse(text, options); });
  }
  std::string notes(const std::string& text, ReadOptions options = {}) const {
    std::string all;
    options.note = [&](const std::string& note) { all += note + '\n'; };
    parse(text, options);
    return all;
  }
};

TEST_F(Table, EverySpellingGivesTheSameRows) {
  for (const char* text :
       {"a,b,kind\n0.5,-2,big cat\n1200.25,0,dog\n",
        "0.5,-2,big cat\n1200.25,0,dog",
        "\ufeffa,b,kind\r\n0.5,-2,big cat\r\n\r\n,,\r\n1200.25,0,dog\r\n\x1a",
        "a,b,kind\r0.5,-2,big cat\r1200.25,0,dog\r",
        "a\tb\tkind\n0.5\t-2\tbig cat\n1200.25\t0\tdog\n",
        "a;b;kind\n0,5;-2;big cat\n1200,25;0;dog\n",
        "0,5;\u22122;big\u00a0cat\n1.200,25;0;dog\n",
        "sep=;\na;b;kind\n0.5;-2;big cat\n1'200.25;0;dog\n",
        "a|b|kind\n.5|-2.|big cat\n1.20025e3|+0|dog\n",
        "a    b kind\n0.5 -2  \"big cat\"\n 1200.25 0 dog \n",
        "\"a\",\"b\nin cm\",\"kind\"\n\"0.5\",\"-2\",\"big cat\"\n\"1,200.25\",\"0\",\"dog\"\n",
        "a,b,kind\n\"0,5\",-2,big cat\n\"1 200,25\",0,dog\n",
        " a , b , kind \n 0.5 ,\t-2 , \"big cat\" \n1200.25\u00a0,0,dog  \n",
        "Animals, by size\nExported 12:30\n\na,b,kind\n0.5,-2,big cat\n1200.25,0,dog\n",
        "Animals,,\n,,\n0.5,-2,big cat\n1200.25,0,dog\n",
        ",Animals,,,\n,a,b,kind,\n,0.5,-2,big cat,\n,1200.25,0,dog,\n",
        "# made by hand\n# a,b,kind\n0.5,-2,big cat\n# a remark\n1200.25,0,dog\n",
        ",a,b,kind\n0,0.5,-2,big cat\n1,1200.25,0,dog\n",
        "a,b,kind\n0.5,-2,big cat\na,b,kind\n1200.25,0,dog\n",
        "Label,a,b\nbig cat,0.5,-2\ndog,1200.25,0\n"}) {
    SCOPED_TRACE(text);
    const Dataset data = parse(text);
    EXPECT_EQ(rows_of(data.features()), (Rows{{0.5, -2}, {1200.25, 0}}));
    EXPECT_THAT(data.labels().words, ElementsAre("big cat", "dog"));
    EXPECT_THAT(data.labels().values, ElementsAre(0, 1));
  }
}

TEST_F(Table, FaultsNameTheLineTheColumnAndTheRemedy) {
  const std::vector<std::array<std::string, 3>> faults{
      {"1,,0", "line 4, column 2 ('b'): the cell is empty", "--ignore 2"},
      {"NA,2,0", "line 4, column 1 ('a'): the cell is 'NA'", "remove the row"},
      {"1,red,0", "line 4, column 2 ('b'): 'red'", "--label 2"},
      {"1,inf,0", "line 4, column 2", "finite"},
      {"1,5%,0", "line 4, column 2", "'5%'"},
      {"1,\"1,23,4\",0", "line 4, column 2", "'1,23,4'"},
      {"1,\"0,5\",0", "line 4, column 2", "--decimal"},
      {"1,2,", "line 4, column 3 ('c'): the label is empty", "fill it in"},
      {"1,2,caf\xe9", "line 4, column 3", "--encoding"},
      {"1,2,\"x", "line 4, column 3", "quote"},
      {"1,2", "line 4: the table has 3 columns", "has 2"},
      {"1,2,3,4", "line 4: the table has 3 columns", "has 4"},
      {"#N/A,2,0", "line 4, column 1", "missing"}};
  for (const auto& [line, place, remedy] : faults) {
    EXPECT_THAT(refusal("a,b,c\r\n1.5,2,0\r\n\r\n" + line + "\n3.5,4,1\n"),
                AllOf(HasSubstr("table, " + place), HasSubstr(remedy)));
  }
  EXPECT_THAT(refusal("1,,0\n1,2,1\n1,3,0\n"), HasSubstr("line 1, column 2"));
  EXPECT_THAT(refusal("1,NA,0\n1,2,1\n"), HasSubstr("line 1, column 2"));
  EXPECT_THAT(refusal("a,a,c\n1,2,1\n"), HasSubstr("columns 1 and 2 are both named 'a'"));
  EXPECT_THAT(refusal("a,,c\n1,2,1\n"), HasSubstr("column 2 has no name"));
  EXPECT_THAT(refusal("a,b,c\n"), HasSubstr("no rows"));
  EXPECT_THAT(refusal("label,a\ncat,1\ndog,2\nTotal,3\n"), HasSubstr("'Total'"));
  EXPECT_THAT(refusal("1 1:2\n", {.label = "1"}), HasSubstr("LIBSVM text"));
}

TEST_F(Table, ARowOfSumsIsRefusedWhereverItsWordStands) {
  const std::string rows =
      "1,x,red,0.5,2.5\n2,y,red,1.5,3.5\n3,z,blue,2.5,1.5\n4,w,blue,0.5,1.5\n5,v,red,1,1\n";
  const std::string top = "ID,name,colour,a,price\n" + rows;
  const ReadOptions options{.label = "price", .ignore = {"name"}};
  for (const char* last :
       {"Total,,red,5,9\n", "9,Grand Total:,red,5,9\n\n", "9,,SUM,5,9", "Subtotal,,red,5,9\n9,u,red,1,1\n"}) {
    EXPECT_THAT(refusal(top + last, options), AllOf(HasSubstr("line 7"), HasSubstr("sum up the others")))
        << last;
  }
  EXPECT_EQ(parse(top + "6,mean,red,5,9\n7,u,red,1,1\n", options).rows(), 7);
  EXPECT_EQ(parse(top + "6,t,average,5,9\n7,u,average,1,1\n", options).rows(), 7);
  EXPECT_EQ(parse(top + "Total,,red,5,9\n", {.schema = parse(top, options).schema()}).rows(), 6);
}

TEST_F(Table, AModelsCategoriesTellAFirstRowFromAHeader) {
  const Dataset data = parse("e,x,s\np,b,y\ne,x,y\np,b,s\n", {.label = "1", .header = false});
  const ReadOptions later{.schema = data.schema()};
  EXPECT_EQ(rows("x,s\nb,y\n", later), (Rows{{0, 1, 1, 0}, {1, 0, 0, 1}}));
  EXPECT_EQ(rows("p,b,s\n", later), (Rows{{1, 0, 1, 0}}));
  EXPECT_THAT(refusal("cap,skin\nb,y\n", later), HasSubstr("--header or --no-header"));
}

TEST_F(Table, NoColumnThatMayBeTheLabelIsLeftOutAsAnId) {
  const std::string text = "a,b,Index\n0.5,1,7\n1.5,2,9\n";
  EXPECT_THAT(refusal(text), HasSubstr("column 3 ('Index') may be the label"));
  EXPECT_THAT(parse(text, {.label = "Index"}).labels().values, ElementsAre(7, 9));
  EXPECT_EQ(rows(text, {.label = "b"}), (Rows{{0.5}, {1.5}}));
}

TEST_F(Table, AnyColumnOfRowsForAModelCanBeRepeated) {
  const std::string text = "a,b,label\n0.5,1,no\n1.5,2,yes\n";
  for (const auto& [column, cells] : {std::pair("b", "12"), {"label", "noyes"}}) {
    std::string ids;
    const Dataset data =
        parse(text, {.schema = parse(text).schema(), .id = column, .take_ids = [&](auto run) {
                       ids = std::ranges::fold_left(run, ids, std::plus());
                     }});
    EXPECT_EQ(ids, cells);
    EXPECT_EQ(rows_of(data.features()), (Rows{{0.5, 1}, {1.5, 2}}));
    EXPECT_THAT(data.labels().words, ElementsAre("no", "yes"));
  }
}

TEST_F(Table, RowsThatNeedNoLabelLoseNoFeature) {
  const ReadOptions optional{.labels_are_optional = true};
  EXPECT_EQ(rows("a,b\n1,0.5\n2,1.5\n", optional), (Rows{{1, 0.5}, {2, 1.5}}));
  for (const char* text : {"a,label\n1,0.5\n2,1.5\n3,2\n", "1,1\n2,-1\n3,1\n", "a,b\n1,ok\n2,ok\n3,odd\n"}) {
    EXPECT_EQ(rows(text, optional), (Rows{{1}, {2}, {3}})) << text;
  }
  EXPECT_THAT(refusal("1,5\n2,6\n3,7\n", optional), HasSubstr("--label 2 or --label none"));
  EXPECT_EQ(rows("1,5\n2,6\n3,7\n", {.label = "none"}), (Rows{{1, 5}, {2, 6}, {3, 7}}));
}

TEST_F(Table, LabelsThatAreSpeltNearlyAlikeAreNoted) {
  EXPECT_THAT(notes("a,label\n1,yes\n2,Yes\n3,no\n"), HasSubstr("'Yes' and 'yes' differ only in case"));
}

TEST_F(Table, WhatIsAmbiguousNamesTheOptionThatSettlesIt) {
  for (const std::string number : {"1,234", "1.234"}) {
    const std::string text = "a;b\n" + number + ";1\n";
    EXPECT_THAT(refusal(text), AllOf(HasSubstr("line 2, column 1"), HasSubstr("--decimal")));
    EXPECT_EQ(rows(text, {.decimal = number[1]}), Rows{{1.234}});
    EXPECT_EQ(rows(text, {.decimal = number[1] == '.' ? ',' : '.'}), Rows{{1234}});
  }
  EXPECT_EQ(rows("1,234;1\n0,5;0\n"), (Rows{{1.234}, {0.5}}));
  for (const char* text : {"age,2020,2021\n1,2,0\n3,4,1\n", "0,1,2\n0.5,2,0\n1.5,4,1\n"}) {
    EXPECT_THAT(refusal(text), HasSubstr("--header or --no-header"));
    EXPECT_EQ(parse(text, {.header = true}).rows(), 2);
  }
  EXPECT_EQ(parse("0,1,2\n0.5,2,0\n", {.header = false}).rows(), 2);
  EXPECT_EQ(parse("0,1,target\n0.5,2,0\n").rows(), 1);
}

TEST_F(Table, TheLabelIsChosenAndNamed) {
  EXPECT_THAT(notes("a,b,c\n1,2,3\n"), HasSubstr("the label is column 3 ('c'); --label"));
  EXPECT_THAT(notes("a,Target,c\n1,2,3\n"), HasSubstr("the label is column 2 ('Target')"));
  EXPECT_THAT(notes("# a b c\n1 2 3\n"), HasSubstr("column 3 ('c')"));
  EXPECT_THAT(notes("# a remark on the rows\n1 2 3\n"), HasSubstr("column 3;"));
  EXPECT_THAT(notes("x,y,z\n1,2,3\n"), HasSubstr("column 3"));
  EXPECT_THAT(notes("cat,0.5\ndog,1\ncat,2\n"), HasSubstr("column 1"));
  EXPECT_THAT(refusal("m,1,0\nf,2,1\nm,3,0\n"), HasSubstr("--ignore 1"));

  const std::string text = "id,\"a, b\",w,c,note,d\nr1,1,0.5,7,,2\nr2,3,0,8,\"x\ny\",4\n";
  for (const ReadOptions& options : {ReadOptions{.label = "c", .weight = "w", .ignore = {"id, note"}},
                                     ReadOptions{.label = "4", .weight = "-4", .ignore = {"first", "5-5"}}}) {
    const Dataset data = parse(text, options);
    EXPECT_EQ(rows_of(data.features()), (Rows{{1, 2}, {3, 4}}));
    EXPECT_THAT(data.labels().values, ElementsAre(7, 8));
    EXPECT_EQ(std::vector(data.weights().begin(), data.weights().end()), (std::vector{0.5, 0.0}));
    EXPECT_THAT(data.schema().column_names, ElementsAre("a, b", "d"));
  }
  EXPECT_THAT(refusal(text, {.label = "e"}),
              AllOf(HasSubstr("--label: there is no column 'e'"), HasSubstr("'note'")));
  EXPECT_THAT(refusal(text, {.label = "c", .weight = "4"}), HasSubstr("already taken"));
  EXPECT_THAT(refusal("1,-1,0\n", {.weight = "2"}), HasSubstr("line 1, column 2: the weight -1 is negative"));
}

TEST_F(Table, IdsAreNoFeatures) {
  for (const std::string name : {"id", "Patient ID", "sample_id", "PassengerId", "ID number", "index"}) {
    const std::string text = name + ",a,kind\n7,1,cat\n8,2,dog\n9,3,cat\n";
    EXPECT_EQ(rows(text), (Rows{{1}, {2}, {3}})) << name;
    EXPECT_THAT(notes(text), HasSubstr("--id none"));
    EXPECT_EQ(rows(text, {.id = "none"})[0], (std::vector{7.0, 1.0}));
    EXPECT_EQ(rows(text, {.id = "a"})[0], std::vector{7.0});
  }
  for (const char* text : {"acid,c\n7,0\n8,1\n", "idle,c\n7,0\n8,1\n", "VALID,c\n7,0\n8,1\n",
                           "Id,c\n7,0\n8.5,1\n", "shop_id,c\n7,0\n7,1\n"}) {
    EXPECT_EQ(rows(text)[0], std::vector{7.0}) << text;
  }
  EXPECT_THAT(notes("shop_id,c\n7,0\n7,1\n"), HasSubstr("is used as a feature"));
  EXPECT_EQ(parse("a,kind,id\n1,cat,r1\n2,dog,r2\n").schema().label_name, "kind");
}

TEST_F(Table, IdsComeInOrderAndAsTheyAreWritten) {
  std::vector<std::string> expected{"007", "a,\"b\"", "", "=1"};
  std::string text = "a,name,c\n1,007,0\n1,\"a,\"\"b\"\"\",0\n\n1,,0\n1,'=1,0\n";
  for (int row = 0; row < 100'000; ++row) {
    text += fmt::format("1,{},0\n", expected.emplace_back(fmt::format("r{}", row)));
  }
  std::vector<std::string> ids;
  const ReadOptions options{.id = "name", .take_ids = [&](std::span<const std::string> run) {
                              ids.insert(ids.end(), run.begin(), run.end());
                            }};
  EXPECT_EQ(parse(text, options).schema().column_roles, "fil");
  EXPECT_EQ(ids, expected);
  EXPECT_THAT(refusal("a,name,c\n1,caf\xe9,0\n", options), HasSubstr("--encoding"));
}

TEST_F(Table, ColumnsOfTextAreNamedTogetherAndRemarksAreNoLabel) {
  const std::string text = "day,kind,a,notes\n1 May,cat,1.5,shy\n2 May,dog,2,\n3 May,cat,3,\n";
  EXPECT_THAT(refusal(text),
              AllOf(HasSubstr("column 1 ('day'), column 4 ('notes')"), HasSubstr("--ignore 1,4")));
  EXPECT_EQ(rows(text, {.ignore = {"1,4"}}).size(), 3);
}

TEST_F(Table, AModelThatUsedItsIdsKeepsThem) {
  const ReadOptions model{.schema = parse("id,a,c\n7,1,0\n8,2,1\n", {.id = "none"}).schema()};
  for (const char* text : {"id,a,c\n7,1,0\n8,2,1\n", "a,ID\n1,7\n2,8\n", "7,1,0\n8,2,1\n"}) {
    EXPECT_EQ(rows(text, model), (Rows{{7, 1}, {8, 2}})) << text;
  }
}

TEST_F(Table, EachCategoryBecomesAFeature) {
  const std::string body = "south,1,no\nnorth,2,no\n\"south\" ,3,yes\nNA,4,yes\nnorth,5,no\n";
  const Rows expected{{0, 0, 1, 1}, {0, 1, 0, 2}, {0, 0, 1, 3}, {1, 0, 0, 4}, {0, 1, 0, 5}};
  const Dataset data = parse("area,a,label\n" + body);
  EXPECT_EQ(rows_of(data.features()), expected);
  EXPECT_THAT(data.schema().column_names, ElementsAre("area=", "area=north", "area=south", "a"));
  EXPECT_EQ(rows(body, {.label = "last"}), expected);
  EXPECT_THAT(refusal(body), HasSubstr("the label may be column 3 or column 1; name it with --label"));

  const ReadOptions model{.schema = data.schema()};
  const std::string later = "a,area\n6,South\n7,east\n8,\n";
  EXPECT_EQ(rows(later, model), (Rows{{0, 0, 1, 6}, {0, 0, 0, 7}, {1, 0, 0, 8}}));
  EXPECT_THAT(notes(later, model), HasSubstr("never saw, such as 'east'"));
  EXPECT_EQ(rows("north,6\n", model), (Rows{{0, 1, 0, 6}}));
  EXPECT_EQ(rows("code,c\n7,0\n7.0,1\n007,0\n0,1\n", {.categories = {"code"}}),
            (Rows{{0, 1}, {0, 1}, {0, 1}, {1, 0}}));
}

TEST_F(Table, CategoriesComeFromTheWholeOfASortedFile) {
  constexpr int kRows = 60'000;
  std::string text = "size,area,label\n";
  for (int row = 0; row < kRows; ++row) {
    text += fmt::format("{},{}\n", row % 2 == 0 ? "big" : "small", row + 1 < kRows ? "west,no" : "east,yes");
  }
  const Dataset data = parse(text);
  EXPECT_EQ(rows_of(data.features()).front(), (std::vector{1.0, 0.0, 0.0, 1.0}));
  EXPECT_EQ(rows_of(data.features()).back(), (std::vector{0.0, 1.0, 1.0, 0.0}));
  EXPECT_THAT(refusal(text + "big,3.5,no\n"), HasSubstr("line 60002, column 2 ('area'): '3.5' is a number"));
  EXPECT_THAT(refusal(text + "Big,east,no\n"), HasSubstr("'Big' and 'big' differ only in case"));
  EXPECT_THAT(refusal(text + "big.,east,no\n"), HasSubstr("'big' and 'big.' differ"));
  EXPECT_EQ(parse(text + "Big,east,no\n", {.categories = {"1"}}).features().columns(), 5);
}

TEST_F(Table, DoubtfulWordsAreNoCategories) {
  for (const char* text : {"a,label\n5%,0\n5%,1\n6%,0\n6%,1\n", "a,label\nAl,0\nBo,1\nCy,0\nAl,1\n"}) {
    EXPECT_THAT(refusal(text), HasSubstr("--categories 1")) << text;
  }
  EXPECT_THAT(refusal("kind,count\ncat,1\ncat,2\ndog,3\ndog,4\n"), HasSubstr("the label may be"));
  EXPECT_THAT(refusal("red,no\nred,yes\nblue,no\nblue,yes\n"), HasSubstr("--header or --no-header"));
}

TEST_F(Table, MissingNumbersAreFilledAsInTraining) {
  const std::string text = "a,b,w,label\n,1,1,0\n0,2,1,1\n3,NA,1,0\n90,90,0,1\n";
  EXPECT_THAT(refusal(text), HasSubstr("--fill mean"));
  EXPECT_EQ(rows(text, {.weight = "w", .fill = Fill::zero}), (Rows{{0, 1}, {0, 2}, {3, 0}, {90, 90}}));
  const Dataset data = parse(text, {.weight = "w", .fill = Fill::mean});
  EXPECT_EQ(rows_of(data.features()), (Rows{{1.5, 1}, {0, 2}, {3, 1.5}, {90, 90}}));
  EXPECT_EQ(rows("b,a\n?,10\n20,\n", {.schema = data.schema()}), (Rows{{10, 1.5}, {1.5, 20}}));
  EXPECT_THAT(refusal("a,b,label\n1,,0\n2,,1\n", {.fill = Fill::mean}), HasSubstr("there is no mean"));
  EXPECT_THAT(refusal("a,label\n1,0\n2,\n", {.fill = Fill::mean}), HasSubstr("the label is empty"));
}

TEST_F(Table, RowsForAModelAreMatchedByNameOrLaidOutAsInTraining) {
  const ReadOptions model{
      .schema = parse("id,kind,a,b c\nr,cat,1,2\n", {.label = "kind", .ignore = {"id"}}).schema()};
  for (const char* text : {"b c,kind,a\n2,cat,1\n", "extra,A,B_C,Kind\n,1,2,cat\n", "r,cat,1,2\n"}) {
    EXPECT_EQ(rows(text, model), (Rows{{1, 2}})) << text;
    EXPECT_EQ(parse(text, model).labels().text(0), "cat") << text;
  }
  for (const char* text : {"b c;a\n2;1\n", "a,b c,kind\n1,2,\n", "1,2\n"}) {
    EXPECT_EQ(rows(text, model), (Rows{{1, 2}})) << text;
    EXPECT_EQ(parse(text, model).labels().text(0), "?") << text;
  }
  EXPECT_THAT(refusal("a,b,kind\n1,2,cat\n", model), HasSubstr("needs the column 'b c'"));
  EXPECT_THAT(refusal("5,1,2\n", model), HasSubstr("the model has 2 features"));

  const ReadOptions unnamed{.schema = parse("1 1:1 2:2\n").schema()};
  EXPECT_EQ(rows("1,2,0\n", unnamed), (Rows{{1, 2}}));
  EXPECT_EQ(rows("label,p,q\n0,1,2\n", unnamed), (Rows{{1, 2}}));
  EXPECT_THAT(refusal(",2,0\n", unnamed), HasSubstr("column 1: the cell is empty"));
  EXPECT_EQ(rows("x\n1.5\n2\n", {.schema = parse("x,c\n1,0\n").schema()}), (Rows{{1.5}, {2}}));
}

TEST_F(Table, OtherEncodingsAreReadOnlyByName) {
  const std::string latin = "a,c\n1,caf\xe9\n";
  EXPECT_EQ(parse(latin, {.encoding = "windows-1252"}).labels().text(0), "café");
  EXPECT_THAT(refusal(latin, {.encoding = "utf-8"}), HasSubstr("byte 10 is not valid"));
  EXPECT_THAT(refusal(latin, {.encoding = "klingon"}), HasSubstr("'klingon' is unknown"));
  std::string wide = "\xff\xfe";
  for (int row = 0; row < 20'000; ++row) {
    wide.append("1\0\t\0\x3d\xd8\x31\xdc\r\0\n\0", 12);
  }
  EXPECT_THAT(refusal(wide), HasSubstr("--encoding utf-16"));
  const Dataset data = parse(wide, {.encoding = "utf-16"});
  EXPECT_EQ(data.rows(), 20'000);
  EXPECT_THAT(data.labels().words, ElementsAre("\U0001F431"));
}

TEST_F(Table, QuotedLineBreaksSurviveWhereverBlocksEnd) {
  constexpr int kRows = 30'000;
  std::mt19937 random(1);
  std::string text = "a,note,c\r\n";
  for (int row = 0; row < kRows; ++row) {
    text += fmt::format("{},\"{}\r\n1,\"\"2\"\",3\n\",5\" disk\r\n", row, std::string(random() % 120, ' '));
  }
  const Rows all = rows(text, {.ignore = {"note"}});
  ASSERT_EQ(all.size(), kRows);
  EXPECT_EQ(all.back()[0], kRows - 1);
  EXPECT_THAT(refusal(text + "x,,a\n", {.ignore = {"note"}}),
              HasSubstr(fmt::format("line {}, column 1", 3 * kRows + 2)));
}

TEST_F(Table, WrittenTablesReadBackExactly) {
  const Dataset data = generate::noisy(15'000);
  for (const char* name : {"rows.csv", "rows.TSV"}) {
    write_dataset(data, path(name));
    EXPECT_EQ(fingerprint(read_dataset(path(name))), fingerprint(data));
    EXPECT_EQ(fingerprint(read_dataset(path(name), {.threads = 1})), fingerprint(data));
  }
  const Dataset weighted(Matrix::sparse(2, {0, 1, 1, 1, 1}, {1}, {1.0 / 3}),
                         {{0, 1, 2, 3}, {"'=1", "=A1", "NA", "a,\"b\""}}, {1, {"@a", "b"}}, {1, 2, 0, 4});
  write_dataset(weighted, path("words.csv"));
  EXPECT_EQ(
      read("words.csv"),
      "'@a,b,weight,label\n0,0.3333333333333333,1,''=1\n0,0,2,'=A1\n0,0,0,\"NA\"\n0,0,4,\"a,\"\"b\"\"\"\n");
  EXPECT_EQ(fingerprint(read_dataset(path("words.csv"), {.weight = "weight"})), fingerprint(weighted));
  EXPECT_NE(fingerprint({weighted.features(), weighted.labels()}), fingerprint(weighted));
  EXPECT_THROW(write_dataset(weighted, path("words.svm")), InvalidArgument);
}

TEST(CsvField, IsNeverAFormulaAndLeavesNumbersAlone) {
  for (const std::string text : {"=1+1", "+A1", "-2+3", "@SUM(A1)", "-inf"}) {
    EXPECT_EQ(csv_field(text), "'" + text);
  }
  EXPECT_EQ(csv_field("\t=1"), "\"'\t=1\"");
  for (const char* text : {"-1", "+1.5", "-", "a=b", "'a"}) {
    EXPECT_EQ(csv_field(text), text);
  }
}

TEST(Weights, MustBeOnePerRowFiniteAndNotNegative) {
  for (const auto& weights : {std::vector{1.0, 1.0}, {-1.0}, {std::nan("")}, {HUGE_VAL}}) {
    EXPECT_THROW(Dataset(Matrix::dense(1, 1, {1}), {{1}}, {}, weights), InvalidArgument);
  }
}

TEST_F(Table, LimitsAreRefusedByName) {
  EXPECT_THAT(refusal(std::string(kMostTableColumns, ',') + "1\n"), HasSubstr("more than 4194304 columns"));
  write_dataset(generate::noisy(1000), path("rows.csv"));
  EXPECT_THAT(refusal(read("rows.csv"), {.memory_bytes = 100'000}), HasSubstr("does not fit in memory"));
  EXPECT_EQ(parse(read("rows.csv"), {.memory_bytes = 200'000}).rows(), 1000);
}

}  // namespace
}  // namespace softmargin::testing
