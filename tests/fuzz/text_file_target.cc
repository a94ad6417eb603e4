// CSV and JSON Lines, from finding the layout to converting the cells. The first byte's bits are
// options.
#include <fstream>

#include "base/compression.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "intarsia/read_file.h"
#include "samples.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

constexpr char kWithSchema = 1, kWithNotation = 2, kWithZone = 4, kWithoutQuotes = 8,
               kWithoutHeader = 16, kWithEncoding = 32;

Seeds TextFileSeeds() {
  const std::string plain =
      "s,tz,d\nEWR,2013-01-01T06:00:00Z,39.02\n\"a \"\"b\"\"\nc\",2013-01-01 07:00+01,NA\n";
  return {
      '\0' + plain,
      '\0' + Compress(Compression::kGzip, plain),
      Cat('\0',
          "\xEF\xBB\xBFsep=;\r\nExported:;2026-04-03\r\n\r\nday;x;;\r\n31.01.2024;1.234,5;;\r\n"),
      Cat('\0',
          "# note\nwhen\tok\tn\n5 Jan 2024 3:04 PM\tyes\t007\n6 Jan 2024 11:00 AM\tno\t-1e3\n"),
      Cat('\0', std::string("\xFF\xFE"
                            "a\0|\0b\0\n\0"
                            "1\0|\0"
                            "2\0\n\0",
                            18)),
      Cat('\0', R"({"a":1,"b":[1,2.5],"c":{"d":"2024-01-01"}})", "\n",
          R"({"a":NaN,"e":"\u00e9","b":null})"),
      Cat('\0', R"([{"a":1,"s":"}\"{"},)", "\n", R"( {"c":{"d":[1]}} ])"),
      Cat(kWithSchema,
          "b,i,f,n,day,t,ns\ntrue,1,0.5,1.25,2024-02-29,12:30:00,2024-01-01 00:00:00.123456789\n"),
      Cat(kWithSchema,
          R"({"s":"a","l":1,"r":{"a":1},"v":[1,2],"n":"1.5","u":"63636363-6363-6363-6363-636363636363"})"),
      Cat(char{kWithNotation | kWithZone}, "tz;d\n27/10/24 02:30;1,5\n27/10/24 02:30;-\n"),
      Cat(char{kWithoutQuotes | kWithoutHeader | kWithEncoding}, "5\",\x82\xA0\n6\",b\n")};
}

ReadFileOptions OptionsFrom(uint8_t bits) {
  static const auto kSchema = UserSchema(SampleMetadata().schema->fields());
  ReadFileOptions options;
  if ((bits & kWithSchema) != 0) options = {.schema = kSchema, .keys = {"s", "tz"}};
  if ((bits & kWithNotation) != 0) {
    options.decimal = ',';
    options.date_order = DateOrder::kDayMonthYear;
    options.null_values = {"-"};
  }
  if ((bits & kWithZone) != 0) {
    options.timezone = "Europe/Paris";
    options.repeated_hour = RepeatedHour::kInOrder;
  }
  options.quotes = (bits & kWithoutQuotes) == 0;
  if ((bits & kWithoutHeader) != 0) options.column_names = {"s", "l"};
  if ((bits & kWithEncoding) != 0) options.encoding = "shift_jis";
  return options;
}

void RunTextFile(std::string_view input) {
  const ReadFileOptions options = OptionsFrom(TakeChoice(input));
  if (input.starts_with("PAR1")) return;  // Arrow reads those.
  const std::string path = ScratchPath("input");
  std::ofstream(path, std::ios::binary) << input;
  const auto reader = ReadFile(path, options);
  int64_t rows = 0;
  while (const BatchPtr batch = Unwrap(reader->Next())) {
    Require(batch->ValidateFull().ok() && batch->schema()->Equals(*reader->schema()));
    rows += batch->num_rows();
  }
  Require(rows == reader->row_count());
}

}  // namespace

Target TextFileTarget() { return {TextFileSeeds, RunTextFile}; }

}  // namespace intarsia::fuzz
