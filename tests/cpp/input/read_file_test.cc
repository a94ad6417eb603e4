// Whole files: the table in them, its notation, and what is refused.
#include "intarsia/read_file.h"

#include <fstream>

#include "fixtures.h"

namespace intarsia {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ReadFileTest : public testing::Test {
 protected:
  std::shared_ptr<arrow::Table> Read(const std::vector<std::string>& contents,
                                     const ReadFileOptions& options = {}) {
    std::vector<std::string> paths;
    for (const std::string& content : contents) {
      paths.push_back(folder_ / std::to_string(paths.size()));
      std::ofstream(paths.back(), std::ios::binary) << content;
    }
    const auto rows = ReadFiles(paths, options);
    auto table = Unwrap(Unwrap(rows->ToTable())->CombineChunks());
    EXPECT_EQ(table->num_rows(), rows->row_count());
    return table;
  }

  void ExpectColumn(const std::vector<std::string>& contents, const ArrowType& type,
                    const std::string& json, const ReadFileOptions& options = {}) {
    const ArrayPtr column = Read(contents, options)->GetColumnByName("x")->chunk(0);
    EXPECT_TRUE(column->Equals(FromJson(type, json))) << contents.back() << column->ToString();
  }

  std::string Refusal(const std::vector<std::string>& contents,
                      const ReadFileOptions& options = {}) {
    try {
      return "It was read: " + Read(contents, options)->ToString();
    } catch (const InputError& error) {
      return error.what();
    }
  }

  TemporaryFolder folder_;
};

ReadFileOptions Typed(const ArrowType& type) {
  return {.schema = arrow::schema({arrow::field("x", type)})};
}

TEST_F(ReadFileTest, EveryLayoutGivesTheCleanTable) {
  const auto clean = Read({"site,day,x\nA,2026-04-13,1234.5\nNA,2026-04-14,\n"});
  ASSERT_EQ(clean->num_rows(), 2);
  for (const char* content : {
           "site;day;x\r\nA;13.04.2026;1.234,5\r\nNA;14.04.2026;NULL\r\n",
           "site\tday\tx\rA\t4/13/2026\t1,234.5\rNA\t4/14/2026\tn/a",
           "site | day | x\nA | 13 Apr 2026 | 1 234,5\nNA | 14 Apr 2026 |\n",
           "sep=;\nsite;day;x\nA;2026-04-13;1234,5\nNA;2026-04-14;\n",
           "Readings, by day\n\nsite,day,x\nA,2026-04-13,1234.5\n  \n\nNA,2026-04-14,\n,,\n",
           "Log;;\nExported:;2026-05-01;\n;;\nsite;day;x\nA;2026-04-13;1234,5\nNA;2026-04-14;\n",
           "# a, b\nsite,day,x\nA,2026-04-13,1234.5\nNA,2026-04-14,\n",
           "site,day,x,\nA,2026-04-13,1234.5,\nNA,2026-04-14,,\n",
           "site,day,x\nA,2026-04-13,1234.5,\nNA,2026-04-14,,\n",
           "site,day,x,\nA,2026-04-13,1234.5\nNA,2026-04-14,\n",
           "site,,day,x\nA,,2026-04-13,1234.5\nNA,,2026-04-14,\n",
           "\"site\", \"day\", \"x\"\n\"A\", \"2026-04-13\", 1234.5\n\"NA\", \"2026-04-14\",\n",
           "site,day,x\r\r\nA,2026-04-13,1234.5\r\r\nNA,2026-04-14,\r\r\n\x1a",
           R"({"site":"A","day":"2026-04-13","x":1234.5}

{"day":"2026-04-14","site":"NA"})",
       }) {
    EXPECT_TRUE(Read({content})->Equals(*clean)) << content;
  }
}

TEST_F(ReadFileTest, FirstRowIsKeptWhateverItLacks) {
  ExpectColumn({"site,x,y,z\nA,,,\nB,1,2,3\nC,4,5,6\n"}, arrow::int64(), "[null, 1, 4]");
  ExpectColumn({"site,x\nA,NA\nB,1\nC,4\n"}, arrow::int64(), "[null, 1, 4]");
  ExpectColumn({"site,x\nA,-\nB,1\nC,4\n"}, arrow::int64(), "[null, 1, 4]", {.null_values = {"-"}});
  ExpectColumn({"y:,z:,x\na,b,c\nd,e,f\n"}, arrow::utf8(), R"(["c", "f"])");
  ExpectColumn({"site,x\nA,true\nB,false\n"}, arrow::boolean(), "[true, false]");
  ExpectColumn({"x,y\na,b\nc,d\n"}, arrow::utf8(), R"(["a", "c"])");
  ExpectColumn({"x,0,1\n2026-04-03,5,6\n"}, arrow::date32(), "[20546]");
  ExpectColumn({",x\n0,5\n1,6\n"}, arrow::int64(), "[5, 6]");
}

TEST_F(ReadFileTest, CommasInCellsAreNotTakenForTheDelimiter) {
  ExpectColumn({"x\n1,5\n2,5\n"}, arrow::float64(), "[1.5, 2.5]");
  ExpectColumn({"x;wind, m/s\n1,5;2,5\n2,5;3,5\n"}, arrow::float64(), "[1.5, 2.5]");
  ExpectColumn({"x,y\na;b;c,1\nd;e;f,2\ng;h;i,3\n"}, arrow::utf8(),
               R"(["a;b;c", "d;e;f", "g;h;i"])");
}

TEST_F(ReadFileTest, DoubtAboutTheHeaderIsRefusedUntilItIsNamed) {
  const std::string units = "t,x\ns,m\n1,2\n3,4\n";
  EXPECT_THAT(Refusal({units}), AllOf(HasSubstr("Lines 1 and 2"), HasSubstr("data_line")));
  ExpectColumn({units}, arrow::int64(), "[2, 4]", {.header_line = 1, .data_line = 3});
  const std::string bare = "2026-04-03,2\n2026-04-04,4\n";
  EXPECT_THAT(Refusal({bare}), AllOf(HasSubstr("Line 1"), HasSubstr("column_names")));
  ExpectColumn({bare}, arrow::int64(), "[2, 4]", {.column_names = {"t", "x"}});
}

TEST_F(ReadFileTest, NoRowIsDroppedOrShifted) {
  EXPECT_THAT(Refusal({"t,x\n1,\"a\nb\"\n\n2\n3,c\n"}), HasSubstr("Line 5 has 1 cell, not 2"));
  EXPECT_THAT(Refusal({"t,x,y\n1,2,\n2,2,5,\n3,4,\n"}), HasSubstr("Line 3 has 4 cells, not 3"));
  EXPECT_THAT(Refusal({"t,x,\n1,2,\n2,2,5\n"}), HasSubstr("Line 3 has '5' in column 3"));
  EXPECT_THAT(Refusal({"site,t,x\nA,2026-04-03,1\nTotal,,1\n"}), HasSubstr("row of totals"));
  const std::string stray = "t,x\n1,\"a\n2,b\n3,\"c\n";
  EXPECT_THAT(Refusal({stray}), HasSubstr("quote on line 2"));
  ExpectColumn({stray}, arrow::utf8(), R"(["\"a", "b", "\"c"])", {.quotes = false});
}

TEST_F(ReadFileTest, OpenNumberIsRefusedUntilSomethingSettlesIt) {
  EXPECT_THAT(Refusal({"t;x\n1;7\n2;1,234\n"}),
              AllOf(HasSubstr("line 3, column 'x' holds '1,234'"), HasSubstr("Set decimal")));
  EXPECT_THAT(Refusal({"t;x\n1;1.234\n"}), HasSubstr("Set decimal"));
  EXPECT_THAT(Refusal({"t;x\n1;1,000\n"}, Typed(arrow::int64())), HasSubstr("Set decimal"));
  EXPECT_THAT(Refusal({"ids,x\n\"1,2\",1.234\n"}), HasSubstr("Set decimal"));
  EXPECT_THAT(Refusal({"t;x\n1;1,5\n2;2.5\n"}), HasSubstr("on line 2 it holds '1,5'"));
  ExpectColumn({"t,x\n1,1.234\n"}, arrow::float64(), "[1.234]");
  ExpectColumn({"t;x\n1;1,234\n"}, arrow::int64(), "[1234]", {.decimal = '.'});
  ExpectColumn({"t;x\n1;1,234\n2;0,5\n"}, arrow::float64(), "[1.234, 0.5]");
  ExpectColumn({"t;x\n0,5;1.234\n"}, arrow::int64(), "[1234]");
  ExpectColumn({"t;x\n1;1,234\n", "t;x\n2;0.5\n"}, arrow::float64(), "[1234, 0.5]");
}

TEST_F(ReadFileTest, OpenDateIsRefusedUntilSomethingSettlesIt) {
  const std::string open = "x\n01/02/1970\n";
  EXPECT_THAT(Refusal({open}), AllOf(HasSubstr("line 2, column 'x' holds '01/02/1970'"),
                                     HasSubstr("Set date_order")));
  ExpectColumn({open}, arrow::date32(), "[1]", {.date_order = DateOrder::kMonthDayYear});
  ExpectColumn({open, "x\n13/01/1970\n"}, arrow::date32(), "[31, 12]");
  ExpectColumn({"x\n01/01/1970\n"}, arrow::date32(), "[0]");
  EXPECT_THAT(Refusal({open, "x\n13/01/1970\n", "x\n01/13/1970\n"}), HasSubstr("Set date_order"));
  EXPECT_THAT(Refusal({"x\n13/01/1970\n01/13/1970\n"}), HasSubstr("in one way"));
}

TEST_F(ReadFileTest, LocalTimesNeedTheirZoneAndTheRepeatedHourItsRule) {
  const ArrowType zoned = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  const std::string autumn = "x\n2026-10-25 02:30\n2026-10-25 02:00\n2026-10-25 03:00\n";
  ReadFileOptions options = Typed(zoned);
  EXPECT_THAT(Refusal({autumn}, options), AllOf(HasSubstr("line 2"), HasSubstr("Set timezone")));
  options.timezone = "Europe/Paris";
  EXPECT_THAT(Refusal({autumn}, options), HasSubstr("Set repeated_hour"));
  EXPECT_THAT(Refusal({"x\n2026-03-29 02:30\n"}, options), HasSubstr("skipped"));
  options.repeated_hour = RepeatedHour::kInOrder;
  ExpectColumn({autumn}, zoned,
               R"(["2026-10-25T00:30Z", "2026-10-25T01:00Z", "2026-10-25T02:00Z"])", options);
  options.repeated_hour = RepeatedHour::kSecond;
  ExpectColumn({autumn}, zoned,
               R"(["2026-10-25T01:30Z", "2026-10-25T01:00Z", "2026-10-25T02:00Z"])", options);
}

TEST_F(ReadFileTest, SeriesShareTheInstantsOfTheRepeatedHour) {
  const ArrowType zoned = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  std::string autumn = "site,x\n";
  for (const char* site : {"a", "b", "b", "a"}) autumn += Cat(site, ",2026-10-25 02:00\n");
  ReadFileOptions options{.timezone = "Europe/Paris", .repeated_hour = RepeatedHour::kInOrder};
  EXPECT_THAT(Refusal({autumn}, options), HasSubstr("as keys"));
  options.keys = {"site"};
  ExpectColumn({autumn}, zoned,
               R"(["2026-10-25T00Z", "2026-10-25T00Z", "2026-10-25T01Z", "2026-10-25T01Z"])",
               options);
  EXPECT_THAT(Refusal({autumn + "a,2026-10-25 02:00\n"}, options), HasSubstr("line 6"));
}

TEST_F(ReadFileTest, WordAmongNumbersIsRefusedUntilItIsExplained) {
  const std::string content = "t,x\n1,5\n2,6\n3,-\n4,7\n";
  EXPECT_THAT(Refusal({content}), HasSubstr("line 4, column 'x' holds '-'"));
  ExpectColumn({content}, arrow::int64(), "[5, 6, null, 7]", {.null_values = {"-"}});
  ExpectColumn({content}, arrow::utf8(), R"(["5", "6", "-", "7"])", Typed(arrow::utf8()));
}

TEST_F(ReadFileTest, KeysKeepTheirNames) {
  ExpectColumn({"t,x\n1,NA\n"}, arrow::utf8(), R"(["NA"])", {.keys = {"x"}});
  ExpectColumn({"t,x\n1,1.1\n2,1.10\n"}, arrow::utf8(), R"(["1.1", "1.10"])", {.keys = {"x"}});
  ExpectColumn({"t,x\n1,1\n2,2\n3,2b\n"}, arrow::utf8(), R"(["1", "2", "2b"])", {.keys = {"X"}});
}

TEST_F(ReadFileTest, NamesFollowTheSchemaAndThenTheFirstFile) {
  const auto table =
      Read({" X ,Température\n1,2\n", "TEMPÉRATURE,x\n3,4\n"}, Typed(arrow::int32()));
  EXPECT_THAT(table->ColumnNames(), testing::ElementsAre("x", "Température"));
  EXPECT_TRUE(table->column(0)->chunk(0)->Equals(FromJson(arrow::int32(), "[1, 4]")));
  EXPECT_THAT(Refusal({"x,X \n1,2\n", "X,x\n1,2\n"}, Typed(arrow::int32())), HasSubstr("two col"));
}

TEST_F(ReadFileTest, JsonKeepsItsStringsDigitsAndNesting) {
  ExpectColumn({R"({"x":"12"})"}, arrow::utf8(), R"(["12"])");
  ExpectColumn({R"({"x":9007199254740993})"}, arrow::int64(), "[9007199254740993]");
  ExpectColumn({R"({"x":-Infinity,"y":"NaN\""})"}, arrow::float64(), "[-Inf]");
  ExpectColumn({R"({"x":0.10})"}, arrow::decimal128(3, 2), R"(["0.10"])",
               Typed(arrow::decimal128(3, 2)));
  const ArrowType nested = arrow::struct_(
      {arrow::field("a", arrow::list(arrow::float64())), arrow::field("b", arrow::utf8())});
  ExpectColumn({R"({"x":{"a":[1,null]}})", R"({"x":{"a":[0.5],"b":"["}})", R"({"y":1})"}, nested,
               R"([{"a": [1, null]}, {"a": [0.5], "b": "["}, null])");
  EXPECT_THAT(Refusal({"{\"x\":1}\n{\"x\":"}), HasSubstr("Line 2 is not one whole JSON object"));
  EXPECT_THAT(Refusal({R"({"x":1,"x":2})"}), HasSubstr("twice"));
  EXPECT_THAT(Refusal({"{\"x\":" + std::string(100, '[')}), HasSubstr("deeper"));
}

TEST_F(ReadFileTest, JsonArrayIsCutOnlyBetweenItsObjects) {
  ExpectColumn({" [\n{\"x\":\n\"}\\\"{\"} ,{\"y\":{}}\r\n]\n"}, arrow::utf8(), R"(["}\"{", null])");
  EXPECT_THAT(Refusal({R"([{"x":1},])"}), HasSubstr("must be objects"));
  EXPECT_THAT(Refusal({R"([{"x":"]})"}), HasSubstr("ends before"));
}

TEST_F(ReadFileTest, FileThatGrowsBetweenThePassesIsRefused) {
  std::ofstream(folder_ / "log.csv") << "x\n1\n";
  const auto rows = ReadFile(folder_ / "log.csv");
  std::ofstream(folder_ / "log.csv", std::ios::app) << "2\n";
  EXPECT_THAT([&] { Unwrap(rows->ToTable()); }, FailsWith<InputError>("changed"));
}

TEST_F(ReadFileTest, WidthBlankLinesAndNestingAreLimited) {
  std::string wide;
  for (int i = 0; i <= 50'000; ++i) wide += "a,";
  EXPECT_THAT(Refusal({wide}, {.delimiter = ',', .header_line = 1}), HasSubstr("limit of 50000"));
  EXPECT_THAT(Refusal({std::string(10'000, '\n') + "x\n1\n"}, {.delimiter = ','}),
              HasSubstr("blank lines"));
  const auto lists = arrow::schema({arrow::field("x", arrow::list(arrow::int64()))});
  EXPECT_THAT(Refusal({"x\n" + std::string(500'000, '[')}, {.schema = lists}),
              HasSubstr("in JSON"));
}

}  // namespace
}  // namespace intarsia
