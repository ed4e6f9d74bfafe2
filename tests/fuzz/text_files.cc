#include "tests/fuzz/text_files.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/error.h"
#include "lakefold/connect/files/file_source.h"

namespace lakefold::fuzz {
namespace {

void AddCommonChoices(TextFormat& format) {
  format.edges.insert(format.edges.end(), {"",
                                           "\n",
                                           "\r\n",
                                           "\r",
                                           "\"",
                                           "\\",
                                           " ",
                                           "\xef\xbb\xbf",
                                           "\xff\xfe",
                                           "\xc3",
                                           std::string(1, '\0'),
                                           "-0",
                                           "007",
                                           "1.10",
                                           "1e400",
                                           "1e-400",
                                           "1e2147483648",
                                           "2147483648",
                                           "9223372036854775808",
                                           std::string(39, '9'),
                                           "0." + std::string(80, '3'),
                                           "NaN",
                                           "true",
                                           "null",
                                           "\"0000-01-01\"",
                                           "\"2026-02-30\"",
                                           "\"9999-12-31T23:59:59.999999999-18:00\"",
                                           "\"31 Jan 2026\""});
  if (!format.takes_text_options) return;
  format.options.insert(
      format.options.end(),
      {{"schema",
        {"id INT, v STRING, seq BIGINT",
         "id TINYINT, name BINARY, city BOOLEAN, seq TIMESTAMP, _corrupt_record STRING",
         "id DECIMAL(38, 10), v DATE, seq DECIMAL(3, 1), name FLOAT, city TIMESTAMP_NTZ",
         "id ARRAY<INT>, v MAP<INT, STRUCT<a: DOUBLE>>, seq STRUCT<a: ARRAY<STRING>>"}},
       {"schemaHints",
        {"id DOUBLE", "seq DECIMAL(20, 0), v.a INT", "v MAP<STRING, STRING>", "v.element DATE"}},
       {"schemaEvolutionMode", {"addNewColumns", "rescue", "failOnNewColumns", "none"}},
       {"inferColumnTypes", {"true", "false"}},
       {"mode", {"PERMISSIVE", "DROPMALFORMED", "FAILFAST"}},
       {"rescuedDataColumn", {"rescued", "id"}},
       {"multiLine", {"true", "false"}},
       {"encoding", {"UTF-8", "ISO-8859-1", "UTF-16LE", "SHIFT_JIS"}},
       {"dateFormat", {"dd/MM/yyyy", "y"}},
       {"timestampFormat", {"yyyy-MM-dd HH:mm:ss.SSSSSSSSS", "yyyyMMddHHmm[XXX]"}}});
}

// Reads what is new after `start`, and moves that on.
void ReadNewFiles(const Context& context, const FileRead& read, StreamStart& start) {
  const auto files = OpenFiles(context, read, start);
  while (const std::optional<SourceBatch> batch = files->Next()) {
    const BatchPtr rows = Collect(batch->open(files->schema()->field_names()));
    Require(rows->ValidateFull().ok(), "a reader gives valid Arrow data");
    Require(rows->schema()->Equals(*files->schema()), "a reader gives the columns that it promised");
    const BatchPtr again = Collect(batch->open(files->schema()->field_names()));
    Require(rows->Equals(*again, false, arrow::EqualOptions().nans_equal(true)),
            "a batch gives the same rows again");
    batch->warnings();
    start.position = batch->end;
    start.seen = [seen = batch->seen] { return seen; };
  }
}

}  // namespace

Round ReadTextFiles(Random& random, std::vector<TextFormat> formats) {
  std::ranges::for_each(formats, AddCommonChoices);
  const TextFormat& first = formats.front();
  return [&random, formats, mutator = Mutator(random, first.separators, first.edges, first.spelling),
          storage = std::shared_ptr(MakeLocalStorage())]() mutable {
    const TextFormat& format = formats[random.Below(formats.size())];
    const Context context{.storage = storage.get(), .spill_folder = ScratchFile("spill")};
    const std::string folder = ScratchFile("in");
    FileRead read{static_cast<FileSyntax>(random.Below(3)), folder, folder, {{"format", format.name}}};
    std::string description =
        fmt::format("the files in {}, in spelling {}", folder, static_cast<int>(read.syntax));
    for (const auto& [name, values] : format.options) {
      if (random.OneIn(6))
        description += fmt::format(", {} => '{}'", name, read.options[name] = random.Pick(values));
    }
    NoteInput(description);
    StreamStart start{.seen = [] { return std::vector<std::string>(); }};
    storage->Remove(JoinPath(folder, format.file_names.back()));
    for (const std::string& name : format.file_names) {
      storage->Replace(JoinPath(folder, name), mutator.Next(name != format.file_names.front()));
      ReadNewFiles(context, read, start);
    }
  };
}

}  // namespace lakefold::fuzz
