// Mutates the CSV files of a full load and of changes from AWS DMS, and reads them.

#include "tests/fuzz/text_files.h"

int main(int argc, char** argv) {
  const lakefold::fuzz::TextFormat dms{
      .name = "dms",
      .separators = ",\n",
      .edges = {",", "I", "U", "D", "Op", "NULL", "AR_H_CHANGE_SEQ", "2026-01-01 00:00:00.123456"},
      .options = {{"schema", {"id INT, name STRING", "id BINARY, name DATE", "id DECIMAL(3, 1)"}},
                  {"header", {"true", "false"}},
                  {"nullValue", {"", "a"}},
                  {"noSupValue", {"b"}},
                  {"timestampColumn", {"ts", "id"}},
                  {"keys", {"id"}}},
      .takes_text_options = false,
      .file_names = {"LOAD00000001.csv", "20260102-030405678.csv"}};
  return lakefold::fuzz::Run(argc, argv, [&](auto& random) { return ReadTextFiles(random, {dms}); });
}
