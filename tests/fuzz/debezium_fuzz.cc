// Mutates files of Debezium's and GoldenGate's events, and reads them.

#include "tests/fuzz/text_files.h"

int main(int argc, char** argv) {
  const lakefold::fuzz::TextFormat debezium{
      .name = "debezium",
      .separators = ",:{}[]\n",
      .edges = {"{}",
                "[]",
                R"("d")",
                R"("t")",
                R"("r")",
                R"("mysql")",
                R"("mariadb")",
                R"("sqlserver")",
                R"("oracle")",
                R"("last")",
                R"("first")",
                R"("incremental")",
                R"("0-1-99999999999999999999")",
                R"("[null,\"-1\"]")",
                R"("bin.999999999999")",
                R"("ffffffff:ffffffff:ffff")",
                R"("hex:zz")",
                R"("__debezium_unavailable_value")",
                "-9223372036854775808",
                "9223372036854775807"},
      .options = {{"keys", {"id"}},
                  {"table", {"t", "orders", "users"}},
                  {"schemaHints", {"id DECIMAL(9, 2)", "id TIMESTAMP", "id ARRAY<DATE>"}},
                  {"partialSnapshots", {"true"}}},
      .takes_text_options = false};
  lakefold::fuzz::TextFormat goldengate = debezium;
  goldengate.name = "goldengate";
  return lakefold::fuzz::Run(
      argc, argv, [&](auto& random) { return ReadTextFiles(random, {debezium, debezium, goldengate}); });
}
