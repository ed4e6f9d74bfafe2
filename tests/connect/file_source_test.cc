#include "lakefold/connect/files/file_source.h"

#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include <filesystem>
#include <fstream>

#include "lakefold/base/io/forwarding_storage.h"
#include "lakefold/connect/errors.h"
#include "lakefold/delta/data_file_writer.h"
#include "lakefold/sql/values/strings.h"
#include "tests/connect/flow_reader.h"

namespace lakefold {
namespace {

using arrow::field;
using test::ErrorOf;
using testing::AllOf;
using testing::HasSubstr;

struct FileSourceTest : testing::Test, FlowReader {
  // Each file is a second younger than the one before.
  void Land(const std::string& name, std::string_view bytes) {
    const std::string path = sandbox.Path("in/" + name);
    sandbox.context.storage->Replace(path, bytes);
    std::filesystem::last_write_time(path, clock += std::chrono::seconds(1));
  }

  void LandParquet(const arrow::FieldVector& fields, std::string_view rows) {
    delta::DataFileWriter writer(sandbox.context, sandbox.Path("in"), arrow::schema(fields),
                                 {.number = files++});
    writer.Write(test::BatchOf(arrow::schema(fields), rows));
    writer.Close();
  }

  std::string Read(std::vector<std::string> columns = {}) {
    return Drain(*OpenFiles(sandbox.context, {syntax, path, sandbox.Path(path), options}, position()),
                 std::move(columns));
  }

  // One file, outside a stream.
  std::string ReadOne(const std::string& name, std::string_view bytes) {
    Land(name, bytes);
    return Drain(
        *OpenFiles(sandbox.context, {syntax, name, sandbox.Path("in/" + name), options}, std::nullopt));
  }

  std::string Failure(const std::string& name, std::string_view bytes) {
    const Error error = ErrorOf([&] { ReadOne(name, bytes); });
    return error.message() + "\n" + error.help();
  }

  test::Sandbox sandbox;
  FileSyntax syntax = FileSyntax::kReadFiles;
  std::string path = "in";
  OptionMap options = {{"schema", "id INT, name STRING"}};
  std::filesystem::file_time_type clock = std::filesystem::file_time_type::clock::now();
  int files = 0;
};

TEST_F(FileSourceTest, EachFileIsReadOnceInOrderOfTime) {
  options["maxFilesPerTrigger"] = "2";
  for (const char* name : {"c.json", "a.json", "sub/b.json"})
    Land(name, fmt::format(R"({{"name": "{}"}})", name));
  for (const char* name : {"_SUCCESS", ".partial.json", "_temporary/x.json"}) Land(name, "junk");
  Land("late.json", "");
  EXPECT_EQ(Read({"name"}), R"(["c.json"]["a.json"]|["sub/b.json"])");
  path = "./in/";
  EXPECT_EQ(Read(), "");
  Land("late.json", R"({"id": 4})");
  EXPECT_EQ(Read(), "[4,null]");
}

TEST_F(FileSourceTest, BatchesGrowUnlessTheirSizeIsGiven) {
  Land("0.json", "{}");
  for (int file = 1; file < 5001; ++file) {
    std::filesystem::create_hard_link(sandbox.Path("in/0.json"),
                                      sandbox.Path(fmt::format("in/{}.json", file)));
  }
  const auto source = OpenFiles(sandbox.context, {syntax, path, sandbox.Path(path), options}, position());
  for (const int64_t expected : {1000, 4000, 1}) EXPECT_EQ(source->Next().value().new_files, expected);
}

TEST_F(FileSourceTest, WithNothingNewNoFileIsOpened) {
  struct Unreadable : ForwardingStorage {
    using ForwardingStorage::ForwardingStorage;
    std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string&) override {
      throw Error(kIoError, "opened");
    }
  } unreadable(*sandbox.context.storage);
  options = {};
  Land("1.json", R"({"a `b`": {"c": [1.5]}})");
  Read();
  sandbox.context.storage = &unreadable;
  EXPECT_EQ(Read(), "");
  EXPECT_EQ(schema, "struct<a `b`:struct<c:array<double>>,_rescued_data:string>");
}

TEST_F(FileSourceTest, AnOverwrittenFileIsNewUnlessOverwritesAreRuledOut) {
  Land("1.json", R"({"id": 1})");
  Read();
  Land("1.json", R"({"id": 2})");
  EXPECT_EQ(Read(), "[2,null]");
  Land("1.json", R"({"id": 33})");
  options["allowOverwrites"] = "false";
  EXPECT_EQ(Read(), "");
  options["allowOverwrites"] = "TRUE";
  EXPECT_EQ(Read(), "[33,null]");
  EXPECT_EQ(Read(), "");
}

TEST_F(FileSourceTest, TheSameBytesAtANewTimeAreNoChange) {
  Land("1.json", R"({"id": 1})");
  Read();
  Land("1.json", R"({"id": 1})");
  EXPECT_EQ(Read(), "");
  options["allowOverwrites"] = "true";
  EXPECT_EQ(Read(), "");
}

TEST_F(FileSourceTest, OfAFileThatIsOpenForWritingAStreamTakesWholeLines) {
  std::ofstream writer(sandbox.Path("2.json"));
  path = "2.json";
  writer << R"({"id": 2})" << '\n' << R"({"id": 3)" << std::flush;
  EXPECT_EQ(Read(), "[2,null]");
  EXPECT_EQ(ErrorOf([&] {
              Drain(*OpenFiles(sandbox.context, {syntax, path, sandbox.Path(path), options}, {}));
            }).code(),
            kStillWritten);
  writer << "4}\n";
  writer.close();
  EXPECT_EQ(Read(), "[34,null]");
}

TEST_F(FileSourceTest, UploadsAreNamedUnlessTheyAreBackupsOrAskedFor) {
  options["format"] = "json";
  for (const char* name :
       {"a.json", "a.json~", "b.json.crdownload", "c.json.PART", "~$d.json", "_temporary/0/e.json"})
    Land(name, R"({"id": 1})");
  const auto source = OpenFiles(sandbox.context, {syntax, path, sandbox.Path(path), options}, position());
  EXPECT_THAT(source->reason_to_wait().value(), AllOf(HasSubstr("4 files wait"), HasSubstr("c.json.PART")));
  EXPECT_EQ(Drain(*source), "[1,null]");
  path = "in/*.crdownload";
  EXPECT_EQ(Read(), "[1,null]");
}

TEST_F(FileSourceTest, ExistingFilesCanBeLeftOut) {
  options["includeExistingFiles"] = "false";
  Land("1.json", R"({"id": 1})");
  EXPECT_EQ(Read(), "");
  Land("2.json", R"({"id": 2})");
  EXPECT_EQ(Read(), "[2,null]");
}

TEST_F(FileSourceTest, GlobsPartitionFoldersAndMetadata) {
  options = {{"schemaEvolutionMode", "none"}};
  path = "in/day=*/{a,b}*.csv";
  Land("day=2026-01-31/a1.csv", "id\n1");
  Land("day=__HIVE_DEFAULT_PARTITION__/b1.csv", "id\n2");
  Land("day=2026-01-31/c1.csv", "id\n3");
  const auto source = OpenFiles(sandbox.context, {syntax, path, sandbox.Path(path), options}, std::nullopt);
  EXPECT_THAT(Drain(*source, {"_metadata"}),
              HasSubstr(R"("file_path":"in/day=2026-01-31/a1.csv","file_name":"a1.csv","file_size":4)"));
  reached.reset();
  EXPECT_EQ(Read(), R"([1,"2026-01-31"][2,null])");
  EXPECT_EQ(schema, "struct<id:int,day:date>");
}

TEST_F(FileSourceTest, PartitionColumnsOutlastTheirFilesBesideAGivenSchema) {
  Land("year=2026/1.csv", "1,a");
  EXPECT_EQ(Read(), R"([1,"a",2026])");
  options["schema"] = "id INT";
  EXPECT_EQ(Read(), "");
  EXPECT_EQ(schema, "struct<id:int,year:int>");
  Land("year=next/1.csv", "2");
  EXPECT_THAT(ErrorOf([&] { Read(); }).message(), HasSubstr("'next' does not fit `year`"));
}

TEST_F(FileSourceTest, BadPathsAndOptionsAreNamed) {
  EXPECT_EQ(Read(), "");
  EXPECT_THAT(warnings, HasSubstr("does not exist"));
  options = {};
  EXPECT_EQ(ErrorOf([&] { Read(); }).code(), kPathNotFound);
  for (const char* misspelt : {"heder", "cloudFile.header", "Header_"}) {
    options = {{misspelt, "true"}};
    EXPECT_THAT(Failure("1.csv", "a\n1"), HasSubstr("did you mean `header`")) << misspelt;
  }
  options = {{"cloudFiles.region", "eu-west-1"}};
  ReadOne("1.csv", "a\n1");
  EXPECT_THAT(warnings, HasSubstr("`region` is unknown"));
  options = {{"mode", "LAX"}};
  EXPECT_THAT(Failure("1.csv", "a"), HasSubstr("FAILFAST"));
  options = {{"format", "xlsx"}};
  EXPECT_THAT(Failure("1.csv", "a"), HasSubstr("'xlsx' is not supported"));
  options = {};
  Land("table/_delta_log/0.json", "{}");
  EXPECT_THAT(ErrorOf([&] { Read(); }).message(), HasSubstr("is a Delta table"));
}

TEST_F(FileSourceTest, JsonAsPeopleSaveIt) {
  for (const char* text :
       {"{\"id\":1,\"name\":\"é\"}\n{\"id\":2}\n",
        "\xEF\xBB\xBF{\"NAME\":\"\\u00e9\",\"Id\":1.0}\r\n\r\n  \n {\"id\":\"2\",\"name\":null}",
        "[{\"id\":1,\"name\":\"é\"},{\"id\":2}]",
        "[\n  {\n    \"id\": 1,\n    \"name\": \"é\"\n  },\n  {\"id\": 2}\n]\n",
        "{\n \"id\": 1,\n \"name\": \"é\"\n}\n{\n \"id\": 2\n}"}) {
    EXPECT_EQ(ReadOne("1.json", text), R"([1,"é"][2,null])") << text;
    EXPECT_EQ(warnings, "");
  }
}

TEST_F(FileSourceTest, JsonOfEveryType) {
  options["schema"] =
      "d DECIMAL(38,2), b BINARY, m MAP<INT,ARRAY<BOOLEAN>>, s STRUCT<day:DATE>, t TIMESTAMP, f FLOAT, x "
      "STRING";
  EXPECT_EQ(
      ReadOne(
          "1.json",
          R"({"d": 123456789012345678901234567890.125, "b": "AAE=", "m": {"1": [true, null]}, )"
          R"("s": {"day": "2026-1-31"}, "t": "1970-01-01T01:00:00.000001+01:00", "f": NaN, "x": {"k": [1.50]}})"),
      R"([123456789012345678901234567890.13,"AAE=",{"1":[true,null]},{"day":"2026-01-31"},)"
      R"("1970-01-01T00:00:00.000001Z","NaN","{\"k\":[1.50]}"])");
}

TEST_F(FileSourceTest, ABadJsonLineFailsByFileAndLine) {
  const std::string deep = R"({"name":)" + std::string(100, '[') + std::string(100, ']') + "}";
  for (const std::string line :
       {R"({"id": 2)", R"({"id": 2} 3)", R"({"name": tru})", R"({"name": 1x})", "7", R"({"name":})",
        R"({"other": [1,]})", R"({"id": "two"})", R"({"id": 2.5})", R"({"id": 3000000000})",
        R"({"id": 1, "ID": 2})", "{\"name\": \"\xE9\"}", deep.c_str()}) {
    EXPECT_THAT(Failure("1.json", "{\"id\": 1}\n\n" + line + "\n{}"), HasSubstr("1.json, line 3")) << line;
  }
  EXPECT_THAT(Failure("1.json", "[\n{\"id\": 1},"), HasSubstr("line 2"));
}

TEST_F(FileSourceTest, ABigJsonFileIsReadInPiecesInOrder) {
  constexpr int kRows = 9000;
  std::string text;
  std::string rows;
  for (int id = 0; id < kRows; ++id) {
    text += fmt::format("{:1023}\n", fmt::format(R"({{"id": {}}})", id));  // A line starts each piece.
    rows += fmt::format("[{},null]", id);
  }
  EXPECT_EQ(ReadOne("1.json", text), rows);
  EXPECT_EQ(ReadOne("1.json", " " + text), rows);
  EXPECT_THAT(Failure("1.json", text + "{"), HasSubstr(fmt::format("line {}", kRows + 1)));
}

TEST_F(FileSourceTest, ModesKeepOrDropBadRecordsAndSaySo) {
  const std::string text = "{\"id\": 1, \"more\": 0}\nbroken\n{\"id\": \"x\", \"name\": \"c\"}";
  options["mode"] = "DROPMALFORMED";
  EXPECT_EQ(ReadOne("1.json", text), "[1,null]");
  EXPECT_THAT(warnings, AllOf(HasSubstr("dropped 2 malformed records"), HasSubstr("no column `more`")));
  options["mode"] = "permissive";
  EXPECT_EQ(ReadOne("1.json", text), R"([1,null][null,null][null,"c"])");
  EXPECT_THAT(warnings, AllOf(HasSubstr("line 2"), HasSubstr("line 3")));
  options = {{"schema", "id INT, bad STRING"}, {"columnNameOfCorruptRecord", "bad"}};
  EXPECT_EQ(ReadOne("1.json", "broken\n{\"id\": 1}"), R"([null,"broken"][1,null])");
}

TEST_F(FileSourceTest, AnInferredSchemaIsKeptAndGrows) {
  options = {{"schemaHints", "home.zip STRING, at DATE"}};
  Land("1.json", R"({"n": 1, "home": {"zip": 7}, "none": null})");
  Read();
  EXPECT_EQ(schema, "struct<at:date,home:struct<zip:string>,n:bigint,none:string,_rescued_data:string>");
  Land("2.json", R"({"N": "many", "home": {"town": "Oslo"}, "b": true})");
  EXPECT_EQ(Read({"n", "b", "_rescued_data"}),
            R"([null,true,"{\"n\":\"many\",\"_file_path\":\"in/2.json\"}"])");
  EXPECT_THAT(schema, HasSubstr("home:struct<zip:string,town:string>,n:bigint,none:string,b:boolean"));

  Land("3.json", R"({"c": [1]})");
  options["schemaEvolutionMode"] = "failOnNewColumns";
  EXPECT_THAT(ErrorOf([&] { Read(); }).message(), HasSubstr("3.json has the new column `c`"));
  options["schemaEvolutionMode"] = "rescue";
  EXPECT_THAT(Read({"_rescued_data"}), HasSubstr(R"({\"c\":[1],)"));
}

TEST_F(FileSourceTest, EachSpellingHasItsDefaults) {
  options = {};
  const std::string text =
      "i,l,d,b,day,t,zip,none\n1,3000000000,1,true,2026-01-31,2026-01-31,007,\n2,1,1.5,FALSE,,2026-01-31 "
      "08:00,1,";
  ReadOne("1.csv", text);
  EXPECT_EQ(schema,
            "struct<i:int,l:bigint,d:double,b:boolean,day:date,t:timestamp,zip:string,none:string,_rescued_"
            "data:string>");
  syntax = FileSyntax::kCloudFiles;
  EXPECT_EQ(ReadOne("1.csv", "a\n1"), R"(["1",null])");
  EXPECT_EQ(ReadOne("1.json", R"({"a": {"b": 1}})"), R"(["{\"b\":1}",null])");
  syntax = FileSyntax::kFormatPath;
  EXPECT_EQ(ReadOne("1.csv", "a,b\n1,2"), R"(["a","b"]["1","2"])");
  EXPECT_EQ(schema, "struct<_c0:string,_c1:string>");
  EXPECT_EQ(ReadOne("1.txt", "a\r\n\nb"), R"(["a"][""]["b"])");
}

TEST_F(FileSourceTest, CsvAsPeopleSaveIt) {
  for (const char* text :
       {"id,name\n1,\"a, \"\"b\"\"\"\n2,\n", "\xEF\xBB\xBFid;name\r\n1;\"a, \"\"b\"\"\"\r\n;\r\n\r\n2;",
        "id\tname\r1\ta, \"b\"\r2\t\r", "id, name\n 1, \"a, \\\"b\\\"\" \nid, name\n2,\"\"",
        "Members, by id\n\nid|name\n1|a, \"b\"\n2|", "Report,,\n,,\nid,name,\n1,\"a, \"\"b\"\"\",\n2,,"}) {
    options = {{"schema", "id INT, name STRING"}, {"header", "true"}};
    EXPECT_EQ(ReadOne("1.csv", text), R"([1,"a, \"b\""][2,null])") << text;
    options = {{"schemaEvolutionMode", "none"}};
    EXPECT_EQ(ReadOne("1.csv", text), R"([1,"a, \"b\""][2,null])") << text;
    EXPECT_EQ(schema, "struct<id:int,name:string>");
  }
}

TEST_F(FileSourceTest, CsvColumnsMatchByNameOrElseByPosition) {
  options["schema"] = "id INT, full_name STRING";
  EXPECT_EQ(ReadOne("1.csv", "Full Name,ID\n\"a\nb\",1"), R"([1,"a\nb"])");
  EXPECT_EQ(ReadOne("1.csv", "1;a,b,c\n2;id"), R"([1,"a,b,c"][2,"id"])");
  options["header"] = "true";
  EXPECT_EQ(ReadOne("1.csv", "x,y\n1,a"), R"([1,"a"])");
  EXPECT_THAT(warnings, HasSubstr("by position"));
  EXPECT_EQ(ReadOne("1.csv", "id,town\n1,a"), "[1,null]");
  EXPECT_THAT(warnings, AllOf(HasSubstr("no `full_name`"), HasSubstr("no column `town`")));
  EXPECT_THAT(Failure("1.csv", "x,y,z\n1,2,3"), HasSubstr("does not name the columns"));
}

TEST_F(FileSourceTest, TitlesAreToldFromHeaders) {
  options = {};
  const auto columns_of = [&](std::string_view text) {
    ReadOne("1.csv", text);
    return schema;
  };
  EXPECT_THAT(columns_of("Sales, January\nid,name,town\n1,a,b\n2,c,d"),
              HasSubstr("<id:int,name:string,town"));
  EXPECT_THAT(columns_of("Sales\ntown,2025\nOslo,1"), HasSubstr("<town:string,2025:int"));
  EXPECT_THAT(columns_of("id,name\n1,a,x,y,z\n2,b,x,y,z"), HasSubstr("<id:int,name:string,_"));
  EXPECT_THAT(columns_of("note\nhello; world\nbye\nx;y"), HasSubstr("<note:string,_"));
  EXPECT_THAT(columns_of(",v\n0,1"), HasSubstr("<_c0:int,v:int"));
}

TEST_F(FileSourceTest, AFileUnlikeTheOthersIsNamed) {
  options = {{"sep", ","}};
  Land("1.csv", "id,name\n1,a");
  Read();
  Land("2.csv", "2,b\n3,c");
  EXPECT_THAT(ErrorOf([&] { Read(); }).message(), HasSubstr("2.csv: the first row (2, b) names none"));
  Land("2.csv", "id,name\n2,b\n3,c");
  Read();
  Land("3.csv", "id;name\n4;d");
  EXPECT_THAT(ErrorOf([&] { Read(); }).message(), HasSubstr("another separator"));
}

TEST_F(FileSourceTest, ABadCsvRowFailsByFileAndLine) {
  for (const std::string row : {"2", "2,b,c", "two,b", "2,\"b", "2,\"b\"c", "2,\xE9"}) {
    EXPECT_THAT(Failure("1.csv", "1,\"a\nb\"\n" + row + "\n3,c\n"), HasSubstr("1.csv, line 3")) << row;
  }
}

TEST_F(FileSourceTest, ARaggedRowIsRescuedWhole) {
  options = {};
  EXPECT_THAT(ReadOne("1.csv", "a,b\n1,2\n3\n4,5,6\n7,8"),
              AllOf(HasSubstr(R"([3,null,"{\"_corrupt_record\":\"3\")"), HasSubstr(R"(\"_c2\":\"6\")")));
  EXPECT_THAT(warnings, HasSubstr("kept 2 rows with too few or too many cells"));
}

TEST_F(FileSourceTest, OnlyDatesThatLeaveNoDoubtNeedNoPattern) {
  options["schema"] = "id INT, day DATE";
  for (const std::string day :
       {"2026-2-1", "2026/02/01", "01.02.2026", "1 Feb 2026", "2026-02-01 00:00:00"}) {
    EXPECT_EQ(ReadOne("1.csv", "1," + day), R"([1,"2026-02-01"])") << day;
  }
  for (const std::string day : {"01/02/2026", "2026-02-30", "46054"}) {
    EXPECT_THAT(Failure("1.csv", "1," + day), HasSubstr("dateFormat")) << day;
  }
  EXPECT_THAT(Failure("1.csv", "1,2026-02-01 08:00"), HasSubstr("day TIMESTAMP_NTZ"));
}

TEST_F(FileSourceTest, NumbersAndTimesInferredAsTextAreWarnedOf) {
  options = {};
  for (const std::string value : {"01/02/2026", "1234,5", "n/a\n2;7"}) {
    ReadOne("1.csv", "id;x\n1;" + value);
    EXPECT_THAT(warnings, HasSubstr("line 2: `x` has")) << value;
  }
  ReadOne("1.csv", "id;x\n1;Oslo");
  EXPECT_EQ(warnings, "");
}

TEST_F(FileSourceTest, CsvOptions) {
  options = {{"schema", "day DATE, at TIMESTAMP, name STRING"},
             {"sep", "||"},
             {"skipRows", "1"},
             {"comment", "#"},
             {"nullValue", "NA"},
             {"quote", "'"},
             {"encoding", "windows-1252"}};
  const std::string text = "skipped\n# note\n01/02/2026||3 Feb 26 12:05:06.000007 AM||'\xE9||'\nNA||NA||''";
  EXPECT_THAT(Failure("1.csv", text),
              AllOf(HasSubstr("line 3"), HasSubstr("01/02/2026"), HasSubstr("dateFormat")));
  options["dateFormat"] = "dd/MM/yyyy";
  options["timestampFormat"] = "d MMM yy hh:mm[:ss.SSSSSS] a[XXX]";
  EXPECT_EQ(ReadOne("1.csv", text), R"(["2026-02-01","2026-02-03T00:05:06.000007Z","é||"][null,null,""])");
}

TEST_F(FileSourceTest, CompressedFilesAreReadAndACutOneFails) {
  std::string text;
  for (int id = 0; id < 40'000; ++id) text += fmt::format("{},\"a\r\nb\"\r\n", id);
  const std::string rows = ReadOne("1.csv", text);
  EXPECT_EQ(std::ranges::count(rows, '['), 40'000);
  const auto codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP));
  const auto output = Unwrap(arrow::io::CompressedOutputStream::Make(
      codec.get(), sandbox.context.storage->Create(sandbox.Path("gz"))));
  Check(output->Write(text));
  Check(output->Close());
  const std::string bytes = sandbox.context.storage->Read(sandbox.Path("gz"));
  EXPECT_EQ(ReadOne("1.csv.gz", bytes), rows);
  EXPECT_THAT(Failure("1.csv.gz", bytes.substr(0, bytes.size() - 20)), HasSubstr("1.csv.gz"));
}

TEST_F(FileSourceTest, NumbersAreInferredWithAllTheirDigits) {
  options = {{"schemaEvolutionMode", "none"}};
  const std::vector<std::pair<std::string, std::string>> types = {
      {"1 2.50", "double"},
      {"0.30000000000000004 0.10000000000000001 1e-5 NaN", "double"},
      {"1.000000000000000056e-01", "double"},
      {"9007199254740993 1", "bigint"},
      {"9007199254740993 0.5", "decimal(38,1)"},
      {"712345678.1234567891 0.25 7", "decimal(38,10)"},
      {"712345678.1234567891 1e-5", "string"},
      {"0.33333333333333333333333333333333333333 12.5", "string"},
      {"123456789012345678901234567890 0.5", "string"}};
  for (const auto& [values, type] : types) {
    std::string csv = "n\n";
    std::string json;
    for (const std::string_view value : sql::Split(values, " ")) {
      csv += fmt::format("{}\n", value);
      json += fmt::format("{{\"n\": {}}}\n", value);
    }
    ReadOne("1.csv", csv);
    EXPECT_EQ(schema, fmt::format("struct<n:{}>", type)) << values;
    ReadOne("1.json", json);
    EXPECT_EQ(schema, fmt::format("struct<n:{}>", type)) << values;
  }
}

TEST_F(FileSourceTest, ALaterValueThatAnInferredTypeWouldChangeNamesAHint) {
  struct Case {
    std::string first, later, hint;
  };
  for (const auto& [first, later, hint] :
       std::vector<Case>{{"1", "3000000000", "'n BIGINT'"},
                         {"1", "1.5", "'n DOUBLE'"},
                         {"3000000000", "1.5", "'n DECIMAL(38,18)'"},
                         {"1.5", "712345678.1234567891", "'n DECIMAL(38,10)'"},
                         {"100000000000000000000", "1.5", "'n DECIMAL(38,18)'"},
                         {"1", "007", "'n STRING'"},
                         {"true", "Y", "'n BOOLEAN'"},
                         {"2026-01-31", "2026-01-31 08:00", "'n TIMESTAMP_NTZ'"}}) {
    reached.reset();
    seen.clear();
    path = fmt::format("in/{}", ++files);
    options = {};
    Land(fmt::format("{}/1.csv", files), "other,n\n1," + first);
    Read();
    Land(fmt::format("{}/2.csv", files), "other,n\n2," + later);
    const Error error = ErrorOf([&] { Read({"n"}); });
    EXPECT_THAT(error.message(), HasSubstr("2.csv, line 2")) << later;
    EXPECT_THAT(error.help(), HasSubstr(hint));
    EXPECT_EQ(Read({"other"}), "[2]");
  }
}

TEST_F(FileSourceTest, KeysKeepTheirSpelling) {
  options = {{"keys", "id"}, {"schemaEvolutionMode", "none"}};
  EXPECT_EQ(ReadOne("1.csv", "id,n\n1.10,1.10\n1e1,1e1"), R"(["1.10",1.1]["1e1",10.0])");
  EXPECT_EQ(ReadOne("1.json", R"({"row": {"id": 1.10}})"), R"([{"id":"1.10"}])");
  EXPECT_EQ(ReadOne("1.csv", "id\n2026-01-31 08:00:00.0000001"), R"(["2026-01-31 08:00:00.0000001"])");
  reached.reset();
  path = "in/later";
  Land("later/1.csv", "id,name,town\n1,a,b");
  Read();
  Land("later/2.csv", "id,name,town\n1.0,a,b");
  EXPECT_THAT(ErrorOf([&] { Read(); }).help(), HasSubstr("'id STRING'"));
  options.erase("schemaEvolutionMode");
  Land("later/2.csv", "number,name,town\n2,a,b");
  EXPECT_THAT(ErrorOf([&] { Read(); }).message(), HasSubstr("2.csv lacks the key `id`"));
}

TEST_F(FileSourceTest, ObjectsMayRunTogetherOnAnyLine) {
  EXPECT_EQ(ReadOne("1.json", "{\"id\":1}\n{\"id\":2,\"name\":\"}{\"} {\"id\":3}{\"id\":4}\r\n{\"id\":5}"),
            R"([1,null][2,"}{"][3,null][4,null][5,null])");
  EXPECT_THAT(Failure("1.json", "{}\n{\"id\":2}{\"id\":\n{}"), HasSubstr("line 2"));
}

TEST_F(FileSourceTest, HalfASurrogatePairIsReplaced) {
  EXPECT_EQ(ReadOne("1.json", R"({"name": "\ude00 \ud83d\ud83d\ude00 \\ud83d"})"),
            "[null,\"\uFFFD \uFFFD\U0001F600 \\\\ud83d\"]");
}

TEST_F(FileSourceTest, AnEmptyObjectMakesNoColumnAndIsNotRescued) {
  options = {};
  EXPECT_EQ(ReadOne("1.json", R"({"a": {"b": {}, "c": 1}, "d": [{}], "e": {"f": [[{}]]}, "g": []})"),
            R"([{"c":1},[],null])");
}

TEST_F(FileSourceTest, AByteOrderMarkOverrulesTheEncoding) {
  using std::string_view_literals::operator""sv;
  options["encoding"] = "windows-1252";
  for (const std::string_view text : {"\xEF\xBB\xBF"
                                      "1,é"sv,
                                      "\xFE\xFF\0"
                                      "1\0,\0\xE9"sv,
                                      "\xFF\xFE"
                                      "1\0,\0\xE9\0"sv,
                                      "\xFF\xFE\0\0"
                                      "1\0\0\0,\0\0\0\xE9\0\0\0"sv,
                                      "1,\xE9"sv}) {
    EXPECT_EQ(ReadOne("1.csv", text), R"([1,"é"])");
  }
}

TEST_F(FileSourceTest, CompressionIsKnownByContent) {
  options["format"] = "csv";
  for (const auto type : {arrow::Compression::GZIP, arrow::Compression::BZ2, arrow::Compression::ZSTD,
                          arrow::Compression::LZ4_FRAME}) {
    const auto codec = Unwrap(arrow::util::Codec::Create(type));
    const std::string file = sandbox.Path(codec->name());
    const auto output =
        Unwrap(arrow::io::CompressedOutputStream::Make(codec.get(), sandbox.context.storage->Create(file)));
    Check(output->Write("1,a"));
    Check(output->Close());
    EXPECT_EQ(ReadOne("export", sandbox.context.storage->Read(file)), R"([1,"a"])") << codec->name();
  }
  EXPECT_EQ(ReadOne("unpacked.csv.gz", "1,BZh"), R"([1,"BZh"])");
}

TEST_F(FileSourceTest, LinesOfTextEndInAnyWay) {
  options = {{"format", "text"}, {"schemaEvolutionMode", "none"}};
  EXPECT_EQ(ReadOne("1.txt", "a\rb\r\n\nc\r"), R"(["a"]["b"][""]["c"])");
}

TEST_F(FileSourceTest, UnmarkedUtf16IsRefused) {
  options = {};
  EXPECT_THAT(Failure("1.csv", std::string("i\0d\0\n\0"
                                           "1\0",
                                           8)),
              HasSubstr("encoding =>"));
}

TEST_F(FileSourceTest, WhatQueryToolsPrintAroundRowsIsNoData) {
  options = {{"schemaEvolutionMode", "none"}};
  for (const char* text : {"id,name\n--,----\n1,-\n\n(1 row affected)\n",
                           "id   ,name \n-----,-----\n    1,-    \n\n(1 Zeile betroffen)",
                           " id | name \n----+------\n  1 | -\n(1 row)\n", "id|name\n1|-\n(1 row)\n"}) {
    EXPECT_EQ(ReadOne("1.csv", text), R"([1,"-"])") << text;
  }
  EXPECT_EQ(ReadOne("1.csv", "id,name\n-,-\n--,----"), R"(["-","-"]["--","----"])");
  EXPECT_EQ(ReadOne("1.csv", "note\n(1 row)"), "[\"(1 row)\"]");
}

TEST_F(FileSourceTest, BackslashesAreReadSoThatTheRowHasItsCells) {
  options = {{"schema", "a STRING, b STRING"}, {"escape", "\\"}};
  EXPECT_EQ(ReadOne("1.csv", "C:\\dir,x\\,y\nC:\\dir\\,\\N x"), R"(["C:\\dir","x,y"]["C:\\dir\\","\\N x"])");
}

TEST_F(FileSourceTest, StrayQuotesSwallowNoRow) {
  const std::string text = "id,name\n1,a\n\"2,b\n3,c\n4,5\"\n6,d";
  EXPECT_THAT(Failure("1.csv", text), HasSubstr("line 3: a cell spans lines"));
  options["mode"] = "DROPMALFORMED";
  EXPECT_EQ(ReadOne("1.csv", text), R"([1,"a"][3,"c"][4,"5\""][6,"d"])");
  options["multiLine"] = "false";
  EXPECT_EQ(ReadOne("1.csv", "id,name\n1,\"a\n2,b\"\n"), R"([2,"b\""])");
}

TEST_F(FileSourceTest, AutoLoaderMatchesASchemaByPosition) {
  syntax = FileSyntax::kCloudFiles;
  options = {{"schema", "id INT, name STRING, city STRING"}, {"header", "true"}};
  EXPECT_EQ(ReadOne("1.csv", "id,name,town\n1,a,b"), R"([1,"a","b"])");
  EXPECT_EQ(ReadOne("1.csv", "city,id,name\nb,1,a"), R"([1,"a","b"])");
  EXPECT_THAT(Failure("1.csv", "name,id,town\na,1,b"), HasSubstr("in other places"));
  options["rescuedDataColumn"] = "rest";
  EXPECT_THAT(ReadOne("1.csv", "id,name,town\n1,a,b"), testing::StartsWith(R"([1,"a",null,"{\"town\")"));
}

TEST_F(FileSourceTest, ParquetColumnsWidenAndOtherwiseAreRescued) {
  options = {};
  LandParquet({field("id", arrow::int32()), field("n", arrow::int64())}, "[[1, 1]]");
  EXPECT_EQ(Read(), "[1,1,null]");
  LandParquet({field("N", arrow::utf8()), field("id", arrow::int64())}, R"([["2", 5000000000], ["x", 3]])");
  EXPECT_THAT(Read(), testing::StartsWith(R"([5000000000,2,null][3,null,"{\"n\":\"x\")"));
  EXPECT_THAT(warnings, HasSubstr("row 2"));
  Land("cut.parquet", "PAR1 not whole");
  EXPECT_THAT(ErrorOf([&] { Read(); }).message(), HasSubstr("cut.parquet"));
}

}  // namespace
}  // namespace lakefold
